"""What came of auditing one data set."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from data_catalog.locations import StorageUnavailable
from roca.checks.gate import GateResult
from roca.errors import InputError
from roca.report.model import Report


@dataclass
class Outcome:
    name: str
    published: list[Report] = field(default_factory=list)
    # The newest delivery's report, with its gates evaluated again, where this run did not publish it.
    standing: Report | None = None
    failed_gates: list[GateResult] = field(default_factory=list)
    error: Exception | None = None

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
        """Which gates failed, each reason once. Empty if none did."""
        sentences = [f"The gate {gate.name} failed. {gate.detail}" for gate in self.failed_gates]
        return " ".join(dict.fromkeys(sentences))

    @property
    def problem(self) -> str | None:
        sentences = [sentence for sentence in (self.failure, self.refusal) if sentence]
        return " ".join(sentences) if sentences else None


class AuditFailed(Exception):
    """Fails the flow run, and carries what was published all the same."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        super().__init__(" ".join(f"{outcome.name}: {outcome.problem}" for outcome in outcomes if outcome.problem))
        self.outcomes = list(outcomes)
