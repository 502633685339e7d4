"""The result of an audit, the same in memory and in the flow."""

from pydantic import Field

from roca.checks.calibrated.result import CalibratedResult
from roca.checks.paper.result import PaperResult
from roca.checks.unlabelled.result import SemiSupervisedResult
from roca.features.summary import DataSummary
from roca.settings import AuditSettings, Frozen, Verdict


class AuditResult(Frozen):
    verdict: Verdict = Field(description="The verdict of the test that `settings.method` names.")
    calibrated: CalibratedResult
    paper: PaperResult
    semi_supervised: SemiSupervisedResult
    dataset: DataSummary
    warnings: list[str]
    settings: AuditSettings

    def __repr__(self) -> str:
        return (
            f"AuditResult(verdict={self.verdict!r}, calibrated.p_value={self.calibrated.p_value:.3g}, "
            f"paper.verdict={self.paper.verdict!r}, rows={self.dataset.rows}, warnings={self.warnings})"
        )

    __str__ = __repr__


def combine(
    calibrated: CalibratedResult,
    paper: PaperResult,
    semi_supervised: SemiSupervisedResult,
    dataset: DataSummary,
    warnings: list[str],
    settings: AuditSettings,
) -> AuditResult:
    return AuditResult(
        verdict=calibrated.verdict if settings.method == "calibrated" else paper.verdict,
        calibrated=calibrated,
        paper=paper,
        semi_supervised=semi_supervised,
        dataset=dataset,
        warnings=warnings,
        settings=settings,
    )
