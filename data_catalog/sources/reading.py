"""Read a delivery from any source, in stages of rising cost."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Literal

import pandas as pd
import pyarrow as pa

from data_catalog.sources.bundles import bundled
from data_catalog.sources.contents import find_media_column
from data_catalog.sources.doubled_rows import refuse_doubled_rows
from data_catalog.sources.file_delivery import FileDelivery
from data_catalog.sources.large_text import with_large_files_cut
from data_catalog.sources.named_images import ImageNames, NamedImagesPart, columns_of_file_names, find_image_names
from data_catalog.sources.protocol import Delivery, Split, StoredPart
from data_catalog.sources.settings import ReadingSettings
from roca.checks.paper.bootstraps import cluster_count
from roca.errors import InputError, TooFewLabels, Untestable
from roca.runtime.executor import Map, map_here
from roca.runtime.startup import in_background
from roca.settings import ColumnSettings
from roca.table.dataset import Dataset, MediaColumn
from roca.table.exports import hint_on_nested_export, tool_of
from roca.table.labels import find_classes, has_too_many_classes
from roca.table.parts import MemoryPart, Part, check_column_names, columns_like, find_column, note_of
from roca.table.precedent import NO_PRECEDENT, Precedent
from roca.table.profile import Profile, profile_part
from roca.table.quantities import is_a_number
from roca.table.reader import DatasetReader
from roca.table.respelling import Respelling
from roca.table.summary import NOT_EMBEDDED
from roca.table.values import as_categories, kind_of, parse_numbers

# How far into a large delivery to look for a limit that it has passed already.
_FIRST_BATCHES = 32
_FIRST_BYTES = 32 << 20

# What a delivery is refused without: labels of two classes, the label's column whatever it holds, or neither.
Needs = Literal["classes", "label_column", "nothing"]


@dataclass(frozen=True)
class Head:
    """What a delivery's first rows tell."""

    columns: list[str]
    label: str | None
    media: MediaColumn | None
    # Where the table names its images by less than their paths.
    image_names: ImageNames | None = None
    warnings: Sequence[str] = ()


