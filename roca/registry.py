"""The checks of an audit, and the fields that hold their results."""

from typing import Any

from pydantic import ConfigDict, Field, computed_field

from roca.checks.agreement.check import AGREEMENT
from roca.checks.agreement.result import Agreement
from roca.checks.base import Check
from roca.checks.calibrated.check import CALIBRATED
from roca.checks.calibrated.result import CalibratedResult
from roca.checks.cells.check import CELLS
from roca.checks.change.check import CHANGE
from roca.checks.classes.check import CLASSES
from roca.checks.columns.check import COLUMNS
from roca.checks.copies.check import COPIES
from roca.checks.coverage.check import COVERAGE
from roca.checks.damage.check import DAMAGE
from roca.checks.direction.check import DIRECTION
from roca.checks.direction.result import DataSetDirection
from roca.checks.health.check import HEALTH
from roca.checks.health.result import Health
from roca.checks.labels.check import LABEL_ERRORS
from roca.checks.labels.result import LabelErrorSummary
from roca.checks.leaks.check import LEAKS
from roca.checks.paper.check import PAPER
from roca.checks.paper.result import PaperResult
from roca.checks.rows.check import ROWS
from roca.checks.rules.check import RULES
from roca.checks.unlabelled.check import UNLABELLED
from roca.checks.unlabelled.result import SemiSupervisedResult
from roca.checks.values.check import VALUES
from roca.checks.verdict.check import VERDICT
from roca.decision.check import DECISION
from roca.decision.result import Assessment
from roca.findings.problem import Decision, Problem
from roca.media.copies import Copies
from roca.settings import Frozen, Verdict
from roca.table.summary import DataSummary

# They run in this order, and so do their judges. Where two name the same column, the earlier one's problem stands.
CHECKS: tuple[Check[Any], ...] = (
    CALIBRATED,
    PAPER,
    UNLABELLED,
    VERDICT,
    RULES,
    CLASSES,
    COLUMNS,
    LEAKS,
    VALUES,
    DAMAGE,
    ROWS,
    COPIES,
    AGREEMENT,
    LABEL_ERRORS,
    CELLS,
    HEALTH,
    COVERAGE,
    CHANGE,
    DECISION,
    DIRECTION,
)


def _computed_fields_are_optional(schema: dict[str, Any]) -> None:
    """Pydantic requires every computed field, but stored reports lack these."""
    computed = ("decision", "problems", "anticausal_probability")
    schema["required"] = [name for name in schema["required"] if name not in computed]


class CheckResults(Frozen):
    """Each check's result, under the check's name. A new field needs a default, since stored reports lack it."""

    model_config = ConfigDict(json_schema_extra=_computed_fields_are_optional)

    acceptance: Assessment | None = Field(None, description="The decision, with all that it rests on.")
    verdict: Verdict = Field(description="The verdict of the test that `settings.method` names.")
    data_set_direction: DataSetDirection | None = Field(None, description="As declared, or pooled over deliveries.")
    calibrated: CalibratedResult | None
    paper: PaperResult | None
    semi_supervised: SemiSupervisedResult | None
    label_errors: LabelErrorSummary | None = Field(None, description="Null where the labels were not scored.")
    agreement: Agreement | None = Field(None, description="Null unless a column has the role `item`.")
    health: Health | None = Field(None, description="Columns, duplicates and leaks. Null like `label_errors`.")
    copies: Copies | None = Field(None, description="Near copies. Null unless the features are images or text.")
    dataset: DataSummary
    warnings: list[str]

    @computed_field(description="Null in a version that was stored without one.")  # type: ignore[prop-decorator]
    @property
    def decision(self) -> Decision | None:
        return self.acceptance.decision if self.acceptance else None

    @computed_field(description="As in `calibrated`. Null where there is no signal, or no test.")  # type: ignore[prop-decorator]
    @property
    def anticausal_probability(self) -> float | None:
        return self.calibrated.anticausal_probability if self.calibrated else None

    @computed_field(description="The gravest come first.")  # type: ignore[prop-decorator]
    @property
    def problems(self) -> list[Problem]:
        return self.acceptance.problems if self.acceptance else []
