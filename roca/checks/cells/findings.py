"""Turn the scan's counts of flagged cells into problems."""

from dataclasses import dataclass

from roca.checks.cells.explaining import WHOLE_COLUMN
from roca.checks.cells.signs import Cells
from roca.checks.cells.suspect import Suspect
from roca.findings.flags import Extent
from roca.findings.problem import Decision, Problem
from roca.study.baseline import Baseline
from roca.text import listed, named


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
    # A repair that was fitted to a whole column marks every row of a sound delivery too.
    marks_all = suspect.repair is not None and extent.rows >= WHOLE_COLUMN * rows
    earlier = baseline.unsuspected_in(name) if extent.rows and not is_note and not marks_all else []
    problem = Problem(
        kind=suspect.kind,
        names=[name, *suspect.partners],
        sentence=f"{named(name)} {finding}{amount}{suspect.ending}{doubt}",
        decision=decision,
        rows=extent.rows or None,
        where=extent.where,
        usual_share=max((suspect.marks(Cells(batch.sample)).mean() for batch in earlier), default=0),
        reach="all" if suspect.is_whole else None,
    )
    is_partial = suspect.kind != "rescaled" and extent.rows < WHOLE_COLUMN * rows
    is_explained = suspect.repair is not None or suspect.leaves_bulk or not suspect.is_indirect
    return CellFinding(
        problem, suspect.is_indirect, suspect.leans_on_labels, is_partial and is_explained and not is_note
    )
