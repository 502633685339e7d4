"""A report as a list of things that held or did not, for other tools."""

from typing import Literal, NamedTuple

from roca.decision.section import cause
from roca.findings.gate import DECISION_GATE, failed
from roca.report.model import Report

Status = Literal["passed", "failed", "warned", "skipped"]


class Assertion(NamedTuple):
    name: str
    # "failed" stops the run, and "warned" is a problem that does not.
    status: Status
    detail: str
    column: str | None = None


def assertions_of(report: Report) -> list[Assertion]:
    assessment = report.acceptance
    found = []
    if assessment:
        stops = DECISION_GATE in [gate.name for gate in failed(report.gates)]
        bad: Status = "failed" if stops else "warned"
        status = "passed" if assessment.decision == "accept" or report.accepted else bad
        found.append(
            Assertion(
                "decision", status, f"{assessment.decision}. {cause(assessment)} {assessment.advice or ''}".strip()
            )
        )
        for problem in report.problems:
            if problem.decision != "accept" and problem.kind != "gate":
                column = next((name for name in problem.names if name in report.dataset.columns), None)
                found.append(
                    Assertion(problem.kind, bad if problem in assessment.causes else "warned", problem.sentence, column)
                )
        found += [Assertion("not checked", "skipped", sentence) for sentence in assessment.not_checked]
    for gate in report.gates:
        if gate.name != DECISION_GATE:
            found.append(
                Assertion(f"gate {gate.name}", "skipped" if gate.status == "not_run" else gate.status, gate.detail)
            )
    return found
