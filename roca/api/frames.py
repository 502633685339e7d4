"""Read a series of tables in memory as a store would have: each with the roles of those before it."""

from collections.abc import Sequence

import pyarrow as pa

from roca.api.comparison import DELIVERIES_FOR_DIRECTION
from roca.checks.subject import Earlier
from roca.errors import InputError, Untestable, suggest
from roca.runtime.executor import Map
from roca.settings import AuditSettings, ColumnSettings
from roca.study.baseline import BASELINE_SIZE, Baseline
from roca.study.batch import Batch
from roca.study.conventions import precedent_of
from roca.study.levels import sizes_in
from roca.study.movement import distance_between
from roca.table.census import take_census
from roca.table.dataset import Dataset
from roca.table.parts import MemoryPart, columns_like, find_column
from roca.table.reader import DatasetReader, check_roles_exist
from roca.table.values import parse_numbers

_COLUMNS_FOR_SEASON = 50


def read_frames(
    earlier: Sequence[pa.Table], new: pa.Table, label: str, columns: ColumnSettings, settings: AuditSettings, run: Map
) -> tuple[Dataset, Earlier, list[Dataset]]:
    """The new table, what it is held against, and the last few whose direction can be tested. Oldest come first."""
    if not earlier:
        raise InputError("The list of earlier deliveries is empty. For a first delivery, use roca.audit.")
    all_columns = [name for table in (*earlier, new) for name in table.column_names]
    check_roles_exist(columns, dict.fromkeys(all_columns))
    if not any(_label_in(table, label) for table in earlier):
        raise InputError(f"There is no column {label!r}. {suggest(label, earlier[-1].column_names)}")

    def reader_after(batches: Sequence[Batch]) -> DatasetReader:
        return DatasetReader(columns, settings, run, precedent=precedent_of(batches).with_columns(columns.roles))

    batches: list[Batch] = []
    tested: list[Dataset] = []
    reference = None
    for number, table in enumerate(earlier, 1):
        dataset = _read_earlier(reader_after(batches), table, label)
        name = "the reference" if len(earlier) == 1 else f"earlier delivery {number}"
        batches.append(Batch.of(dataset, take_census(dataset, run), name))
        if not dataset.untestable:
            tested = [*tested, dataset][-DELIVERIES_FOR_DIRECTION:]
            reference = batches[-1]
    if reference is None:
        raise InputError(dataset.untestable)

    reader = reader_after(batches)
    delivered = reader.as_delivered([MemoryPart(new)], _label_in(new, label))
    labelled = [batch for batch in batches if batch.summary.classes]
    members = _with_same_season(labelled[:-BASELINE_SIZE], labelled[-BASELINE_SIZE:], delivered)
    censuses = {batch.name: batch.census for batch in batches}
    baseline = Baseline(members, others=censuses, sizes=sizes_in(censuses.values()))
    return delivered, Earlier(baseline, reference_batch=reference, precedent=reader.precedent), tested


def _with_same_season(older: list[Batch], members: list[Batch], new: Dataset) -> list[Batch]:
    """Tables have no dates. So the same season is the older one most like the new one, if no recent one is as like."""
    if not older:
        return members
    names = new.summary.columns_with("numeric")[:_COLUMNS_FOR_SEASON]
    now = [parse_numbers(new.sample, name).numbers for name in names]

    def distance(batch: Batch) -> float:
        before = (parse_numbers(batch.sample, name).numbers for name in names)
        return sum(distance_between(*pair) ** 2 for pair in zip(before, now, strict=True))

    nearest = min(older, key=distance)
    return [nearest, *members] if distance(nearest) < min(map(distance, members)) / 2 else members


def _read_earlier(reader: DatasetReader, table: pa.Table, label: str) -> Dataset:
    parts = [MemoryPart(table)]
    name = _label_in(table, label)
    if name is None:
        return reader.as_delivered(parts, None, untestable="No earlier delivery has two classes.")
    try:
        return reader.for_audit(parts, name)
    except Untestable as error:
        return reader.as_delivered(parts, name, untestable=str(error))


def _label_in(table: pa.Table, label: str) -> str | None:
    return find_column(label, table.column_names) if columns_like(label, table.column_names) else None
