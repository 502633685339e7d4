"""What changed, in words. What to do about it is measured, in `roca.decision`."""

from roca.checks.change.result import Reading
from roca.settings import Direction
from roca.shift.findings import Change, Finding
from roca.text import p_text, readable

_ACCOUNTS: dict[Direction, dict[Change, str]] = {
    "causal": {
        "cause": "The inputs moved.",
        "mechanism": "The rule that gives the labels changed.",
        "both": "The inputs moved, and the rule that gives the labels changed.",
    },
    "anticausal": {
        "cause": "The class shares moved.",
        "mechanism": "What each class looks like changed, so a correction of the class shares is not valid.",
        "both": (
            "The class shares moved, and so did what each class looks like, so a correction of the shares is not valid."
        ),
    },
}
_NO_CHANGE = "No change was found."
# What a reading's `cause` and `mechanism` are.
CAUSES: dict[Direction, str] = {"causal": "the inputs", "anticausal": "the class shares"}
MECHANISMS: dict[Direction, str] = {
    "causal": "the rule that gives the labels",
    "anticausal": "what each class looks like",
}
_NUMERIC_CAUSES: dict[Direction, str] = {"causal": "the inputs", "anticausal": "the labels"}
_FUNCTIONS: dict[Direction, str] = {
    "causal": "the function that gives the labels",
    "anticausal": "the function that gives the features",
}
_NOISES: dict[Direction, str] = {"causal": "the noise in the labels", "anticausal": "the noise in the features"}
# These hold under either direction.
CHANGES: dict[Change, str] = {
    "none": "no change was found",
    "cause": "the mix of rows moved",
    "mechanism": "features and labels go together differently",
    "both": "the mix of rows moved, and features and labels go together differently",
    "undetermined": "what changed is not clear",
}


def describe(direction: Direction, change: Change, mechanism: Finding) -> str:
    """The change under one direction. It never clears a mechanism that was not tested."""
    account = _ACCOUNTS[direction].get(change, _NO_CHANGE)
    if mechanism.status != "not_tested":
        return account
    if change != "cause":
        account = f"No change was found in {CAUSES[direction]}."
    return f"{account} Whether {MECHANISMS[direction]} changed is not known: {mechanism.detail}."


def describe_numbers(
    direction: Direction, cause: Finding, mechanism: Finding, noise: Finding | None, function: Finding | None
) -> str:
    """The same for a label that is a number."""
    changes = [f"{_NUMERIC_CAUSES[direction]} moved"] if cause.status == "changed" else []
    if function and function.status == "changed":
        changes.append(f"{_FUNCTIONS[direction]} changed")
    if noise and noise.effect and noise.status == "changed":
        changes.append(f"{_NOISES[direction]} is {readable(noise.effect, 2)} times what it was")
    if function is None and mechanism.status == "changed":
        changes.append("features and labels go together differently")
    account = f"{', and '.join(changes).capitalize()}." if changes else _NO_CHANGE
    if mechanism.status == "not_tested":
        account = account if changes else f"No change was found in {_NUMERIC_CAUSES[direction]}."
        return f"{account} Whether {_FUNCTIONS[direction]} changed is not known: {mechanism.detail}."
    if changes and function and function.status != "changed":
        return f"{account} No change was found in {_FUNCTIONS[direction]}."
    return account


def summarise(readings: list[Reading]) -> str:
    """The only reading's account, or each one's if the direction is undecided and something may have changed."""
    if len(readings) == 1 or all(reading.change == "none" for reading in readings):
        return readings[0].account
    alternatives = " ".join(f"If {reading.direction}: {reading.account}" for reading in readings)
    return f"The direction is undecided. {alternatives}"


def findings(reading: Reading) -> list[tuple[str, Finding]]:
    """Its tests, each with what it is a test of."""
    direction = reading.direction
    if reading.is_of_numbers:
        tests = [
            (_NUMERIC_CAUSES[direction], reading.cause),
            (_FUNCTIONS[direction], reading.function or reading.mechanism),
        ]
        tests += [(_NOISES[direction], reading.noise)] if reading.noise else []
        return [(title.capitalize(), finding) for title, finding in tests]
    return [
        (CAUSES[reading.direction].capitalize(), reading.cause),
        (MECHANISMS[reading.direction].capitalize(), reading.mechanism),
    ]


def finding_detail(finding: Finding) -> str:
    detail = finding.detail
    if finding.effect is not None:
        detail = f"{detail}: {readable(round(finding.effect, 3), digits=2)}"
    if finding.p_value is not None:
        detail = f"{detail}; {p_text(finding.p_value)}"
    return detail
