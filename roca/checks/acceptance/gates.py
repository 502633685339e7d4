"""The gate on the decision."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from roca.checks.gate import GateResult
from roca.decision import Assessment, gravity
from roca.settings import Settings

if TYPE_CHECKING:
    from roca.checks.base import Background


class AcceptanceGates(Settings):
    fail_on: Literal["reject", "review"] | None = Field(
        None, description="Exit with 3 if the delivery is rejected. With review, also if it needs a review."
    )


def evaluate(gates: AcceptanceGates, assessment: Assessment | None, background: "Background") -> list[GateResult]:
    if gates.fail_on is None:
        return []
    if assessment is None:
        return [GateResult(name="fail_on", status="not_run", detail="This version was stored without a decision.")]
    holds = gravity(assessment.decision) < gravity(gates.fail_on)
    return [GateResult.of("fail_on", holds, f"The decision is {assessment.decision}.")]
