"""A table that names its images by less than their paths, as `0.png` or `0` for `images/0.png`."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa

from data_catalog.sources.contents import CELLS_INSPECTED, locate_file
from data_catalog.sources.names import is_image, stem_of
from data_catalog.sources.protocol import StoredPart
from data_catalog.sources.settings import ReadingSettings
from data_catalog.storage.locations import Location
from roca.errors import InputError, quote_names
from roca.table.parts import columns_like
from roca.table.values import as_text, kind_of

_PATHS_LOOKED_UP = 4
_LABEL_STUDIO_FOLDER = re.compile(r"^/data/(upload/(\d+/)?|local-files/\?d=)")


@dataclass(frozen=True)
class ImageNames:
    column: str
    # For each way to name one image, its path from the source's folder.
    paths: Mapping[str, str]

    def resolved(self, table: pa.Table) -> pa.Table:
        if self.column not in table.column_names:
            return table
        names = as_text(table, self.column).to_pylist()
        paths = pa.array([name and self.paths.get(_bare(name), name) for name in names], pa.string())
        return table.set_column(table.column_names.index(self.column), self.column, paths)


@dataclass(frozen=True)
class NamedImagesPart:
    """A part whose names of images are given as paths."""

    part: StoredPart
    names: ImageNames

    @property
    def name(self) -> str:
        return self.part.name

    @property
    def root(self) -> Location:
        return self.part.root

    @property
    def folder(self) -> Location:
        return self.part.root

    def without(self, columns: Sequence[str]) -> Self:
        return replace(self, part=self.part.without(columns))

    def tables(self) -> Iterator[pa.Table]:
        return map(self.names.resolved, self.part.tables())


def find_image_names(
    part: StoredPart, table: pa.Table, label: str | None, settings: ReadingSettings, files: Iterable[str]
) -> ImageNames | None:
    """Find a column that names some of these files of the source, but not by their paths from the table."""
    images = [name for name in files if is_image(name)]
    if not images or settings.text:
        return None
    candidates = columns_like(settings.image, table.column_names) if settings.image else columns_of_file_names(table)
    for column in candidates:
        is_free = column != label and (settings.image or column not in settings.columns.roles)
        if not is_free or kind_of(table.field(column)) not in ("text", "untyped", "number"):
            continue
        first = as_text(table[:CELLS_INSPECTED], column).drop_null().to_pylist()
        if any(file.exists() for name in first[:_PATHS_LOOKED_UP] if (file := locate_file(part.folder, name))):
            return None
        by_name = _by_every_name(images, with_endings=any(map(is_image, first)), table=part.name)
        if any(_bare(name) in by_name for name in first):
            _refuse_ambiguous([_bare(name) for name in first], by_name)
            return ImageNames(column, {name: paths[0] for name, paths in by_name.items() if len(paths) == 1})
    return None


def _bare(name: str) -> str:
    """File systems differ in how they store accents, and Label Studio names a file by its place on its own server."""
    return unicodedata.normalize("NFC", _LABEL_STUDIO_FOLDER.sub("", name))


def columns_of_file_names(table: pa.Table) -> list[str]:
    first_rows = table[:CELLS_INSPECTED]
    texts = [field.name for field in table.schema if kind_of(field) in ("text", "untyped")]
    cells = {name: first_rows.column(name).drop_null().to_pylist() for name in texts}
    return [name for name in texts if cells[name] and all(map(is_image, cells[name]))]


def _by_every_name(images: Sequence[str], with_endings: bool, table: str) -> dict[str, list[str]]:
    by_name = defaultdict(list)
    for path in images:
        names = _bare(path if with_endings else stem_of(path)).split("/")
        for start in range(len(names)):
            by_name["/".join(names[start:])].append(path)
    # "train.csv" means "train/0.png", and not "test/0.png".
    split = posixpath.basename(stem_of(table)).partition("_")[0]
    return {
        name: [path for path in paths if split in posixpath.dirname(path)] or paths for name, paths in by_name.items()
    }


def _refuse_ambiguous(names: Sequence[str], by_name: Mapping[str, list[str]]) -> None:
    for name in names:
        if len(by_name.get(name, ())) > 1:
            raise InputError(f"The image {name!r} could be {quote_names(by_name[name], 3)}. Give paths in the table.")
