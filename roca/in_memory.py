"""The audit in one process: the steps of the flow, in order, with no server."""

import math
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from roca.blocks.handles import Keeping, assemble, forget_blocks
from roca.blocks.plan import plan_blocks
from roca.checks.calibrated.evidence import gather_evidence
from roca.checks.calibrated.result import CalibratedResult
from roca.checks.calibrated.surrogates import Observed, observe, surrogate_traces
from roca.checks.calibrated.verdict import NO_SURROGATES, conclude, surrogates_wanted
from roca.checks.paper.bootstraps import cluster_bootstraps
from roca.checks.paper.result import PaperResult
from roca.checks.paper.slopes import measure, t_test
from roca.checks.unlabelled.trial import check_unlabelled_data
from roca.errors import InputError
from roca.executor import threads
from roca.features.dataset import Dataset, read_dataset
from roca.features.parts import MemoryPart, to_column, to_table, value_text
from roca.result import AuditResult, combine
from roca.settings import AuditSettings, ColumnSettings


def audit(
    X: Any,
    y: Any,
    seed: int = 0,
    *,
    roles: Mapping[str, str] | None = None,
    missing_labels: Sequence[object] = (),
    missing_values: Sequence[object] = (),
    **settings: Any,
) -> AuditResult:
    """Tell whether the features `X` produce the labels `y` (causal), or the labels the features (anticausal).

    `X` is a DataFrame or a two-dimensional array, and `y` has one label per row, in the same order. `roles` gives
    named columns the role "numeric", "categorical", "vector" or "ignored". Other keywords are the fields of
    `AuditSettings`, such as `method="paper"`. Raises `InputError` for data that cannot be audited.
    """
    test = AuditSettings.checked(seed=seed, **settings)
    table, label = labelled_table(X, y)
    dataset = read_dataset([MemoryPart(table)], label, column_settings(roles, missing_labels, missing_values), test)
    paper = paper_test(dataset, test)
    observed = observe(dataset.sample, dataset.labelling, dataset.encoder, test.seed)
    gain = check_unlabelled_data(observed, test)
    return combine(
        calibrated_test(observed, test), paper, gain, dataset.summary, dataset.warnings + observed.warnings, test
    )


def column_settings(
    roles: Mapping[str, str] | None, missing_labels: Sequence[object], missing_values: Sequence[object]
) -> ColumnSettings:
    def texts(values: Sequence[object]) -> list[str]:
        return [value_text(value) for value in ([values] if np.isscalar(values) else values)]

    named = {str(name): role for name, role in (roles or {}).items()}
    return ColumnSettings.checked(
        roles=named, missing_labels=texts(missing_labels), missing_values=texts(missing_values)
    )


def labelled_table(X: Any, y: Any) -> tuple[pa.Table, str]:
    table, labels = to_table(X), to_column(y)
    if not table.num_columns:
        raise InputError("X has no columns.")
    if len(labels) != table.num_rows:
        raise InputError(f"X has {table.num_rows:,} rows, but y has {len(labels):,} labels.")
    name = str(getattr(y, "name", None) or "label")
    while name in table.column_names:
        name += "_"
    return table.append_column(name, labels), name


def paper_test(dataset: Dataset, settings: AuditSettings) -> PaperResult:
    plan, classes = (
        plan_blocks(dataset.labelling, dataset.encoder, dataset.sample, settings.seed),
        dataset.labelling.classes,
    )
    placed = zip(dataset.parts, dataset.offsets, strict=False)
    pieces = [piece for part, offset in placed for piece in plan.cut(part, offset)]
    keeping = Keeping(uuid.uuid4().hex, math.inf)
    try:
        blocks = assemble(pieces, dataset.summary.rows, plan, settings, keeping)
        with threads() as run:
            bootstraps = cluster_bootstraps(blocks, len(classes), settings, run)
    finally:
        forget_blocks(keeping.run)
    measurements = [measure(n, agreement, len(classes), settings) for n, agreement in enumerate(bootstraps.agreement)]
    return t_test(measurements, bootstraps, classes, settings)


def calibrated_test(observed: Observed, settings: AuditSettings) -> CalibratedResult:
    evidence, null = gather_evidence(observed), NO_SURROGATES
    while numbers := surrogates_wanted(evidence, null, settings):
        null = np.vstack([null, surrogate_traces(observed, numbers, settings.seed)])
    return conclude(evidence, null, settings)
