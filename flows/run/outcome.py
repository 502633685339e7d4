"""What came of auditing one data set."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from data_catalog.secrets.hiding import showable, showable_error
from roca.errors import InputError, Unavailable, quote_names
from roca.findings.gate import AGE_GATE, DECISION_GATE, GateResult, failed
from roca.report.model import Report
from roca.report.summary import lead

_FAILURES_TOLD = 20
_FAILURES_NAMED = 100


@dataclass(frozen=True)
class Failure:
    error: Exception
    # None where it is the whole source's, or the whole run's.
    delivery: str | None = None

    @property
    def is_internal(self) -> bool:
        """Whether nothing has put it into words for a user."""
        return not isinstance(self.error, InputError | Unavailable)

    def sentence(self, with_details: bool = True) -> str:
        kind = type(self.error).__name__
        if not self.is_internal:
            text = str(self.error)
        elif with_details:
            text = f"Internal failure: {kind}: {self.error}"
        else:
            text = f"The audit itself failed with {kind}. Its log has the details."
        return showable(f"{self.delivery}: {text}" if self.delivery else text)


@dataclass
class Outcome:
    name: str
    published: list[Report] = field(default_factory=list)
    # The newest delivery's report, with its gates evaluated again, where this run did not publish it.
    standing: Report | None = None
    failed_gates: list[GateResult] = field(default_factory=list)
    # Each partition or set of files that was turned down, and that nobody has replaced, removed or accepted.
    unresolved: list[Report] = field(default_factory=list)
    # Every report whose gates count in this run.
    judged: list[Report] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    # That of an entry's newest delivery, which after a backfill is not the latest.
    newest_version: int | None = None
    # The damaged files of the store that the last run did not meet.
    new_damage: list[str] = field(default_factory=list)
    # Whether it did nothing, since another run is at work on the data set.
    stepped_aside: bool = False

    @classmethod
    def of_failure(cls, name: str, error: Exception) -> Self:
        outcome = cls(name)
        outcome.add_failure(error)
        return outcome

    def add_failure(self, error: Exception, delivery: str | None = None) -> None:
        # A traceback would keep its delivery's rows in memory.
        traceback.clear_frames(error.__traceback__)
        self.failures.append(Failure(showable_error(error), delivery))

    @property
    def gravest_error(self) -> Exception | None:
        """The first error that is not the input's, or else the first."""
        errors = [failure.error for failure in self.failures]
        return min(errors, key=lambda error: isinstance(error, InputError), default=None)

    @property
    def deciding_report(self) -> Report | None:
        """The last report that fails the run or, if none does, the newest delivery's."""
        failing = [report for report in self.judged if _own_failed_gates(report)]
        return failing[-1] if failing else self.report

    @property
    def report(self) -> Report | None:
        return self.published[-1] if self.published else self.standing

    @property
    def failure(self) -> str | None:
        """Why something could not be audited. Of many failures the newest are told, as earlier runs told the rest."""
        sentences = [failure.sentence() for failure in self.failures[-_FAILURES_TOLD:]]
        if len(self.failures) > _FAILURES_TOLD:
            older = [failure.delivery or "" for failure in self.failures[:-_FAILURES_TOLD]]
            sentences.append(showable(f"These failed too: {quote_names(older, _FAILURES_NAMED)}."))
        return " ".join(sentences) or None

    @property
    def refusal(self) -> str:
        return " ".join(self.refusals)

    @property
    def refusals(self) -> list[str]:
        """Each delivery that failed a gate, with its decision and cause, and then each gate that failed."""
        sentences = []
        for report in self.judged:
            if own := _own_failed_gates(report):
                cause = lead(report)
                sentences.append(cause)
                sentences += [
                    _sentence(gate) for gate in own if gate.name != DECISION_GATE and gate.detail not in cause
                ]
                if report not in self.published:
                    name = f"{report.dataset.name} {report.version}"
                    sentences.append(f"It stands until it is replaced or removed, or until `roca accept {name}`.")
        sentences += [_sentence(gate) for gate in self.failed_gates if gate.name == AGE_GATE]
        return sentences

    @property
    def problem(self) -> str | None:
        sentences = [sentence for sentence in (self.failure, self.refusal) if sentence]
        return showable(" ".join(sentences)) if sentences else None


def _own_failed_gates(report: Report) -> list[GateResult]:
    return [gate for gate in failed(report.gates) if gate.name != AGE_GATE]


def _sentence(gate: GateResult) -> str:
    return f"The gate {gate.name} failed. {gate.detail}"


class AuditFailed(Exception):
    """Fails the flow run, and carries what was published all the same."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        super().__init__(" ".join(f"{outcome.name}: {outcome.problem}" for outcome in outcomes if outcome.problem))
        self.outcomes = list(outcomes)
