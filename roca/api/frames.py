"""Read a series of tables in memory as a store would have: each with the roles of those before it."""

from collections.abc import Sequence

import pyarrow as pa

from roca.api.comparison import DELIVERIES_FOR_DIRECTION
from roca.errors import InputError, Untestable, suggest
from roca.runtime.executor import Map
from roca.settings import AuditSettings, ColumnSettings
from roca.study.baseline import BASELINE_SIZE, Baseline
from roca.study.batch import Batch
from roca.study.conventions import precedent_of
from roca.study.study import Study
from roca.table.census import take_census
from roca.table.dataset import Dataset, DatasetReader, check_roles_exist
from roca.table.parts import MemoryPart, columns_like, find_column


def read_frames(
    earlier: Sequence[pa.Table], new: pa.Table, label: str, columns: ColumnSettings, settings: AuditSettings, run: Map
) -> tuple[Study, list[Dataset]]:
    """Also gives the last few tables whose direction can be tested. `earlier` is oldest first."""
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

    delivered = reader_after(batches).as_delivered([MemoryPart(new)], _label_in(new, label))
    members = [batch for batch in batches if batch.summary.classes][-BASELINE_SIZE:]
    baseline = Baseline(members, others={batch.name: batch.census for batch in batches})
    return Study(baseline, Batch.of(delivered, take_census(delivered, run)), settings.seed, reference), tested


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
