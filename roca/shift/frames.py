"""`roca.compare`, for two DataFrames."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import pyarrow as pa
import pyarrow.compute as pc

from roca.checks.calibrated.surrogates import observe
from roca.errors import InputError
from roca.executor import Map, map_here
from roca.features.dataset import Dataset, MediaColumn, read_dataset
from roca.features.parts import MemoryPart, Part, columns_like, find_column, to_table
from roca.features.values import as_text
from roca.in_memory import calibrated_test, column_settings
from roca.settings import AuditSettings, ColumnSettings, Direction
from roca.shift.batch import Batch
from roca.shift.comparison import compare_batches
from roca.shift.result import Comparison


def compare(
    reference: Any,
    new: Any,
    label: str,
    direction: Direction | None = None,
    *,
    seed: int = 0,
    roles: Mapping[str, str] | None = None,
    missing_labels: Sequence[object] = (),
    missing_values: Sequence[object] = (),
    sample_rows: int = 5000,
) -> Comparison:
    """Name what changed from `reference` to `new`, and what to do about it. `new` need not have the label column.

    Without a `direction`, an audit of the reference decides it. If that is undecided, the result has both readings.
    """
    if direction not in (None, *get_args(Direction)):
        raise InputError(f"direction must be 'causal' or 'anticausal', not {direction!r}.")
    settings = AuditSettings.checked(seed=seed, sample_rows=sample_rows)
    columns = column_settings(roles, missing_labels, missing_values)
    old_table, new_table = to_table(reference), to_table(new)
    old = read_dataset([MemoryPart(old_table)], find_column(str(label), old_table.column_names), columns, settings)
    names = new_table.column_names
    new_label = find_column(str(label), names) if columns_like(str(label), names) else None
    batch = new_batch([MemoryPart(new_table)], new_label, columns, settings)
    return compare_batches(Batch.of(old), batch, direction or audited_direction(old, settings), seed)


def audited_direction(dataset: Dataset, settings: AuditSettings) -> Direction | None:
    verdict = calibrated_test(
        observe(dataset.sample, dataset.labelling, dataset.encoder, settings.seed), settings
    ).verdict
    return verdict if verdict in ("causal", "anticausal") else None


def new_batch(
    parts: Sequence[Part],
    label: str | None,
    columns: ColumnSettings,
    settings: AuditSettings,
    run: Map = map_here,
    media: MediaColumn | None = None,
) -> Batch:
    """Unlike data to audit, a new batch may have one class, or labels on only some rows or none."""
    roles = columns.roles if label is None else columns.roles | {label: "categorical"}
    dataset = read_dataset(parts, None, columns.model_copy(update={"roles": roles}), settings, run, media, lenient=True)
    batch = replace(Batch.of(dataset), label=label)
    if label is None or label not in batch.sample.column_names:
        return batch
    labels = as_text(batch.sample, label)
    labels = pc.if_else(pc.is_in(labels, pa.array(columns.missing_labels, pa.string())), None, labels)
    return replace(batch, sample=batch.sample.drop_columns(label).append_column(label, labels))
