"""The gate on the rate of wrong labels."""

from typing import TYPE_CHECKING

from pydantic import Field

from roca.checks.labels.result import LabelErrorSummary
from roca.errors import quote_names
from roca.findings.gate import GateResult
from roca.settings import Settings

if TYPE_CHECKING:
    from roca.checks.base import Background

_NAME = "max_label_errors"


class LabelErrorGates(Settings):
    max_label_errors: float | None = Field(
        None, ge=0, le=1, description="Exit with 3 if the estimated share of wrong labels is above this, such as 0.05."
    )


def evaluate(gates: LabelErrorGates, errors: LabelErrorSummary | None, background: "Background") -> list[GateResult]:
    limit = gates.max_label_errors
    if limit is None:
        return []
    if errors is None:
        return [GateResult(name=_NAME, status="not_run", detail="This version's labels were not scored.")]
    if errors.rate is None:
        return [GateResult(name=_NAME, status="not_run", detail="The share of wrong labels cannot be estimated here.")]
    if errors.leaks_seen and errors.rate <= limit:
        detail = f"The possible leak in {quote_names(errors.leaks_seen)} would hide wrong labels."
        return [GateResult(name=_NAME, status="not_run", detail=detail)]
    detail = f"An estimated {errors.rate:.1%} of the labels are wrong; at most {limit:.1%} may be."
    return [GateResult.of(_NAME, errors.rate <= limit, detail)]
