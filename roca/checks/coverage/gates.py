"""Gates on how much was audited."""

from typing import TYPE_CHECKING

from pydantic import Field

from roca.findings.gate import GateResult
from roca.settings import Settings
from roca.table.summary import DAMAGED, DataSummary

if TYPE_CHECKING:
    from roca.checks.base import Background


class CoverageGates(Settings):
    min_rows: int | None = Field(None, ge=1, description="The fewest rows that may be audited.")
    max_left_out: float | None = Field(None, ge=0, le=1, description="The largest share of rows left out.")


def evaluate(gates: CoverageGates, data: DataSummary, background: "Background") -> list[GateResult]:
    results = []
    if gates.min_rows:
        detail = f"{data.rows:,} rows; at least {gates.min_rows:,} needed."
        results.append(GateResult.of("min_rows", data.rows >= gates.min_rows, detail))
    if gates.max_left_out is not None:
        results.append(_max_left_out(gates.max_left_out, data, background))
    return results


def _max_left_out(limit: float, data: DataSummary, background: "Background") -> GateResult:
    # Where the direction was not tested, the rows without a label were read too, but they still count as left out.
    used = sum(data.classes.values()) if background.not_tested else data.rows
    share = (data.rows_delivered - used) / data.rows_delivered
    detail = f"{share:.1%} of the rows were left out; at most {limit:.1%} may be."
    damaged = sum(reason == DAMAGED for reason in data.left_out.files.values())
    if damaged:
        detail += f" So were {damaged:,} damaged shards, whose rows cannot be counted."
    return GateResult.of("max_left_out", share <= limit and not damaged, detail)
