"""Turn the scan's counts of flagged cells into problems."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from roca.checks.cells.explaining import WHOLE_COLUMN, restored_text, with_repair
from roca.checks.cells.far import Bounds
from roca.checks.cells.repairs import find_repair
from roca.checks.cells.scores import Expectation
from roca.checks.cells.suspect import Suspect
from roca.findings.flags import Extent
from roca.findings.problem import Decision, Problem
from roca.study.baseline import Baseline
from roca.text import in_full, listed, named

_MOSTLY = 0.8
_MAX_TRIED = 2000


@dataclass(frozen=True)
class CellFinding:
    problem: Problem
    # As in `Suspect`.
    is_indirect: bool
    leans_on_labels: bool
    # Whether it explains the column better than a change of all its cells would.
    is_partial: bool


def finding_of(suspect: Suspect, extent: Extent, rows: int, baseline: Baseline, is_note: bool) -> CellFinding:
    name = suspect.column
    decision: Decision = "accept" if is_note else "review"
    # What was only suspected last time is not suddenly clear.
    is_news = len(baseline.unsuspected_in(name)) == len(baseline.batches)
    if suspect.is_clear and baseline.has_usual_range and is_news and not is_note:
        decision = "reject"
    amount = f" {extent.phrase(rows)}" if extent.rows and not suspect.is_whole else ""
    doubt = f" The fault may be in {listed(suspect.partners)} instead." if suspect.partners else ""
    finding = suspect.finding if amount else suspect.finding.rstrip(",")
    problem = Problem(
        kind=suspect.kind,
        names=[name, *suspect.partners],
        sentence=f"{named(name)} {finding}{amount}{suspect.ending}{doubt}",
        decision=decision,
        rows=extent.rows or None,
        where=extent.where,
    )
    is_partial = suspect.kind != "rescaled" and extent.rows < WHOLE_COLUMN * rows
    is_explained = suspect.repair is not None or suspect.leaves_bulk or not suspect.is_indirect
    return CellFinding(
        problem, suspect.is_indirect, suspect.leans_on_labels, is_partial and is_explained and not is_note
    )


def explain_far_cells(suspect: Suspect, bounds: Bounds, cells: pa.Table) -> tuple[Suspect, pa.Table]:
    """For cells that the sample did not show. Their rows are gone, so only the column's own values can tell."""
    numbers = cells["value"].cast(pa.float64()).to_numpy()
    values, counts = np.unique(numbers, return_counts=True)
    if counts.max() >= _MOSTLY * len(numbers):
        return replace(suspect, finding=f"is {in_full(values[counts.argmax()])}, {suspect.finding[3:]}"), cells
    tried = numbers[:: 1 + len(numbers) // _MAX_TRIED]
    every = np.ones(len(tried), bool)
    mixture = find_repair(tried, Expectation(bounds.scores), every, every, step=None)
    # Nearly any cluster of numbers can be moved into a range by a factor that was chosen for it.
    if mixture is None or not mixture.repair.prior:
        return suspect, cells
    repair = mixture.repair
    cells = cells.drop_columns(["expected", "reason"]).append_column("expected", restored_text(repair, numbers))
    return with_repair(suspect, repair), cells.append_column("reason", pa.repeat(repair.reason, len(numbers)))


def was_reached_before(name: str, numbers: np.ndarray, baseline: Baseline) -> bool:
    """Whether sound deliveries held such numbers too, in rows that their samples lack."""
    extremes = [own for batch in baseline.unsuspected_in(name) if (own := batch.extremes_of(name))]
    reached = sum(np.mean((numbers >= low) & (numbers <= high)) >= _MOSTLY for low, high in extremes)
    return bool(reached >= min(2, len(extremes)) > 0)
