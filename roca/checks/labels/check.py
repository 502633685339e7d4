"""Estimate the wrong labels, list the worst rows and the relabelled ones, and hold the rate against the usual."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

from roca.checks.base import Check, Context, Output
from roca.checks.cells.check import CELLS
from roca.checks.inquiry import Inquiry
from roca.checks.labels import gates
from roca.checks.labels.bad_labellers import bad_labellers, rated_labellers
from roca.checks.labels.far_off import loose_numbers, slipped_digits
from roca.checks.labels.more_wrong import more_wrong_labels, too_many_by_gold, wrong_labels_picture
from roca.checks.labels.number_tally import NumberScorer
from roca.checks.labels.relabelled import count_changes, labels_to_keep
from roca.checks.labels.result import LabelErrorSummary
from roca.checks.labels.runs import find_run, run_problem
from roca.checks.labels.scorers import LabelScorer, fit_scorer
from roca.checks.labels.section import SECTION, SHOWN_ROWS
from roca.checks.labels.wording import labellers_picture
from roca.checks.leaks.check import start_survey
from roca.checks.shared import hold_samples, index_rows
from roca.checks.subject import Subject
from roca.errors import quote_names
from roca.findings.flags import Flagged
from roca.findings.picture import Example, Picture
from roca.findings.problem import LOSES_INFORMATION, Problem, rejects_for
from roca.runtime.executor import Kept
from roca.study.study import Study
from roca.table.row_list import RowList
from roca.table.scan import Scanner
from roca.table.target import LABELLED

# The names of the lists of rows.
SUSPECTS = "suspects"
RELABELLED = "relabelled"
LABELS = "labels"


def start_fitting(context: Context) -> Kept[LabelScorer]:
    samples = context.shared(hold_samples)
    survey = context.shared(start_survey)
    return context.executor.keep("fit-labels", fit_scorer, samples, survey, context.subject.settings)


def score_rows(context: Context) -> LabelScorer:
    return replace(context.executor.fetch(context.shared(start_fitting)), earlier=context.subject.earlier_labels)


def measure_wrong_labels(context: Context) -> Output[LabelErrorSummary | None]:
    subject = context.subject
    scorer = context.shared(score_rows)
    # Each kind of scorer reads the kind of tally that it makes.
    tally = context.tally_of(cast("Scanner[Any]", scorer))
    index = context.tally_of(context.shared(index_rows))
    summary, warnings = scorer.summary(tally, subject.dataset)
    warnings += _warnings(subject, summary)
    if scorer.earlier:
        has_ids = bool(subject.dataset.summary.columns_with("id"))
        cut = subject.dataset.target.cut
        relabelled = count_changes(
            scorer.earlier, index.by_identity, scorer.classes, cut, "id" if has_ids else "features"
        )
        summary = summary.model_copy(update={"relabelled": relabelled})
    flags = [scorer.flagged(tally)] if isinstance(scorer, NumberScorer) else []
    output: Output[LabelErrorSummary | None] = Output(
        summary, warnings, flags=flags, suspects=tally.doubted, refuted=tally.gold.refuted
    )
    if not subject.keeps_rows:
        return output

    lists = {SUSPECTS: scorer.worst_rows(tally, context.scan.atlas)}
    if summary.relabelled:
        lists[RELABELLED] = tally.relabelled.table(index.by_identity, context.scan.atlas)
    labels = labels_to_keep(index.by_identity, scorer.classes) if subject.is_snapshot else None
    if labels is not None:
        lists[LABELS] = labels
    return replace(output, rows=lists, examples=_examples(subject, tally.worst))


def _warnings(subject: Subject, summary: LabelErrorSummary) -> list[str]:
    columns = subject.dataset.summary.columns_with("probability")
    if not columns or summary.scored_by == "probabilities":
        return []
    if summary.number:
        return [f"The probabilities in {quote_names(columns)} were not used, since the label is a number."]
    example = f"p_{subject.dataset.target.classes[0]}"
    return [
        f"The probabilities in {quote_names(columns)} were not used. Each class needs a column, named by one prefix "
        f"and the class, such as {example!r}."
    ]


def _examples(subject: Subject, worst: RowList) -> dict[int, list[Example]]:
    """The images or texts of the rows that the page shows, by their rank."""
    places = worst.table()["place"].to_numpy()[:SHOWN_ROWS]
    if subject.fetch_examples is None or not len(places):
        return {}
    return {rank: [example] for rank, example in enumerate(subject.fetch_examples(places))}


def judge_labels(inquiry: Inquiry) -> list[Problem]:
    errors = LABEL_ERRORS.result_in(inquiry)
    problems = inquiry.attempt("labellers", bad_labellers, errors)
    are_swapped = any(problem.kind == "swapped_classes" for problem in inquiry.problems)
    if are_swapped or rejects_for(inquiry.problems, *LOSES_INFORMATION):
        inquiry.skip("a rise in wrong labels", "the other faults would mislead the check")
        return problems
    cells = CELLS.result_in(inquiry)
    damaged = {name for problem in inquiry.problems for name in problem.faulty_columns}
    if inquiry.study.new.summary.label_cut and inquiry.study.new.label in damaged | (
        cells.directly_damaged if cells else set()
    ):
        inquiry.skip("a rise in wrong labels", "the label has a fault of its own")
        return problems
    if run := inquiry.attempt("runs of wrong labels", _wrong_run, inquiry.flags):
        return problems + run
    if inquiry.study.new.summary.label_cut:
        return problems + _wrong_numbers(inquiry, errors, _named_labellers(problems))
    return problems + more_wrong_labels(inquiry, errors, _named_labellers(problems))


def _wrong_numbers(inquiry: Inquiry, errors: LabelErrorSummary | None, suspects: list[str]) -> list[Problem]:
    study = inquiry.study
    if slipped := slipped_digits(study, errors):
        return slipped
    if study.baseline.batches and not study.compares_numbers:
        return more_wrong_labels(inquiry, errors, suspects)
    # A labeller who stands out explains the numbers that lie far off.
    loose = [] if suspects else inquiry.attempt("a rise in wrong labels", loose_numbers, errors, inquiry.flags)
    return loose or too_many_by_gold(study, errors)


def _wrong_run(study: Study, flags: list[Flagged]) -> list[Problem]:
    run = find_run(study)
    if run is None:
        return []
    problem, flagged = run_problem(study, run)
    flags.append(flagged)
    return [problem]


def _named_labellers(problems: Iterable[Problem]) -> list[str]:
    return [name for problem in problems if problem.kind == "labeller" for name in problem.names]


def _draw_labellers(inquiry: Inquiry, problem: Problem) -> list[Picture]:
    """One picture shows all labellers, so only the first of their problems has it."""
    if problem.names != _named_labellers(inquiry.problems)[:1]:
        return []
    return [labellers_picture(rated_labellers(inquiry.study, LABEL_ERRORS.result_in(inquiry)))]


def _draw_wrong_labels(inquiry: Inquiry, problem: Problem) -> list[Picture | None]:
    if problem.names:
        # The list of flags shows a run, and so it does wrong numbers.
        return []
    return [wrong_labels_picture(inquiry.study, LABEL_ERRORS.result_in(inquiry), _named_labellers(inquiry.problems))]


LABEL_ERRORS: Check[LabelErrorSummary | None] = Check(
    name="label_errors",
    targets=LABELLED,
    prepare=start_fitting,
    scanners=[score_rows, index_rows],
    run=measure_wrong_labels,
    judge=judge_labels,
    gates=gates.evaluate,
    pictures={"labeller": _draw_labellers, "label_errors": _draw_wrong_labels},
    section=SECTION,
)
