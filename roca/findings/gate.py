"""The result of a gate: a condition that a delivery must meet. Importable without NumPy, as `roca --help` needs."""

from typing import Literal, Self

from pydantic import Field

from roca.findings.problem import Decision, Problem
from roca.settings import Frozen

AGE_GATE = "max_age_hours"
DECISION_GATE = "fail_on"
LABEL_GATE = "max_label_errors"


class GateResult(Frozen):
    name: str
    status: Literal["passed", "failed", "not_run"]
    detail: str
    applies: bool = Field(True, description="False where it compares with an earlier delivery, and there is none.")
    limit: float | None = Field(None, description="That of the gate on wrong labels, to which a re-check is held.")

    @classmethod
    def of(cls, name: str, holds: bool, detail: str) -> Self:
        return cls(name=name, status="passed" if holds else "failed", detail=detail)


def failed(results: list[GateResult]) -> list[GateResult]:
    return [result for result in results if result.status == "failed"]


def gate_problems(results: list[GateResult]) -> list[Problem]:
    """A failed gate rejects the delivery, and one that could not be judged asks for a review.

    A delivery that is only late may well be sound, so it gets a review too.
    """
    problems = []
    for gate in results:
        if gate.status == "passed" or not gate.applies or gate.name == DECISION_GATE:
            continue
        outcome = "failed" if gate.status == "failed" else "could not be judged"
        decision: Decision = "reject" if gate.status == "failed" and gate.name != AGE_GATE else "review"
        sentence = f"The gate {gate.name} {outcome}. {gate.detail}"
        problems.append(Problem(kind="gate", names=[gate.name], sentence=sentence, decision=decision))
    return problems
