"""Decide on a delivery. Faults come first, since the causal reading of a change holds only once they are ruled out."""

from collections.abc import Sequence

from roca.acceptance.advice import action_by_direction, advise
from roca.acceptance.baseline import Baseline
from roca.acceptance.drift import find_drift
from roca.acceptance.evidence import Evidence, NotChecked
from roca.acceptance.faults import FaultSearch, gravest_first, recurring_faults
from roca.acceptance.old_model import OldModel, baseline_model, users_model
from roca.acceptance.options import recommend, try_options
from roca.acceptance.pictures.choice import picture_delivery
from roca.acceptance.scoring import score_model
from roca.decision import Assessment, ModelScore, gravest
from roca.health.result import Leak
from roca.label_errors.result import LabelErrorSummary
from roca.runtime.seeding import stream
from roca.shift.batch import Batch
from roca.shift.result import Comparison


def assess(
    baseline: Baseline,
    new: Batch,
    comparison: Comparison | None,
    seed: int,
    labels_are_due: bool,
    leaks: Sequence[Leak] = (),
    label_errors: LabelErrorSummary | None = None,
) -> Assessment:
    """`comparison` is the new delivery's with its reference, where it has one. It tells which correction is valid."""
    evidence = Evidence(baseline.comparable_with(new), new, seed, labels_are_due, leaks, label_errors)
    search = FaultSearch(evidence)
    search.run()
    problems = search.problems + recurring_faults(evidence, search.problems)
    is_rejected = gravest(problem.decision for problem in problems) == "reject"

    score = None
    try:
        model = _old_model(evidence, search)
        score = score_model(evidence, model, None if is_rejected else comparison)
        if not is_rejected and evidence.baseline.batches:
            score = _with_options(evidence, model, score, comparison)
            problems = problems + find_drift(evidence, score, comparison)
    except NotChecked as reason:
        search.skip("the cost to the model", str(reason))

    decision = gravest(problem.decision for problem in problems)
    problems = gravest_first(problems)
    moved = _moved_columns(evidence)
    return Assessment(
        decision=decision,
        problems=problems,
        advice=advise(decision, problems, score, comparison),
        score=score,
        baseline=[batch.name for batch in evidence.baseline.batches],
        not_checked=search.not_checked,
        moved_columns=moved,
        pictures=picture_delivery(evidence, problems, moved, None if is_rejected else comparison),
    )


def _moved_columns(evidence: Evidence) -> list[str]:
    try:
        return evidence.movement.moved
    except NotChecked:
        return []


def _old_model(evidence: Evidence, search: FaultSearch) -> OldModel:
    if evidence.new.summary.columns_with("prediction"):
        try:
            return users_model(evidence)
        except NotChecked as reason:
            search.skip("your own model", str(reason))
    return baseline_model(evidence)


def _with_options(evidence: Evidence, model: OldModel, score: ModelScore, comparison: Comparison | None) -> ModelScore:
    if score.interval is None:
        return score.model_copy(update={"recommended": action_by_direction(comparison)})
    may_correct = comparison is not None and comparison.permits_correction
    options = try_options(evidence.compared_stack, model, may_correct, stream(evidence.seed, "options"))
    return score.model_copy(update={"options": options, "recommended": recommend(options)})
