"""Gates on the verdict."""

from typing import TYPE_CHECKING

from pydantic import Field

from roca.findings.gate import GateResult
from roca.settings import Direction, Settings, Verdict

if TYPE_CHECKING:
    from roca.checks.base import Background


class VerdictGates(Settings):
    expect: Direction | None = Field(None, description="Exit with 3 unless the verdict is this one.")
    no_flip: bool = Field(False, description="The verdict must not be the opposite of the baseline's direction.")


def evaluate(gates: VerdictGates, verdict: Verdict, background: "Background") -> list[GateResult]:
    if background.not_tested:
        wanted = [name for name in ("expect", "no_flip") if getattr(gates, name)]
        detail = f"The direction was not tested. {background.not_tested}"
        return [GateResult(name=name, status="not_run", detail=detail) for name in wanted]
    results = []
    if gates.expect:
        detail = f"The verdict is {verdict}; expected {gates.expect}."
        results.append(GateResult.of("expect", verdict == gates.expect, detail))
    if gates.no_flip:
        results.append(_no_flip(verdict, background))
    return results


def _no_flip(verdict: Verdict, background: "Background") -> GateResult:
    reference = background.reference
    if reference is None or reference.direction is None:
        detail = "No earlier version with a direction has passed."
        return GateResult(name="no_flip", status="not_run", detail=detail, applies=False)
    flipped = {verdict, reference.direction} == {"causal", "anticausal"}
    detail = f"The verdict is {verdict}; the baseline was {reference.direction}."
    if flipped and (background.borderline or reference.borderline):
        return GateResult.of("no_flip", True, f"{detail} One of them is borderline, so that is no flip.")
    return GateResult.of("no_flip", not flipped, detail)
