"""The rows from which a re-check draws: all labelled ones or, in a large delivery, a uniform sample of them."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pyarrow as pa

from roca.checks.labels.scorers import LabelScorer, fit_scorer
from roca.checks.leaks.survey import survey_columns
from roca.runtime.executor import Map
from roca.runtime.seeding import stream
from roca.settings import AuditSettings
from roca.table.dataset import Dataset
from roca.table.row_list import ids_of, label_of_each, labeller_of_each
from roca.table.scan import Rows, Scanner, scan_rows
from roca.table.target import NO_LABEL

POOL_ROWS = 20_000


@dataclass
class _Pool:
    tables: list[pa.Table] = field(default_factory=list)

    def merge(self, other: "_Pool") -> None:
        self.tables += other.tables


@dataclass(frozen=True)
class _PoolScanner(Scanner[_Pool]):
    scorer: LabelScorer
    share: float
    seed: int
    # The rows of a class that was too small to be scored count too, since a mistyped label makes such a class.
    reads_unlabelled: ClassVar[bool] = True

    def start(self) -> _Pool:
        return _Pool()

    def add(self, tally: _Pool, rows: Rows) -> None:
        labels = label_of_each(rows)
        is_drawn = stream(self.seed, "pool", int(rows.places[0])).random(len(labels)) < self.share
        chosen = np.flatnonzero(is_drawn & labels.is_valid().to_numpy(zero_copy_only=False))
        is_scored = rows.y[chosen] != NO_LABEL
        scored = chosen[is_scored]
        probability = np.full(len(chosen), np.nan)
        if len(scored):
            scores = self.scorer.score(rows.table.take(scored), rows.hashes[scored], rows.y[scored])
            probability[is_scored] = scores.error_probability
        columns = {
            "place": rows.places[chosen],
            "id": ids_of(rows, chosen),
            "label": labels.take(chosen),
            "labeller": labeller_of_each(rows).take(chosen),
            "probability": probability,
        }
        tally.tables.append(pa.table(columns))


def draw_pool(dataset: Dataset, seed: int, run: Map) -> pa.Table:
    """Each row's place, file, row, id, label, labeller, and probability of a wrong label."""
    scorer = fit_scorer(dataset, survey_columns(dataset, seed), AuditSettings(seed=seed))
    share = POOL_ROWS / sum(dataset.summary.all_classes.values())
    scan = scan_rows(dataset, [_PoolScanner(scorer, share, seed)], run)
    pool = pa.concat_tables(scan.tallies[0].tables)
    for name, column in scan.atlas.columns(pool["place"].to_numpy()).items():
        pool = pool.append_column(name, column)
    return pool
