"""Compare deliveries that have no stored verdict, as `roca.compare` and `roca compare` do."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import PrivateAttr

from roca import registry
from roca.api.flags import Flags
from roca.api.showable import Showable, Summary
from roca.checks.base import Line
from roca.checks.calibrated.check import find_probability
from roca.checks.change.check import CHANGE
from roca.checks.subject import Subject
from roca.checks.verdict.section import BOTH_STORIES, STORIES
from roca.decision.check import DECISION
from roca.decision.comparison import DecidedChange
from roca.decision.section import cause, details
from roca.errors import InputError
from roca.findings.certainty import decided_direction, pooled
from roca.findings.flags import FLAGS
from roca.pipeline import refuse_mistakes, run_checks
from roca.report.templating import render
from roca.runtime.executor import Executor
from roca.settings import AuditSettings, Direction
from roca.shift.correction import correct_probabilities
from roca.table.dataset import Dataset

# So many of the latest earlier deliveries are audited for the direction. More would hardly steady their mean.
DELIVERIES_FOR_DIRECTION = 3


class Comparison(Showable, DecidedChange):
    """What `roca.compare` found. It is frozen, and `model_dump_json()` gives it as JSON.

    `print` and a notebook show a summary, and `save(path)` writes a page.
    """

    _flags: Flags = PrivateAttr(default_factory=Flags)

    @property
    def flags(self) -> pd.DataFrame:
        """The flagged cells: their `row` from 0, `kind`, `column`, `value`, what was `expected`, and the `reason`."""
        return self._flags.as_frame()

    def correct(
        self, probabilities: ArrayLike | pd.DataFrame, classes: Sequence[object] | None = None
    ) -> np.ndarray | pd.DataFrame:
        """Correct a model's predicted probabilities from the reference's class shares to the new ones.

        Where the label is a number, give its predicted numbers, which are corrected to the labels' new distribution.

        Parameters
        ----------
        probabilities : array-like or DataFrame of shape (rows, classes)
            What a model trained on the reference predicts.
        classes : sequence, optional
            The class of each column, such as a scikit-learn model's `classes_`. A DataFrame's own column names
            serve if this is left out.

        Returns
        -------
        ndarray or DataFrame of shape (rows, classes)
            The corrected probabilities. A DataFrame gives a DataFrame with the same index and columns.

        Raises
        ------
        InputError
            Unless the data can be read as anticausal with an unchanged mechanism, where alone the correction is
            valid. Also wherever `correct_probabilities` raises it.

        Examples
        --------
        >>> import roca
        >>> x, y = roca.simulate.anticausal(1200, seed=0)
        >>> data = x.assign(label=y)
        >>> reference = data[:600]
        >>> new = data[600:].query("label == 0 or index % 4 == 0")
        >>> comparison = roca.compare(reference, new, label="label", direction="anticausal")
        >>> comparison.change
        'cause'
        >>> comparison.correct([[0.5, 0.5]], classes=[0, 1]).round(1)
        array([[0.8, 0.2]])
        """
        error = self.score.error if self.score else None
        if error and np.shape(probabilities)[1:] in ((), (1,)):
            if not error.correction:
                raise InputError(f"Correcting for the labels' distribution is not valid here. {self.summary}")
            predicted = np.asarray(probabilities, float)
            before, after = np.array(error.correction).T
            return predicted + np.interp(predicted, before, after - before)
        if not self.permits_correction:
            raise InputError(f"Correcting for class shares is not valid here. {self.summary}")
        return correct_probabilities(probabilities, self.reference_shares, self.class_shares, classes)

    def _summary(self) -> Summary:
        if self.decision is None:
            return Summary(self.summary, [])
        lines = details(self)
        if self.decision != "reject":
            has_advice = any(line.title == "Advice" for line in lines)
            lines.append(Line("Change", self.account if has_advice else self.summary))
        lines.append(Line("Direction", self.direction or "undecided"))
        return Summary(f"Decision: {self.decision}. {cause(self)}", lines, self.decision)

    def _page(self) -> str:
        story = STORIES.get(self.direction or "", BOTH_STORIES)
        return render("comparison.html", comparison=self, story=story, flags=self._flags.table)


def run_comparison(executor: Executor, subject: Subject, tested: Sequence[Dataset]) -> Comparison:
    """Where no direction is declared, the `tested` earlier deliveries are audited for one."""
    checks = [check for check in registry.CHECKS if check.judge or check.examine or check is DECISION]
    earlier = subject.earlier
    if earlier.declared is None:
        refuse_mistakes(subject, checks)
        executor.say("Auditing the reference for its direction")
        earlier = replace(earlier, declared=_pooled_direction(executor, tested, subject.settings))
    executor.say("Comparing")
    findings = run_checks(executor, replace(subject, earlier=earlier, labels_are_due=False), checks)
    change = findings.result_of(CHANGE)
    assessment = findings.result_of(DECISION)
    assert change, "a comparison has a reference"
    assert assessment, "the decision has run"
    comparison = Comparison.of(change, assessment)
    comparison._flags = Flags(findings.rows.get(FLAGS), subject.dataset.summary)
    return comparison


def _pooled_direction(executor: Executor, datasets: Sequence[Dataset], settings: AuditSettings) -> Direction | None:
    opinions = []
    for dataset in datasets:
        if opinion := find_probability(executor, Subject(dataset, settings)).opinion:
            opinions.append(opinion)
    return decided_direction(pooled(opinions)) if opinions else None
