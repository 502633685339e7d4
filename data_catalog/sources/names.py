"""What a file's name says of its content."""

import re

IMAGE_SUFFIXES = ("jpg", "jpeg", "png", "webp", "bmp", "gif", "tif", "tiff", "ppm", "pgm", "avif")
COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst|zstd)$", re.IGNORECASE)
_TOOL_FOLDERS = {"__MACOSX", "__pycache__", "_temporary", "_delta_log", "_change_data", "_spark_metadata", "_logs"}
_TOOL_FOLDERS |= {"lost+found", "$RECYCLE.BIN", "System Volume Information"}


def ending_of(name: str) -> str:
    """The ending that tells the format, in lower case: "csv" for "a.CSV.gz", and "" for "a" or "a.gz"."""
    _, dot, ending = COMPRESSED.sub("", name).rpartition("/")[2].rpartition(".")
    return ending.lower() if dot else ""


def stem_of(name: str) -> str:
    """The path without its ending and its compression."""
    plain = COMPRESSED.sub("", name)
    ending = ending_of(name)
    return plain[: -len(ending) - 1] if ending else plain


def is_image(name: str) -> bool:
    return ending_of(name) in IMAGE_SUFFIXES


def is_hidden(path: str) -> bool:
    """Whether it is a marker, a checksum, a temporary file, or something that was set aside with an underscore."""
    if is_made_by_a_tool(path):
        return True
    *folders, file_name = path.split("/")
    # A partition's column may start with an underscore.
    underscored = [name for name in folders if name.startswith("_") and "=" not in name]
    if is_image(file_name):
        # Cameras write "_DSC0001.JPG", and "_background_" is a class.
        return any(not name.endswith("_") for name in underscored)
    return bool(underscored) or (file_name.startswith("_") and "=" not in file_name)


def is_made_by_a_tool(path: str) -> bool:
    return any(name.startswith((".", "~$")) or name in _TOOL_FOLDERS for name in path.split("/"))
