"""The gate on the decision."""

from typing import Literal

from pydantic import Field, field_validator

from roca.findings.gate import DECISION_GATE, GateResult
from roca.findings.problem import Decision, gravity
from roca.settings import Settings


class AcceptanceGates(Settings):
    fail_on: Literal["reject", "review", "never"] = Field(
        "reject", description="The mildest decision on which to exit with 3. With never, only another gate does that."
    )

    @field_validator("fail_on", mode="before")
    @classmethod
    def _empty_is_the_default(cls, value: object) -> object:
        return "reject" if value is None else value


def evaluate(gates: AcceptanceGates, decision: Decision | None) -> list[GateResult]:
    """It follows the other gates, which are part of the decision. Unless it was set, only its failure is listed."""
    is_default = "fail_on" not in gates.model_fields_set
    if gates.fail_on == "never" or (is_default and decision != "reject"):
        return []
    if decision is None:
        return [GateResult(name=DECISION_GATE, status="not_run", detail="This version was stored without a decision.")]
    holds = gravity(decision) < gravity(gates.fail_on)
    return [GateResult.of(DECISION_GATE, holds, f"The decision is {decision}.")]
