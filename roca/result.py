"""The result of an audit, the same in memory and in the flow."""

from pydantic import Field

from roca.checks.calibrated.result import CalibratedResult
from roca.checks.paper.result import PaperResult
from roca.checks.unlabelled.result import SemiSupervisedResult
from roca.features.summary import DataSummary
from roca.settings import AuditSettings, Frozen, Verdict


class CheckResults(Frozen):
    """Each check's result, under the check's name. A new field needs a default, since stored reports lack it."""

    verdict: Verdict = Field(description="The verdict of the test that `settings.method` names.")
    calibrated: CalibratedResult
    paper: PaperResult
    semi_supervised: SemiSupervisedResult
    dataset: DataSummary
    warnings: list[str]


class AuditResult(CheckResults):
    """What `roca.audit` found. It is frozen, and `model_dump_json()` gives it as JSON.

    Attributes
    ----------
    verdict : str
        "causal", "anticausal", "inconclusive" or "no_signal".
    calibrated, paper
        Each test's own verdict, p-value and evidence.
    semi_supervised
        Whether unlabelled rows helped a learner.
    dataset
        The rows, classes and columns that were used, and what was left out.
    warnings : list of str
    settings : AuditSettings
    """

    settings: AuditSettings

    def __repr__(self) -> str:
        return (
            f"AuditResult(verdict={self.verdict!r}, calibrated.p_value={self.calibrated.p_value:.3g}, "
            f"paper.verdict={self.paper.verdict!r}, rows={self.dataset.rows}, warnings={self.warnings})"
        )

    __str__ = __repr__
