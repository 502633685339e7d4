"""All the gates that an entry can set. Importable without NumPy, as `roca --help` needs."""

from datetime import datetime, timedelta

from pydantic import Field

from roca.checks.change.gates import ComparisonGates
from roca.checks.coverage.gates import CoverageGates
from roca.checks.labels.gates import LabelErrorGates
from roca.checks.verdict.gates import VerdictGates
from roca.decision.gates import AcceptanceGates
from roca.findings.gate import AGE_GATE, GateResult


class Gates(VerdictGates, CoverageGates, ComparisonGates, AcceptanceGates, LabelErrorGates):
    """Each check's gates, and the one on age, which belongs to no delivery: it fails when none arrives."""

    max_age_hours: float | None = Field(None, gt=0, description="The longest time without a new delivery.")


def check_age(gates: Gates, delivered: datetime | None, now: datetime) -> list[GateResult]:
    if gates.max_age_hours is None:
        return []
    if delivered is None:
        return [GateResult(name=AGE_GATE, status="failed", detail="No complete delivery has arrived.")]
    hours = (now - delivered) / timedelta(hours=1)
    detail = f"The last delivery is {hours:.1f} hours old; it may be {gates.max_age_hours:g}."
    return [GateResult.of(AGE_GATE, hours <= gates.max_age_hours, detail)]
