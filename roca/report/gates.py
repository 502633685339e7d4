"""Conditions that a delivery must meet."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field

from roca.features.summary import DAMAGED
from roca.result import AuditResult
from roca.settings import Direction, Frozen, Settings
from roca.shift.result import Comparison


class Gates(Settings):
    expect: Direction | None = Field(None, description="The verdict must be this. An undecided one fails.")
    no_flip: bool = Field(False, description="The verdict must not be the opposite of the reference's.")
    min_rows: int | None = Field(None, ge=1)
    max_left_out: float | None = Field(None, ge=0, le=1, description="The largest share of rows left out.")
    max_age_hours: float | None = Field(None, gt=0, description="The longest time without a new delivery.")
    no_mechanism_change: bool = False


class Reference(Frozen):
    version: int
    direction: Direction | None


class GateResult(Frozen):
    name: str
    status: Literal["passed", "failed", "not_run"]
    detail: str


def _gate(name: str, holds: bool | None, detail: str) -> GateResult:
    return GateResult(name=name, status="not_run" if holds is None else "passed" if holds else "failed", detail=detail)


def any_failed(results: list[GateResult]) -> bool:
    return any(result.status == "failed" for result in results)


def check_delivery(
    gates: Gates, result: AuditResult, reference: Reference | None, comparison: Comparison | None
) -> list[GateResult]:
    results, verdict, rows = [], result.verdict, result.dataset.rows
    earlier = reference.direction if reference else None
    if gates.expect:
        results.append(_gate("expect", verdict == gates.expect, f"The verdict is {verdict}; expected {gates.expect}."))
    if gates.no_flip and earlier is None:
        results.append(_gate("no_flip", None, "No earlier version with a direction has passed."))
    elif gates.no_flip:
        flipped = {verdict, earlier} == {"causal", "anticausal"}
        results.append(_gate("no_flip", not flipped, f"The verdict is {verdict}; the reference was {earlier}."))
    if gates.min_rows:
        results.append(_gate("min_rows", rows >= gates.min_rows, f"{rows:,} rows; at least {gates.min_rows:,} needed."))
    if gates.max_left_out is not None:
        left_out = sum(result.dataset.left_out.rows.values())
        share = left_out / (rows + left_out)
        detail = f"{share:.1%} of the rows were left out; at most {gates.max_left_out:.1%} may be."
        damaged = sum(reason == DAMAGED for reason in result.dataset.left_out.files.values())
        detail += f" So were {damaged:,} damaged shards, whose rows cannot be counted." * bool(damaged)
        results.append(_gate("max_left_out", share <= gates.max_left_out and not damaged, detail))
    if gates.no_mechanism_change and reference is None:
        results.append(_gate("no_mechanism_change", None, "No earlier version has passed."))
    elif gates.no_mechanism_change and comparison is None:
        detail = "The reference has no stored sample. Pin a version that has one as compare.reference."
        results.append(_gate("no_mechanism_change", False, detail))
    elif gates.no_mechanism_change and comparison is not None:
        # A comparison that could not clear the mechanism does not pass it.
        cleared = {reading.mechanism.status for reading in comparison.readings} == {"no_change_found"}
        results.append(_gate("no_mechanism_change", cleared, comparison.summary))
    return results


def check_age(gates: Gates, delivered: datetime | None, now: datetime) -> list[GateResult]:
    if gates.max_age_hours is None:
        return []
    if delivered is None:
        return [_gate("max_age_hours", False, "No complete delivery has arrived.")]
    hours = (now - delivered) / timedelta(hours=1)
    detail = f"The last delivery is {hours:.1f} hours old; it may be {gates.max_age_hours:g}."
    return [_gate("max_age_hours", hours <= gates.max_age_hours, detail)]
