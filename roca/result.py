"""The result of an audit, the same in memory and in the flow."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from pydantic import ConfigDict, Field, PrivateAttr, computed_field

from roca.checks.calibrated.result import CalibratedResult
from roca.checks.direction.result import DataSetDirection
from roca.checks.paper.result import PaperResult
from roca.checks.unlabelled.result import SemiSupervisedResult
from roca.decision import Assessment, Decision, Problem
from roca.health.result import Health
from roca.label_errors.result import LabelErrorSummary
from roca.settings import AuditSettings, Frozen, Verdict
from roca.showable import Showable
from roca.table.summary import DataSummary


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
    health: Health | None = Field(None, description="Columns, duplicates and leaks. Null like `label_errors`.")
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


@dataclass(frozen=True)
class ForThePage:
    """What an audit's page shows beyond its result. No JSON holds it, and `==` ignores it."""

    call: str = field(default="roca.audit(X, y)", compare=False)
    # The first few of each list of rows, by the check's name and then the list's.
    rows: Mapping[str, Mapping[str, pa.Table]] = field(default_factory=dict, compare=False)


class AuditResult(Showable, CheckResults):
    """What `roca.audit` found. It is frozen, and `model_dump_json()` gives it as JSON.

    `print` and a notebook show a summary, and `save(path)` writes the report's page.

    Attributes
    ----------
    anticausal_probability : float or None
        From 0 to 1. It is None where the features do not predict the label.
    verdict : str
        "causal" or "anticausal" if that is at least 75% probable, and otherwise "inconclusive" or "no_signal".
    decision, problems
        "accept" or "review", and why, from what the data shows alone. `roca.compare` also knows what is usual.
    calibrated, paper
        Each test's own verdict, p-value and evidence.
    semi_supervised
        Whether unlabelled rows helped a learner.
    label_errors
        The rate of wrong labels, the mistaken classes and the labellers. `roca.find_label_errors` gives each row's.
    health
        Each column, a quick model's score, duplicates and leaks.
    dataset
        The rows, classes and columns that were used, and what was left out.
    warnings : list of str
    settings : AuditSettings
    """

    calibrated: CalibratedResult
    paper: PaperResult
    semi_supervised: SemiSupervisedResult
    settings: AuditSettings
    _for_the_page: ForThePage = PrivateAttr(default_factory=ForThePage)

    def __repr__(self) -> str:
        probability = "None" if self.anticausal_probability is None else f"{self.anticausal_probability:.2f}"
        return (
            f"AuditResult(verdict={self.verdict!r}, anticausal_probability={probability}, "
            f"calibrated.p_value={self.calibrated.p_value:.3g}, "
            f"paper.verdict={self.paper.verdict!r}, rows={self.dataset.rows}, warnings={self.warnings})"
        )