class DeliveryReader:
    """One delivery being read. Each stage is done once, so the audit goes on from where the early check stopped."""

    def __init__(
        self,
        delivery: Delivery,
        settings: ReadingSettings,
        precedent: Precedent = NO_PRECEDENT,
        needs: Needs = "classes",
    ) -> None:
        self.delivery = delivery
        self.settings = settings
        self._precedent = precedent
        self._needs = needs
        self._split: Split | None = None
        self._parts: Sequence[Part] | None = None
        self._dataset: Dataset | None = None
        self._begun: Future[Dataset] | None = None

    def check_early(self) -> Head:
        """Read as far as this process can in a few seconds, so that bad input is refused before any server starts."""
        head = self.head
        if self.delivery.effort == "small":
            self.dataset()
        elif self.delivery.effort == "columnar":
            self._check_label(head)
        return head

    @functools.cached_property
    def head(self) -> Head:
        batches = ((part, table) for part, table in self.delivery.first_batches() if table.num_rows)
        # An error's traceback would otherwise keep the first file open.
        with contextlib.closing(batches):
            return self._read_head(batches)

    def _read_head(self, batches: Iterator[tuple[StoredPart, pa.Table]]) -> Head:
        first = next(batches, None)
        if first is None:
            raise InputError("The data has no rows.")
        part, table = first
        check_column_names(table.column_names, part.name)
        label = None
        if self._needs != "nothing" or columns_like(self.settings.label, table.column_names):
            label = _find_label(self.settings.label, table)
        image_names = find_image_names(part, table, label, self.settings, self.delivery.stamps)
        if image_names:
            part = NamedImagesPart(part, image_names)
            table = image_names.resolved(table)
        media = find_media_column(part, table, label, self.settings)
        if label is not None and self.delivery.effort != "small":
            self._check_limits(chain([first], batches), label)
        warnings = [] if media else _warn_of_absent_images(table, self.settings)
        return Head(table.column_names, label, media, image_names, warnings)

    def split(self, run: Map = map_here) -> Split:
        if self._split is None:
            split = self.delivery.split(run)
            if names := self.head.image_names:
                split = replace(split, parts=[NamedImagesPart(part, names) for part in split.parts])
            self._split = split
        return self._split

    def parts(self, run: Map = map_here) -> Sequence[Part]:
        """The parts to pass over. Those with images or text stay as they are, since vectors are cached part by part."""
        if self._parts is None:
            split = self.split(run)
            self._parts = (
                split.parts if self.head.media else with_large_files_cut(bundled(split.parts, split.sizes), run)
            )
        return self._parts

    def dataset(self, run: Map = map_here) -> Dataset:
        """Profile and sample all rows. Images and text are still as they were stored."""
        if self._dataset is None:
            # If that has failed, its error is raised once, and another try starts afresh.
            begun, self._begun = self._begun, None
            self._dataset = begun.result() if begun else self._read_whole(run)
        return self._dataset

    def begin_dataset(self, run: Map) -> None:
        """Start on `dataset` in the background."""
        self._begun = in_background(functools.partial(self._read_whole, run))

    def _read_whole(self, run: Map) -> Dataset:
        head = self.head
        split = self.split(run)
        dataset = self._read(self.parts(run), head, run)
        return self._with_left_out(dataset, files=split.skipped, rows={})

    def embedded_dataset(
        self, parts: Sequence[Part], unreadable: int, problems: Mapping[str, str], run: Map
    ) -> Dataset:
        """Profile and sample again, now from parts that give vectors and lack the `unreadable` rows."""
        dataset = self._read(parts, self.head, run)
        rows = {NOT_EMBEDDED: unreadable} if unreadable else {}
        return self._with_left_out(dataset, files={**self.split(run).skipped, **problems}, rows=rows)

    def as_delivered(self) -> Dataset:
        """Read all rows, however few, and whether or not any feature can be used."""
        reader = DatasetReader(self.settings.columns, self.settings.test, media=self.head.media)
        return reader.as_delivered(self.parts(), self.head.label)

    def sample_columns(self, wanted: Sequence[str]) -> list[pd.Series]:
        """Draw a uniform sample of the named columns, each as numbers or as categories."""
        names = [find_column(name, self.head.columns) for name in wanted]
        given = self.settings.columns.roles
        roles = {name: "ignored" for name in self.head.columns if name not in names}
        roles |= {name: role for name, role in given.items() if name in names and role in ("numeric", "categorical")}
        columns = self.settings.columns.model_copy(update={"roles": roles})
        sample = DatasetReader(columns, self.settings.test).as_delivered(self.parts(), None).training_sample
        return [_numbers_or_categories(sample, name, columns) for name in names]

    def _read(self, parts: Sequence[Part], head: Head, run: Map) -> Dataset:
        dataset = self._read_for_audit(parts, head, run)
        # Two tables may name different images by the same paths, so only their vectors tell.
        if not head.media or dataset.embedded_column in [column.name for column in dataset.encoder.columns]:
            self.refuse_doubled_rows(dataset.by_answer or dataset, run)
        return dataset

    def refuse_doubled_rows(self, dataset: Dataset, run: Map) -> None:
        """Files that repeat each other are a mistake of packing. In a table, repeated rows are for the decision."""
        if isinstance(self.delivery, FileDelivery):
            refuse_doubled_rows(dataset, self.split(run).parts, run)

    def _read_for_audit(self, parts: Sequence[Part], head: Head, run: Map) -> Dataset:
        settings = self.settings
        reader = DatasetReader(settings.columns, settings.test, run, head.media, self._precedent)
        if head.label is None:
            return reader.as_delivered(parts, None, untestable=f"There is no column {settings.label!r}.")
        try:
            dataset = reader.for_audit(parts, head.label)
        except Untestable as error:
            self._raise_unless_tolerated(error)
            return reader.as_delivered(parts, head.label, untestable=str(error))
        # Raises if the settings do not suit this many classes and rows.
        cluster_count(len(dataset.target.classes), dataset.summary.rows, settings.test)
        return dataset

    def _raise_unless_tolerated(self, error: Untestable) -> None:
        is_tolerated = self._needs != "classes" if isinstance(error, TooFewLabels) else self._precedent.tolerates_faults
        if not is_tolerated:
            raise error

    def _check_label(self, head: Head) -> None:
        """In a tool's export, other columns have a say in which labels count, so the label cannot be read alone."""
        if head.label is None or tool_of(head.columns):
            return
        others = [name for name in head.columns if not columns_like(head.label, [name])]
        reader = DatasetReader(self.settings.columns, self.settings.test, precedent=self._precedent)
        try:
            reader.check_label([part.without(others) for part in self.split().parts], head.label)
        except Untestable as error:
            self._raise_unless_tolerated(error)

    def _check_limits(self, batches: Iterator[tuple[StoredPart, pa.Table]], label: str) -> None:
        """Refuse a delivery whose first rows pass a limit on classes or vectors, which no later row can undo."""
        profile = Profile()
        respelling = Respelling(self.settings.columns.case, label, names={})
        bytes_read = 0
        for part, table in islice(batches, _FIRST_BATCHES):
            table = respelling.apply(table)
            limited = [field.name for field in table.schema if field.name == label or kind_of(field) == "vector"]
            profile.merge(profile_part(MemoryPart(table.select(limited), part.name), label, self.settings.columns))
            bytes_read += table.nbytes
            if bytes_read > _FIRST_BYTES:
                break
        column = profile.columns[label]
        if has_too_many_classes(column) and not is_a_number(label, column, self.settings.columns, self._precedent):
            try:
                find_classes(profile, label, self.settings.columns)
            except InputError as error:
                rows_read = profile.rows + profile.unlabelled
                raise InputError(f"{error} Only the first {rows_read:,} rows were read.") from None

    def _with_left_out(self, dataset: Dataset, files: Mapping[str, str], rows: Mapping[str, int]) -> Dataset:
        """Add what was left out, and what was found to warn of, before the rows were read."""
        left_out = dataset.summary.left_out
        left_out = left_out.model_copy(update={"files": dict(files), "rows": {**left_out.rows, **rows}})
        return replace(
            dataset,
            summary=dataset.summary.model_copy(update={"left_out": left_out}),
            warnings=[*self.split().warnings, *self.head.warnings, *dataset.warnings],
        )


