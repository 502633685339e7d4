"""What came of auditing one data set."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from data_catalog.storage_errors import StorageUnavailable
from roca.checks.gate import GateResult, failed
from roca.errors import InputError
from roca.gates import AGE_GATE
from roca.report.model import Report
from roca.report.summary import lead


@dataclass
class Outcome:
    name: str
    published: list[Report] = field(default_factory=list)
    # The newest delivery's report, with its gates evaluated again, where this run did not publish it.
    standing: Report | None = None
    failed_gates: list[GateResult] = field(default_factory=list)
    error: Exception | None = None
    # Every report whose gates count in this run.
    judged: list[Report] = field(default_factory=list)
    # Why each delivery that could not be read could not.
    unreadable: list[str] = field(default_factory=list)
    # That of an entry's newest delivery, which after a backfill is not the latest.
    newest_version: int | None = None

    @property
    def report(self) -> Report | None:
        return self.published[-1] if self.published else self.standing

    @property
    def failure(self) -> str | None:
        """Why something could not be audited."""
        if self.error is None:
            return None
        if isinstance(self.error, InputError | StorageUnavailable):
            return str(self.error)
        return f"Internal failure: {type(self.error).__name__}: {self.error}"

    @property
    def refusal(self) -> str:
        """Each delivery that failed a gate, with its decision and cause, and which gates failed. Empty if none did."""
        sentences = []
        for report in self.judged:
            own = [gate for gate in failed(report.gates) if gate.name != AGE_GATE]
            if own:
                sentences += [lead(report), *map(_sentence, own)]
        sentences += [_sentence(gate) for gate in self.failed_gates if gate.name == AGE_GATE]
        return " ".join(sentences)

    @property
    def problem(self) -> str | None:
        sentences = [sentence for sentence in (self.failure, self.refusal) if sentence]
        return " ".join(sentences) if sentences else None


def _sentence(gate: GateResult) -> str:
    return f"The gate {gate.name} failed. {gate.detail}"


class AuditFailed(Exception):
    """Fails the flow run, and carries what was published all the same."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        super().__init__(" ".join(f"{outcome.name}: {outcome.problem}" for outcome in outcomes if outcome.problem))
        self.outcomes = list(outcomes)
