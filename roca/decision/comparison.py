"""What changed, together with the decision. It is what `roca.compare` gives, and a report's field `comparison`."""

from typing import Self

from roca.checks.change.result import ChangeResult
from roca.decision.result import Assessment

_VOID_READING = "The delivery is at fault, so this reading says nothing of the world."


class DecidedChange(ChangeResult, Assessment):
    summary: str

    @classmethod
    def of(cls, change: ChangeResult, assessment: Assessment) -> Self:
        """Its summary and its readings end with the advice, so it is made anew whenever the decision changes."""

        def with_advice(account: str) -> str:
            return f"{account} {assessment.advice}" if assessment.advice else account

        is_at_fault = assessment.is_at_fault
        account = " ".join(problem.sentence for problem in assessment.causes) if is_at_fault else change.account
        readings = [
            reading.model_copy(update={"advice": _VOID_READING if is_at_fault else with_advice(reading.account)})
            for reading in change.readings
        ]
        return cls(**dict(change) | dict(assessment) | {"summary": with_advice(account), "readings": readings})
