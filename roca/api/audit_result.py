"""The result of `roca.audit`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

import pandas as pd
import pyarrow as pa
from pydantic import PrivateAttr

from roca.api.flags import Flags
from roca.api.showable import Showable, Summary
from roca.checks.calibrated.result import CalibratedResult
from roca.checks.paper.result import PaperResult
from roca.checks.unlabelled.result import SemiSupervisedResult
from roca.decision.section import cause
from roca.findings.flags import FLAGS
from roca.registry import CheckResults
from roca.report.model import UNSTORED, Report, ReportedData, package_versions
from roca.report.pages import draw_figures, report_page
from roca.report.summary import summary_lines
from roca.settings import AuditSettings


@dataclass(frozen=True)
class ForThePage:
    """What an audit's page shows beyond its result. No JSON holds it, and `==` ignores it."""

    call: str = field(default="roca.audit(X, y)", compare=False)
    # All flags, and the first few of each other list of rows, by the list's name.
    rows: Mapping[str, pa.Table] = field(default_factory=dict, compare=False)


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
        "accept", "review" or "reject", and why, from the rules and from what the data shows alone.
    flags : DataFrame
        The cells that those problems concern.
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

    @property
    def flags(self) -> pd.DataFrame:
        """The flagged cells: their `row` from 0, `kind`, `column`, `value`, what was `expected`, and the `reason`."""
        return Flags(self._for_the_page.rows.get(FLAGS), self.dataset).as_frame()

    def __repr__(self) -> str:
        probability = "None" if self.anticausal_probability is None else f"{self.anticausal_probability:.2f}"
        return (
            f"AuditResult(verdict={self.verdict!r}, anticausal_probability={probability}, "
            f"calibrated.p_value={self.calibrated.p_value:.3g}, "
            f"paper.verdict={self.paper.verdict!r}, rows={self.dataset.rows}, warnings={self.warnings})"
        )

    def _summary(self) -> Summary:
        lines = summary_lines(self._as_report())
        if self.acceptance is None:
            return Summary("The audit has no decision.", lines)
        return Summary(f"Decision: {self.decision}. {cause(self.acceptance)}", lines, self.decision)

    def _page(self) -> str:
        report = self._as_report()
        return report_page(report, draw_figures(report), self._for_the_page.rows, {}, self._for_the_page.call)

    def _as_report(self) -> Report:
        data = ReportedData(**dict(self.dataset), name="", source="", delivery=None, shards=0)
        circumstances = {
            "version": UNSTORED,
            "location": "",
            "created_at": datetime.now(UTC),
            "dataset": data,
            "settings": self.settings.model_dump(),
            "seed": self.settings.seed,
            "gates": [],
            "entry": {},
            "packages": package_versions(embedded=False),
        }
        absent = dict.fromkeys(("embedding", "reference", "change", "comparison", "not_compared"))
        return Report.model_validate(dict(self) | circumstances | absent)
