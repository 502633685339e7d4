"""Count and list the repeated rows, and hold the rows against those of earlier deliveries."""

from roca.checks.base import Check, Context, Output
from roca.checks.inquiry import Inquiry
from roca.checks.rows import counts
from roca.checks.rows.duplicates import count_duplicates, list_duplicates
from roca.checks.rows.near_duplicates import Probes
from roca.checks.rows.resent import resent, share_in
from roca.checks.rows.result import Repeats
from roca.checks.shared import index_rows
from roca.findings.picture import Bar, Picture
from roca.findings.problem import LOSES_INFORMATION, OF_ITEMS, Problem, rejects_for
from roca.runtime.seeding import stream
from roca.study.pictures import by_delivery
from roca.study.study import Study
from roca.table.census import Census
from roca.table.sketch import Sketch
from roca.table.target import LABELLED

# The name of the list of rows.
DUPLICATES = "duplicates"
_MAX_BARS = 8


def probe_rows(context: Context) -> Probes | None:
    return Probes.of(context.subject.dataset, stream(context.subject.settings.seed, "probes"))


def measure_repeats(context: Context) -> Output[Repeats]:
    ledger = context.tally_of(context.shared(index_rows)).by_features
    probes = context.shared(probe_rows)
    near = context.tally_of(probes).pairs(probes) if probes else None
    repeats = Repeats(duplicates=count_duplicates(ledger), near_duplicates=near.summary() if near else None)
    if not context.subject.keeps_rows:
        return Output(repeats)
    classes = context.subject.dataset.target.classes
    return Output(repeats, rows={DUPLICATES: list_duplicates(ledger, near, classes, context.scan.atlas)})


def judge_rows(inquiry: Inquiry) -> list[Problem]:
    is_poorer = rejects_for(inquiry.problems, *LOSES_INFORMATION)
    damaged_rows = sum(problem.rows or 0 for problem in inquiry.problems if problem.kind in OF_ITEMS)
    return [
        *inquiry.attempt("the number of rows", counts.row_count),
        *inquiry.attempt("rows sent before", resent),
        *inquiry.attempt("duplicates", counts.duplicates, is_poorer, damaged_rows),
    ]


def _is_of_near_copies(study: Study, problem: Problem) -> bool:
    """Those have their pairs to show."""
    return any(study.new.summary.columns.get(name) in ("image", "text") for name in problem.names)


def _draw_size(inquiry: Inquiry, problem: Problem) -> list[Picture]:
    return [by_delivery(inquiry.study, "Rows", "count", lambda batch: batch.summary.rows_delivered)]


def _draw_duplicates(inquiry: Inquiry, problem: Problem) -> list[Picture]:
    """Such a problem has names only if it is the ids that repeat."""
    study = inquiry.study
    if _is_of_near_copies(study, problem):
        return []
    if problem.names:
        return [by_delivery(study, "Rows that repeat an id", "share", lambda batch: batch.census.ids.repeated_share)]
    title = "Rows that are copies of another"
    return [by_delivery(study, title, "share", lambda batch: batch.census.labelled_rows.repeated_share)]


def _draw_resent(inquiry: Inquiry, problem: Problem) -> list[Picture]:
    study = inquiry.study
    if _is_of_near_copies(study, problem):
        return []

    def sketch_of(census: Census) -> Sketch:
        return census.ids if problem.names else census.features

    earlier = dict(study.baseline.others) | {batch.name: batch.census for batch in study.earlier}
    shares = {name: share_in(study.new.census, census, sketch_of) for name, census in earlier.items()}
    largest = sorted(shares, key=lambda name: -shares[name])[:_MAX_BARS]
    if not shares[largest[0]]:
        # The rows differ in a running number, which these hashes include.
        return []
    bars = [Bar(name, shares[name], stands_out=name == largest[0]) for name in largest]
    return [Picture(f"This delivery's {'ids' if problem.names else 'rows'} that each earlier one held", "share", bars)]


ROWS = Check(
    name="rows",
    targets=LABELLED,
    scanners=[index_rows, probe_rows],
    run=measure_repeats,
    judge=judge_rows,
    pictures={"row_count": _draw_size, "duplicates": _draw_duplicates, "resent": _draw_resent},
)
