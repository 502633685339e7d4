"""The image or text column of a table: finding it, and fetching what its cells hold or point to."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from data_catalog.secrets.redaction import redact
from data_catalog.sources.names import is_image
from data_catalog.sources.protocol import StoredPart
from data_catalog.sources.settings import ReadingSettings
from data_catalog.storage.fetching import read_many
from data_catalog.storage.locations import Location
from roca.errors import InputError, quote_names
from roca.table.dataset import MediaColumn
from roca.table.parts import find_column
from roca.table.values import as_text, kind_of

# JPEG, PNG, GIF, BMP, and TIFF in both byte orders.
_IMAGE_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"BM", b"II*\0", b"MM\0*")
# These stand in a container's header, after its size.
_IMAGE_BRANDS = (b"WEBP", b"avif")
_BRAND = slice(8, 12)
CELLS_INSPECTED = 32
_PATHS_LOOKED_UP = 4


@dataclass(frozen=True)
class Content:
    # By which a user can find it.
    name: str
    # An image's bytes or a text, or None if there is none or it is yet to be fetched.
    value: bytes | str | None
    # Where the image is, if the cell names a file.
    file: Location | None = None


def find_media_column(
    part: StoredPart, table: pa.Table, label: str | None, settings: ReadingSettings
) -> MediaColumn | None:
    """The column to embed: the one that the user named, or else the only one of images."""
    if settings.image:
        return _checked(MediaColumn(find_column(settings.image, table.column_names), "image"), table, label)
    if settings.text:
        return _checked(MediaColumn(find_column(settings.text, table.column_names), "text"), table, label)
    candidates = [name for name in table.column_names if name != label and name not in settings.columns.roles]
    images = [name for name in candidates if _holds_images(table, name)]
    if not images:
        images = [name for name in candidates if _points_to_images(part, table, name)]
    if len(images) > 1:
        raise InputError(f"The columns {quote_names(images)} all hold images. Choose one with --image.")
    return MediaColumn(images[0], "image") if images else None


def _checked(media: MediaColumn, table: pa.Table, label: str | None) -> MediaColumn:
    if media.column == label:
        raise InputError(f"Column {media.column!r} is the label, so it cannot also be the features.")
    if kind_of(table.field(media.column)) not in (media.role, "text", "untyped", "empty"):
        wanted = "images or paths" if media.role == "image" else "text"
        raise InputError(f"Column {media.column!r} holds no {wanted}.")
    return media


def _holds_images(table: pa.Table, name: str) -> bool:
    if kind_of(table.field(name)) != "image":
        return False
    for cell in table.column(name)[:CELLS_INSPECTED].drop_null().to_pylist():
        content = cell
        # Hugging Face stores an image as its bytes, its path, or both.
        if isinstance(cell, dict):
            if is_image(cell.get("path") or ""):
                return True
            content = cell["bytes"] or b""
        if content.startswith(_IMAGE_SIGNATURES) or content[_BRAND] in _IMAGE_BRANDS:
            return True
    return False


def _points_to_images(part: StoredPart, table: pa.Table, name: str) -> bool:
    if kind_of(table.field(name)) not in ("text", "untyped"):
        return False
    paths = table.column(name)[:CELLS_INSPECTED].drop_null().to_pylist()
    if not all(is_image(path) for path in paths):
        return False
    # Beside measurements, a column of file names is only an identifier unless the files are there.
    files = (locate_file(part.folder, path) for path in paths[:_PATHS_LOOKED_UP])
    return any(file.exists() for file in files if file)


def locate_file(folder: Location, path: str) -> Location | None:
    """Resolve a path against its table's folder. A table cannot send us to another kind of storage, or another host."""
    if "\0" in path:
        return None
    if "://" in path:
        scheme, _, inner = path.partition("://")
        same_storage = folder.protocol == scheme and not scheme.startswith(("http", "ftp"))
        return folder.at(inner) if same_storage else None
    if folder.path.startswith("http"):
        return folder / path
    joined = posixpath.join(folder.path, path.replace("\\", "/"))
    return folder.at(posixpath.normpath(joined))


def image_path(cell: object) -> str | None:
    """The path that a cell of an image column names, unless it holds the image itself."""
    if isinstance(cell, dict):
        cell = cell["bytes"] or cell.get("path")
    return cell if isinstance(cell, str) else None


def contents(part: StoredPart, table: pa.Table, media: MediaColumn, first_row: int = 0) -> Iterator[Content]:
    """Yield each row's image or text, without fetching any file. `first_row` is the table's position in the part."""
    holds_bytes = media.column in table.column_names and kind_of(table.field(media.column)) == "image"
    cells = table.column(media.column) if holds_bytes else as_text(table, media.column)
    folder = part.folder
    for row, cell in enumerate(cells, start=first_row + 1):
        name = f"{part.name}, row {row}"
        value = cell.as_py()
        if isinstance(value, dict):
            path = value.get("path")
            if path:
                name += f" ({redact(path)})"
            value = value["bytes"] or path
        file = None
        if media.role == "image" and isinstance(value, str):
            name = redact(value)
            file = locate_file(folder, value)
            value = None
        yield Content(name, value, file)


def fetched(wanted: Sequence[Content]) -> list[Content]:
    """Fetch the files that they name, many at a time. One that does not exist stays without a value."""
    values = iter(read_many([content.file for content in wanted if content.file]))
    return [replace(content, value=next(values)) if content.file else content for content in wanted]
