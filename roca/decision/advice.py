"""What to do, in words. A faulty delivery says nothing of the world, so it gets no advice on the model."""

from roca.checks.change.result import ChangeResult
from roca.decision.result import Action, ErrorScore, ModelScore, Option
from roca.findings.problem import Decision, Problem, is_at_fault
from roca.returns.result import Returns
from roca.returns.wording import listed_rows
from roca.text import between, percent, points, rounded

_SEND_BACK = "Send the delivery back. Nothing follows for the model until it is mended."
_CORRECT = "Keep the model, and correct its probabilities to the new class shares"
_KEEP = "Keep the model: no valid alternative clearly gained on held-out rows."
_FOR_NUMBERS: dict[Action, str] = {
    "widen": "Keep the model, and widen its intervals",
    "shift": "Keep the model, and shift its predictions",
    "rescale": "Keep the model, and rescale its predictions",
    "correct": "Keep the model, and correct its predictions to the new distribution of the labels",
    "pool": "Fit one function to the earlier and the new rows together",
    "retrain": "Retrain on the new rows, starting from the old model",
}


def advise(
    decision: Decision,
    problems: list[Problem],
    score: ModelScore | None,
    comparison: ChangeResult | None,
    returns: Returns | None,
) -> str | None:
    """Without `returns`, as in a comparison, nothing tells whether a fault keeps to its flagged rows."""
    left_out = listed_rows(returns) if returns and returns.plan == "leave_out" else None
    if decision == "reject" and not left_out:
        return _SEND_BACK if is_at_fault(problems) else "Do not use the delivery until it meets your team's gates."
    remedy = _measured_remedy(score, comparison) if score and score.options else _remedy_by_direction(comparison, score)
    is_spoilt = returns.plan == "ask" if returns else any(problem.spoils_rows for problem in problems)
    if is_spoilt and any(problem.kind != "no_labels" and problem.decision == "review" for problem in problems):
        return "Check this with the vendor first, and train on none of the delivery until it is mended or accepted."
    if left_out and any(problem.reach and problem.decision != "accept" for problem in problems):
        remedy = f"Take the delivery without {left_out}, which the vendor should mend."
    elif left_out:
        remedy = f"{remedy or 'Use the delivery.'} Leave out {left_out}."
    elif returns is None and any(problem.rows for problem in problems):
        remedy = f"{remedy or 'Use the delivery.'} Leave out the flagged rows."
    reviewed = {problem.kind for problem in problems if problem.decision == "review" and problem.reach != "listed"}
    reviewed -= {"drift"}
    if not reviewed:
        return remedy
    if reviewed == {"no_labels"}:
        return _first("Ask the vendor for the labels", "Meanwhile", remedy)
    if reviewed <= {"gate", "no_baseline"}:
        return _first("Check for yourself what could not be checked here", "If the delivery is sound", remedy)
    return _first("Check this with the vendor first", "If the delivery is sound", remedy)


def _first(step: str, condition: str, remedy: str | None) -> str:
    if remedy is None:
        return f"{step}."
    return f"{step}. {condition}, {remedy[0].lower()}{remedy[1:]}"


def action_by_direction(comparison: ChangeResult | None) -> Action | None:
    """What theory permits where nothing could be tried. That is never to retrain, which takes new labels."""
    if comparison is None:
        return None
    if comparison.change == "cause" and comparison.direction == "anticausal" and comparison.permits_correction:
        return "correct"
    if comparison.change == "none" or (comparison.change == "cause" and comparison.direction == "causal"):
        return "keep"
    return None


def _remedy_by_direction(comparison: ChangeResult | None, score: ModelScore | None) -> str | None:
    if comparison is None or not comparison.readings:
        return None
    action = action_by_direction(comparison)
    if action == "correct" and not comparison.readings[0].is_of_numbers:
        return f"{_CORRECT}."
    if action == "correct" and score and score.error and score.error.correction:
        return f"{_FOR_NUMBERS['correct']}, whose median is about {rounded(score.error.new_labels[2])}."
    if action == "keep" and comparison.change == "cause":
        return "Keep the model, but distrust it on rows that are unlike any earlier one."
    if action == "keep":
        return "Keep the model."
    return "Label some of the new rows, to measure what the model loses and what would help."


def _measured_remedy(score: ModelScore, comparison: ChangeResult | None) -> str:
    options = {option.action: option for option in score.options}
    if score.error:
        chosen = options[score.recommended or "keep"]
        remedy = _remedy_for_numbers(chosen, score.error)
        rivals = [each for each in score.options if each.valid and each.measure == chosen.measure]
        if chosen.action != "keep" and any(each.gain > chosen.gain for each in rivals):
            remedy += " What gains more is more work, and does not gain clearly more."
        return remedy
    if score.recommended == "retrain":
        return f"Retrain with the new rows, which {_gains(options['retrain'])}."
    if score.recommended == "correct":
        remedy = f"{_CORRECT}, which {_gains(options['correct'])}."
        rival = options.get("retrain")
        if rival and rival.gain > options["correct"].gain:
            remedy += f" Retraining gains {points(rival.gain)}, which is not clearly more, and is more work."
        return remedy
    if comparison and comparison.permits_correction and comparison.change == "cause":
        return "Keep the model. You may correct its probabilities to the new class shares, for no clear gain."
    return _KEEP


def _remedy_for_numbers(option: Option, error: ErrorScore) -> str:
    if option.action == "keep":
        return _KEEP
    remedy = _FOR_NUMBERS[option.action] + (f": {option.step}." if option.step else ".")
    if option.action == "widen":
        return f"{remedy} Those for nine labels in ten now hold only {percent(error.covered or 0)}."
    return (
        f"{remedy} That takes {rounded(option.gain)} off its mean error on held-out rows ({between(option.interval)})."
    )


def _gains(option: Option) -> str:
    low, high = option.interval
    return f"gains {points(option.gain)} of accuracy on held-out rows ({100 * low:.1f} to {100 * high:.1f})"
