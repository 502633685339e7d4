"""What a zip archive holds, as parts."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO
from zipfile import ZipFile

import pyarrow as pa

from data_catalog.sources.layouts import Layout, find_layout, refuse_twins
from data_catalog.sources.listing import table_format_among
from data_catalog.sources.names import is_hidden, is_image
from data_catalog.sources.parts import FilePart
from data_catalog.sources.readers.image_archive import read_image_archive
from roca.errors import InputError, quote_names
from roca.table.labels import natural_order

_ENCRYPTED = 1
# With so few files, images illustrate a table and are not what it names.
_MAX_ILLUSTRATIONS = 20


@dataclass(frozen=True)
class ZippedImagesPart(FilePart):
    """An archive of folders of images."""

    def split(self) -> list["ZippedImagesPart"]:
        return [self]

    def _open(self) -> contextlib.AbstractContextManager[IO[bytes]]:  # type: ignore[override]
        return self.open_shard()

    def _read(self, file: IO[bytes]) -> Iterator[pa.Table]:
        with ZipFile(file) as archive:
            sizes = {name: size for name, size in _visible_sizes(archive).items() if is_image(name)}
            yield from read_image_archive(sizes, archive.read, self.wanted.settings, self.wanted.unneeded)


def unzipped(file: FilePart) -> tuple[list[FilePart], dict[str, str]]:
    """Choose among the archive's members as among a folder's files. Also gives those left out, with the reasons."""
    with file.open_shard() as content, ZipFile(content) as archive:
        if any(member.flag_bits & _ENCRYPTED for member in archive.infolist()):
            raise InputError("it has a password. Unpack it first")
        if table_format := table_format_among(archive.namelist()):
            raise InputError(f"it holds a table in {table_format} format. Unpack it first")
        sizes = _visible_sizes(archive)
        layout = find_layout(
            [replace(file.shard, name=name, size=size, is_source=False) for name, size in sizes.items()]
        )
        _check_readable(layout, list(sizes))
    if is_image(layout.data[0].name):
        return [ZippedImagesPart(file.shard, file.wanted)], {}
    data = dict.fromkeys(member.name for member in layout.data)
    left_out = {f"{file.name}/{name}": layout.why_left_out(name) for name in sizes if name not in data}
    return [replace(file, member=name) for name in data], left_out


def _visible_sizes(archive: ZipFile) -> dict[str, int]:
    members = sorted(archive.infolist(), key=lambda member: natural_order(member.filename))
    files = [member for member in members if not member.filename.endswith("/")]
    return {member.filename: member.file_size for member in files if not is_hidden(member.filename)}


def _check_readable(layout: Layout, names: list[str]) -> None:
    if not layout.data:
        raise InputError(f"it holds no table and no image, but {quote_names(names) or 'nothing'}")
    if not is_image(layout.data[0].name) and any(map(is_image, names)) and len(names) > _MAX_ILLUSTRATIONS:
        raise InputError("it holds both tables and images. Unpack it first")
    if any(member.name.lower().endswith(".zip") for member in layout.data):
        raise InputError("it holds other zip archives. Unpack it first")
    try:
        refuse_twins(layout.data)
    except InputError as error:
        raise InputError(f"{error} For that, unpack it first") from None
