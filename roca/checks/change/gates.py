"""Gates on what changed since the reference."""

from typing import TYPE_CHECKING

from pydantic import Field

from roca.findings.gate import GateResult
from roca.settings import Settings

if TYPE_CHECKING:
    from roca.checks.base import Background
    from roca.checks.change.result import ChangeResult


class ComparisonGates(Settings):
    no_mechanism_change: bool = Field(False, description="The comparison must find the mechanism unchanged.")


def evaluate(gates: ComparisonGates, comparison: "ChangeResult | None", background: "Background") -> list[GateResult]:
    if not gates.no_mechanism_change:
        return []
    name = "no_mechanism_change"
    if background.reference is None:
        return [GateResult(name=name, status="not_run", detail="No earlier version has passed.", applies=False)]
    if comparison is None:
        detail = "The reference has no stored sample. Pin a version that has one as compare.reference."
        return [GateResult(name=name, status="failed", detail=detail)]
    # A comparison that could not test the mechanism does not pass it.
    statuses = {reading.mechanism.status for reading in comparison.readings}
    return [GateResult.of(name, statuses == {"no_change_found"}, comparison.account)]
