"""The gate on the rate of wrong labels. Only a whole interval passes or fails it."""

from typing import TYPE_CHECKING, NamedTuple

from pydantic import Field

from roca.checks.labels.result import LabelErrorSummary
from roca.errors import quote_names
from roca.findings.gate import LABEL_GATE, GateResult
from roca.recheck import wording
from roca.recheck.result import Recheck, rows_to_check, standing
from roca.settings import Interval, Settings
from roca.text import counted

if TYPE_CHECKING:
    from roca.checks.base import Background


class LabelErrorGates(Settings):
    max_label_errors: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The share of labels that may be wrong, such as 0.05. Exit with 3 if it is surely exceeded.",
    )


class _Witness(NamedTuple):
    rate: float
    interval: Interval
    sentence: str


def evaluate(gates: LabelErrorGates, errors: LabelErrorSummary | None, background: "Background") -> list[GateResult]:
    limit = gates.max_label_errors
    if limit is None:
        return []
    if errors is None:
        return [GateResult(name=LABEL_GATE, status="not_run", detail="This version's labels were not scored.")]
    witnesses = _witnesses(errors, background.recheck, limit)
    allowed = f"The limit is {wording.limit_text(limit)}."
    for place, witness in enumerate(witnesses):
        found = standing(witness.interval, limit)
        if found == "met" and background.recheck and place:
            # Once people are checking rows, only their answers can pass the gate.
            break
        # A weaker witness cannot settle what a stronger one leans against.
        if found != "open" and all((each.rate <= limit) == (found == "met") for each in witnesses[:place]):
            result = GateResult.of(LABEL_GATE, found == "met", f"{witness.sentence} {allowed}")
            return [result.model_copy(update={"limit": limit})]
    known = f"{witnesses[0].sentence} {allowed}" if witnesses else _why_unknown(errors)
    detail = f"{known} {_next_step(errors, background.recheck, limit)}"
    return [GateResult(name=LABEL_GATE, status="not_run", detail=detail, limit=limit)]


def _witnesses(errors: LabelErrorSummary, recheck: Recheck | None, limit: float) -> list[_Witness]:
    """The strongest comes first."""
    witnesses = []
    if recheck:
        witnesses.append(_Witness(recheck.rate, recheck.interval, wording.recheck_sentence(recheck)))
    gold = errors.gold
    if gold and gold.looks_random:
        witnesses.append(_Witness(gold.rate, gold.interval, wording.gold_sentence(gold)))
    if errors.rate is not None and errors.interval and not (errors.leaks_seen and errors.rate <= limit):
        sentence = f"An estimated {errors.rate:.1%} of the labels are wrong ({wording.interval_text(errors.interval)})."
        witnesses.append(_Witness(errors.rate, errors.interval, sentence))
    return witnesses


def _why_unknown(errors: LabelErrorSummary) -> str:
    if errors.number:
        return "A model cannot tell a number that is a little wrong from one that is right."
    if errors.rate is None:
        return "The share of wrong labels cannot be estimated here."
    return f"The possible leak in {quote_names(errors.leaks_seen)} would hide wrong labels."


def _next_step(errors: LabelErrorSummary, recheck: Recheck | None, limit: float) -> str:
    if recheck is None:
        return (
            f"To settle it, check {counted(rows_to_check(errors.rate, limit, errors.scored), 'row')} with roca recheck."
        )
    if recheck.limit == limit and recheck.rows_needed:
        return f"To settle it, check {counted(recheck.rows_needed, 'more row')} with roca recheck."
    return "To settle it, go on with roca recheck."