def _numbers_or_categories(sample: pa.Table, name: str, columns: ColumnSettings) -> pd.Series:
    numbers, words = parse_numbers(sample, name, columns.missing_values)
    if len(words) or columns.roles.get(name) == "categorical":
        return as_categories(sample, name).to_pandas().astype("category")
    return pd.Series(numbers)


def _find_label(label: str, table: pa.Table) -> str:
    try:
        return find_column(label, table.column_names)
    except InputError as error:
        hint = hint_on_nested_export(table.column_names) or note_of(table) or _hint_on_header(table.column_names)
        raise InputError(f"{error} {hint}".rstrip()) from None


def _hint_on_header(names: Sequence[str]) -> str:
    if len(names) == 1 and len(names[0].split()) > 1:
        return "If that is several columns, name what parts them with --separator."
    if any(name.strip("-. ").replace(".", "").isdigit() for name in names):
        return "If the file has no header, use --no-header, which numbers the columns from 0."
    return ""


def _warn_of_absent_images(table: pa.Table, settings: ReadingSettings) -> list[str]:
    names = [name for name in columns_of_file_names(table) if name not in settings.columns.roles]
    if not names:
        return []
    return [
        f"Column {names[0]!r} names image files that were not found, so no image was audited. "
        "Give a source that holds both the table and the images."
    ]
