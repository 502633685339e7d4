"""Screen the sample, flag the cells of all rows, and name the columns that have more flags than usual."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from roca.checks.base import Check, Context, Output
from roca.checks.cells.findings import CellFinding, finding_of
from roca.checks.cells.screening import Screening, screen
from roca.checks.cells.signs import Empty, NoNumber
from roca.checks.cells.spellings import Stranger
from roca.checks.cells.strays import Counted, far_columns
from roca.checks.cells.tally import SUSPECT, CellScanner, CellTally
from roca.checks.inquiry import Inquiry
from roca.checks.shared import flag_context, flagged_under, hold_samples, usable_baseline
from roca.findings.flags import Extent, Flagged
from roca.findings.picture import Picture
from roca.findings.problem import Kind, Problem
from roca.runtime.executor import Kept
from roca.study.pictures import values_picture
from roca.text import counted

_KINDS_OF_COUNTED: dict[str, tuple[Kind, ...]] = {
    Empty.reason: ("missing_values",),
    Stranger.reason: ("new_category",),
    NoNumber.reason: ("changed_type",),
}
# This bounds the time on a wide table.
_MAX_GATHERINGS = 100
# A share of the rows.
_VISIBLE = 0.1


@dataclass(frozen=True)
class CellFindings:
    findings: list[CellFinding]
    unrelated: int

    def problems(self, *kinds: Kind) -> list[Problem]:
        return [each.problem for each in self.findings if each.problem.kind in kinds]

    @property
    def partly_damaged(self) -> list[str]:
        return [each.problem.names[0] for each in self.findings if each.is_partial]

    @property
    def directly_damaged(self) -> set[str]:
        return {name for each in self.findings if not each.is_indirect for name in each.problem.faulty_columns}


def start_screening(context: Context) -> Kept[Screening]:
    samples = context.shared(hold_samples)
    baseline = context.shared(usable_baseline)
    return context.executor.keep("screen-cells", screen, samples, baseline, context.subject.settings.seed)


def flag_cells(context: Context) -> CellScanner:
    screening = context.executor.fetch(context.shared(start_screening))
    return CellScanner(screening, context.subject.most_flags, context.shared(flag_context))


def measure_cells(context: Context) -> Output[CellFindings]:
    scanner = context.shared(flag_cells)
    screening = scanner.screening
    tally = context.tally_of(scanner)
    tables = tally.flags.tables()
    baseline = context.shared(usable_baseline)
    sample_share = context.subject.dataset.sample.num_rows / tally.rows
    found = [Counted(each, SUSPECT, tables.get((each.column, SUSPECT))) for each in screening.suspects]
    found += far_columns(screening.bounds, tally, baseline, sample_share)

    findings = []
    offered = []
    for counted_cells in found:
        suspect = counted_cells.suspect
        # A problem of the whole column may take this one's place.
        kinds: tuple[Kind, ...] = (suspect.kind, "swapped_columns", "new_category", "leak")
        extent = Extent(suspect.column, kinds, rows=0)
        if counted_cells.cells is not None:
            key = (suspect.column, counted_cells.group)
            flagged = flagged_under(context, tally.flags, key, counted_cells.cells, kinds)
            offered.append(replace(flagged, is_complete=suspect.shows_in_every_cell))
            extent = flagged.extent
        findings.append(finding_of(suspect, extent, tally.rows, baseline, counted_cells.is_note))
    offered += _counted_by_the_census(context, tally, {each.column for each in screening.suspects})
    return Output(CellFindings(findings, screening.unrelated), flags=offered)


def _counted_by_the_census(context: Context, tally: CellTally, suspected: set[str]) -> Iterator[Flagged]:
    tables = tally.flags.tables()
    for number, (key, rows) in enumerate(tally.flags.counts.most_common()):
        name, group = key
        kinds = _KINDS_OF_COUNTED.get(group)
        # A suspect's own flags stand for its strangers.
        if kinds is None or (group == Stranger.reason and name in suspected):
            continue
        if number < _MAX_GATHERINGS:
            yield flagged_under(context, tally.flags, key, tables[key], kinds)
        else:
            yield Flagged(Extent(name, kinds, rows), tables[key], tally.flags.marks[key])


def judge_cells(inquiry: Inquiry) -> list[Problem]:
    """It comes after the labels' judge, since wrong labels contradict the columns that tell them."""
    cells = CELLS.result_in(inquiry)
    if cells is None:
        return []
    inquiry.checked.append("implausible values")
    if not inquiry.study.baseline.batches:
        inquiry.skip("cells that contradict their rows", inquiry.study.why_no_baseline)
    elif cells.unrelated:
        inquiry.skip(
            f"cells that contradict their rows in {counted(cells.unrelated, 'column')}", "the table is too wide"
        )
    said = {problem.kind for problem in inquiry.problems if problem.decision != "accept"}
    labels_are_suspect = not said.isdisjoint(("swapped_classes", "label_errors", "labeller", "leak", "missing_class"))
    label = inquiry.study.new.label
    labels_are_suspect |= label in cells.directly_damaged or any(
        label in each.faulty_columns for each in inquiry.problems
    )
    rows_are_suspect = not said.isdisjoint(("swapped_columns", "rescaled", "missing_range", "missing_category"))
    return [
        each.problem
        for each in cells.findings
        if each.problem not in inquiry.problems
        and not (each.leans_on_labels and labels_are_suspect)
        and not (each.is_indirect and rows_are_suspect and not each.is_partial)
    ]


def _draw(inquiry: Inquiry, problem: Problem) -> list[Picture | None]:
    """The bulk of a column shows nothing of a few cells, and the list of flags does."""
    is_visible = (problem.rows or 0) >= _VISIBLE * inquiry.study.new.census.rows
    return [values_picture(inquiry.study, problem.names[0])] if is_visible else []


CELLS: Check[CellFindings] = Check(
    name="cells",
    prepare=start_screening,
    scanners=[flag_cells],
    run=measure_cells,
    judge=judge_cells,
    pictures={"implausible_values": _draw},
)
