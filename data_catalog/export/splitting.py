"""Split one part into its good and its returned rows, on a worker and a batch at a time."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from data_catalog.export.labels import CheckedLabels
from data_catalog.export.schemas import conformed, schema_of, united
from data_catalog.export.spellings import OneSpelling
from data_catalog.export.tars import copy_samples, is_tar
from data_catalog.sources.bundles import Bundle
from data_catalog.sources.confinement import Confinement
from data_catalog.sources.contents import contents
from data_catalog.sources.large_text import TextRange
from data_catalog.sources.named_images import NamedImagesPart
from data_catalog.sources.parts import FilePart, ImageFolderPart
from data_catalog.sources.protocol import StoredPart
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.storage.locations import DRAFT_ENDING, Location
from data_catalog.store.parquet import parquet_writer
from roca.errors import InputError
from roca.returns.reasons import Reasons
from roca.table.dataset import MediaColumn
from roca.table.parts import Part, name_in
from roca.table.places import ROW_BITS
from roca.table.plain_types import plain_tables

Side = Literal["good", "returned"]
SIDES: tuple[Side, ...] = ("good", "returned")
SHARDS = "good-shards"
REASON = "reason"


@dataclass(frozen=True)
class PartOrder:
    part: Part
    number: int
    # As the audit counted them.
    rows: int
    reasons: Reasons
    labels: CheckedLabels | None


@dataclass(frozen=True)
class Recipe:
    # The reason that every row has, if the delivery as a whole is at fault.
    of_all: str
    numeric: Sequence[str]
    # The user's own words for a missing number.
    missing: Sequence[str]
    images: MediaColumn | None
    read: ReadSettings
    spelling: OneSpelling | None = None


@dataclass(frozen=True)
class Output:
    folder: Location
    # Every file's name starts with it.
    stem: str
    schemas: Mapping[Side, pa.Schema]
    reason_column: str

    @classmethod
    def of(cls, folder: Location, stem: str, surveys: Sequence[Mapping[Side, pa.Schema]]) -> "Output":
        """The returned rows have the good rows' types, unless one of them holds what those cannot."""
        every = united(survey[side] for survey in surveys for side in SIDES)
        of_good = united(survey["good"] for survey in surveys)
        good = pa.schema(
            own if pa.types.is_null(other.type) else other for own, other in zip(every, of_good, strict=True)
        )
        reason_column = REASON
        while reason_column in every.names:
            reason_column = f"roca_{reason_column}"
        return cls(folder, stem, {"good": good, "returned": every}, reason_column)

    def schema_of(self, side: Side) -> pa.Schema:
        schema = self.schemas[side]
        return schema.append(pa.field(self.reason_column, pa.string())) if side == "returned" else schema

    def name_of(self, folder: str, number: int, ending: str = "parquet") -> str:
        return f"{folder}/{self.stem}-{number:05}.{ending}"

    def draft(self, name: str) -> Location:
        return self.folder / f"{name}{DRAFT_ENDING}"


@dataclass(frozen=True)
class Written:
    rows: Mapping[Side, int]
    files: Sequence[str]


def survey_part(order: PartOrder, recipe: Recipe) -> dict[Side, pa.Schema]:
    schemas = dict.fromkeys(SIDES, pa.schema([]))
    for table, reasons in _batches(order, recipe):
        for side, is_own in _sides(reasons):
            schemas[side] = united([schemas[side], schema_of(table.filter(is_own), recipe.numeric, recipe.missing)])
    return schemas


def write_part(order: PartOrder, recipe: Recipe, output: Output) -> Written:
    rows = dict.fromkeys(SIDES, 0)
    writers: dict[Side, pq.ParquetWriter] = {}
    with contextlib.ExitStack() as stack:
        for table, reasons in _batches(order, recipe):
            for side, is_own in _sides(reasons):
                if not is_own.any():
                    continue
                if side not in writers:
                    file = stack.enter_context(output.draft(output.name_of(side, order.number)).open_for_writing())
                    writers[side] = stack.enter_context(parquet_writer(file, output.schema_of(side)))
                own = conformed(table if is_own.all() else table.filter(is_own), output.schemas[side])
                if side == "returned":
                    own = own.append_column(output.reason_column, pa.array(reasons[is_own], pa.string()))
                writers[side].write_table(own)
                rows[side] += own.num_rows
    files = [output.name_of(side, order.number) for side in writers]
    # A tar file holds the vendor's labels, so with checked ones the Parquet files stand alone.
    if rows["good"] and order.labels is None and isinstance(order.part, FilePart) and is_tar(order.part):
        files.append(output.name_of(SHARDS, order.number, "tar"))
        is_returned = order.reasons.rows.holds((order.number << ROW_BITS) + np.arange(order.rows))
        copy_samples(order.part, ~is_returned, output.draft(files[-1]))
    return Written(rows, files)


def _sides(reasons: np.ndarray) -> list[tuple[Side, np.ndarray]]:
    is_good = reasons == ""
    return [("good", is_good), ("returned", ~is_good)]


def _batches(order: PartOrder, recipe: Recipe) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """Yield the rows as they came, with each one's reasons as a text."""
    rows = 0
    changed = [*([order.labels.label] if order.labels else []), *(recipe.spelling.columns if recipe.spelling else [])]
    for table in _as_delivered(order.part, changed):
        places = (order.number << ROW_BITS) + rows + np.arange(table.num_rows)
        rows += table.num_rows
        reasons = order.reasons.texts(places)
        if recipe.of_all:
            reasons = np.where(reasons == "", recipe.of_all, f"{recipe.of_all}; " + reasons)
        if recipe.images:
            table = _with_addresses(table, cast(StoredPart, order.part), recipe.images, recipe.read)
        if order.labels:
            table = order.labels.put_into(table, places)
        yield recipe.spelling.apply(table) if recipe.spelling else table, reasons
    if rows != order.rows:
        raise InputError(
            f"{order.part.name} has changed since the audit, which found {order.rows:,} rows and not {rows:,}."
        )


def _as_delivered(part: Part, changed: Sequence[str]) -> Iterator[pa.Table]:
    """Nested columns stay nested, unless a column that is to be `changed` lies in one."""
    if isinstance(part, Bundle):
        for shard in part.shards:
            yield from _as_delivered(shard, changed)
    elif isinstance(part, TextRange):
        yield from _as_delivered(part.piece, changed)
    elif isinstance(part, NamedImagesPart):
        yield from _as_delivered(part.part, changed)
    elif isinstance(part, FilePart):
        for table in part.delivered_tables():
            is_nested = any(name_in(table, name) not in table.column_names for name in changed)
            yield from plain_tables(table) if is_nested else [table]
    else:
        yield from part.tables()


def _with_addresses(table: pa.Table, part: StoredPart, images: MediaColumn, read: ReadSettings) -> pa.Table:
    """A path that is relative to the source leads nowhere from the export, so its whole address goes beside it."""
    if not table.num_rows:
        return table
    named = pa.concat_tables(plain_tables(table))
    if isinstance(part, NamedImagesPart):
        named = part.names.resolved(named)
    confinement = Confinement(part.root, read)
    files = [content.file for content in contents(part, named, images)]
    if not any(files):
        return table
    is_allowed = [file is not None and (read.confine_paths is False or confinement.holds(file)) for file in files]
    addresses = pc.if_else(is_allowed, pa.array(map(str, files), pa.string()), None)
    if isinstance(part, ImageFolderPart):
        return table.set_column(table.column_names.index(images.column), images.column, addresses)
    name = f"{images.column}_url"
    while name in table.column_names:
        name = f"roca_{name}"
    return table.append_column(name, addresses)
