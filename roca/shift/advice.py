"""What to do about a change, in words."""

from roca.settings import Direction
from roca.shift.result import Change, Finding, Reading

_ADVICE: dict[Direction, dict[Change, str]] = {
    "causal": {
        "cause": "The inputs, P(X), moved. Keep the model, but distrust it on rows outside the old support.",
        "mechanism": "The rule that gives the labels, P(Y|X), changed. Retrain on the new labels.",
        "both": "The inputs moved, and the rule that gives the labels, P(Y|X), changed. Retrain.",
    },
    "anticausal": {
        "cause": "The class shares, P(Y), moved. Keep the model, and correct its probabilities to them.",
        "mechanism": "What each class looks like, P(X|Y), changed. Reweighting is not valid: retrain.",
        "both": (
            "The class shares moved, and so did what each class looks like, P(X|Y). Reweighting is not valid: retrain."
        ),
    },
}
_NO_CHANGE = "No change was found. Keep the model."
_CAUSE_DISTRIBUTION: dict[Direction, str] = {"causal": "P(X)", "anticausal": "P(Y)"}


def advise(direction: Direction, change: Change, mechanism: Finding) -> str:
    """The advice under one direction. It never clears a mechanism that was not tested."""
    advice = _ADVICE[direction].get(change, _NO_CHANGE)
    if mechanism.status != "not_tested":
        return advice
    if change != "cause":
        advice = f"No change was found in {_CAUSE_DISTRIBUTION[direction]}."
    return f"{advice} Whether the mechanism changed is not known: {mechanism.detail}."


def summarise(readings: list[Reading]) -> str:
    """The advice of the only reading, or that of each if the direction is undecided and something may have changed."""
    if len(readings) == 1 or all(reading.change == "none" for reading in readings):
        return readings[0].advice
    alternatives = " ".join(f"If {reading.direction}: {reading.advice}" for reading in readings)
    return f"The direction is undecided. {alternatives}"
