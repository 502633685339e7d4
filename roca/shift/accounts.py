"""What changed, in words. What to do about it is measured, in `roca.acceptance`."""

from roca.settings import Direction
from roca.shift.result import Change, Finding, Reading

_ACCOUNTS: dict[Direction, dict[Change, str]] = {
    "causal": {
        "cause": "The inputs, P(X), moved.",
        "mechanism": "The rule that gives the labels, P(Y|X), changed.",
        "both": "The inputs moved, and the rule that gives the labels, P(Y|X), changed.",
    },
    "anticausal": {
        "cause": "The class shares, P(Y), moved.",
        "mechanism": "What each class looks like, P(X|Y), changed, so reweighting is not valid.",
        "both": "The class shares moved, and so did what each class looks like, P(X|Y), so reweighting is not valid.",
    },
}
_NO_CHANGE = "No change was found."
_CAUSE_DISTRIBUTION: dict[Direction, str] = {"causal": "P(X)", "anticausal": "P(Y)"}


def describe(direction: Direction, change: Change, mechanism: Finding) -> str:
    """The change under one direction. It never clears a mechanism that was not tested."""
    account = _ACCOUNTS[direction].get(change, _NO_CHANGE)
    if mechanism.status != "not_tested":
        return account
    if change != "cause":
        account = f"No change was found in {_CAUSE_DISTRIBUTION[direction]}."
    return f"{account} Whether the mechanism changed is not known: {mechanism.detail}."


def summarise(readings: list[Reading]) -> str:
    """The only reading's account, or each one's if the direction is undecided and something may have changed."""
    if len(readings) == 1 or all(reading.change == "none" for reading in readings):
        return readings[0].advice
    alternatives = " ".join(f"If {reading.direction}: {reading.advice}" for reading in readings)
    return f"The direction is undecided. {alternatives}"
