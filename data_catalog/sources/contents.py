"""The image or text column of a table: finding it, and fetching what its cells hold or point to."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from data_catalog.catalog.entry import Entry
from data_catalog.locations import Location
from data_catalog.redaction import redact
from data_catalog.sources.parts import StoredPart, format_of
from roca.errors import InputError, quote_names
from roca.features.dataset import MediaColumn
from roca.features.parts import find_column
from roca.features.values import as_text, kind_of

_IMAGE_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"BM", b"II*\0", b"MM\0*")


@dataclass(frozen=True)
class Content:
    name: str
    value: bytes | str | None


def find_media_column(part: StoredPart, table: pa.Table, label: str | None, entry: Entry) -> MediaColumn | None:
    if entry.image or entry.text:
        column = find_column(entry.image or str(entry.text), table.column_names)
        if column == label:
            raise InputError(f"Column {column!r} is the label, so it cannot also be the features.")
        if kind_of(table.field(column)) not in ("text", "untyped", "empty", *(("image",) if entry.image else ())):
            raise InputError(f"Column {column!r} holds no {'images or paths' if entry.image else 'text'}.")
        return MediaColumn(column, "image" if entry.image else "text")
    open_columns = [name for name in table.column_names if name != label and name not in entry.columns.roles]
    images = [name for name in open_columns if _holds_images(table, name)]
    images = images or [name for name in open_columns if _points_to_images(part, table, name)]
    if len(images) > 1:
        raise InputError(f"The columns {quote_names(images)} all hold images. Choose one with --image.")
    return MediaColumn(images[0], "image") if images else None


def _holds_images(table: pa.Table, name: str) -> bool:
    if kind_of(table.field(name)) != "image":
        return False
    for cell in table.column(name)[:32].drop_null().to_pylist():
        content, path = (cell["bytes"] or b"", cell.get("path") or "") if isinstance(cell, dict) else (cell, "")
        if content.startswith(_IMAGE_SIGNATURES) or content[8:12] in (b"WEBP", b"avif") or format_of(path) == "image":
            return True
    return False


def _points_to_images(part: StoredPart, table: pa.Table, name: str) -> bool:
    if kind_of(table.field(name)) not in ("text", "untyped"):
        return False
    paths = table.column(name)[:32].drop_null().to_pylist()
    if not (paths and all(format_of(path) == "image" for path in paths)):
        return False
    # Beside measurements, a column of file names is only an identifier unless the files are there.
    return any(place.exists() for path in paths[:4] if (place := _locate(part.folder, path)))


def _locate(folder: Location, path: str) -> Location | None:
    """A path is relative to its table's folder. A table cannot send us to another kind of storage, or another host."""
    if "://" in path:
        scheme, _, inner = path.partition("://")
        same_storage = str(folder).startswith(f"{scheme}://") and not scheme.startswith(("http", "ftp"))
        return folder.at(inner) if same_storage else None
    if folder.path.startswith("http"):
        return folder / path
    return folder.at(posixpath.normpath(posixpath.join(folder.path, path.replace("\\", "/"))))


def contents(part: StoredPart, table: pa.Table, media: MediaColumn, first_row: int = 0) -> Iterator[Content]:
    """Each row's image bytes or text, with a name by which a user can find it."""
    is_stored = media.column in table.column_names and kind_of(table.field(media.column)) == "image"
    for row, cell in enumerate(table.column(media.column) if is_stored else as_text(table, media.column)):
        name, value = f"{part.name}, row {first_row + row + 1}", cell.as_py()
        if isinstance(value, dict):
            name += f" ({redact(value['path'])})" if value.get("path") else ""
            value = value["bytes"] or value.get("path")
        if media.role == "image" and isinstance(value, str):
            place = _locate(part.folder, value)
            name, value = redact(value), place.read_if_present() if place else None
        yield Content(name, value)
