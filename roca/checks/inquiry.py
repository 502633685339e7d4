"""What a check is given when it holds a delivery against its baseline."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Concatenate, ParamSpec

import numpy as np

from roca.findings.flags import Flagged
from roca.findings.picture import Picture
from roca.findings.problem import Problem
from roca.study.study import NotChecked, Study

P = ParamSpec("P")
# This keeps the page small.
_COLUMNS_PICTURED = 4


class Inquiry:
    """It lives on one worker, and passes through the checks in their order."""

    def __init__(self, study: Study, results: Mapping[str, Any]) -> None:
        self.study = study
        # What the checks have measured, by their names. A comparison has measured only the cells and the rules.
        self.results = results
        # Those that the earlier checks found. One fault can mislead the search for another.
        self.problems: list[Problem] = []
        # What was looked for.
        self.checked: list[str] = []
        # The cells that a judge has flagged.
        self.flags: list[Flagged] = []
        self._skipped: dict[str, list[str]] = defaultdict(list)

    def attempt(
        self,
        subject: str,
        detector: Callable[Concatenate[Study, P], list[Problem]],
        *arguments: P.args,
        **keywords: P.kwargs,
    ) -> list[Problem]:
        """Run a detector. If it lacks what it needs, the report says that `subject` was not checked."""
        try:
            problems = detector(self.study, *arguments, **keywords)
        except NotChecked as reason:
            self.skip(subject, str(reason))
            return []
        self.checked.append(subject)
        return problems

    @property
    def unflagged(self) -> np.ndarray:
        """A mask of the stacked rows, without those that were flagged for a problem that has been found so far."""
        stack = self.study.stack
        is_sound = np.ones(len(stack.y), bool)
        for extent, places in self.study.flagged:
            if any(map(extent.bears_on, self.problems)):
                is_sound[stack.is_new] &= ~np.isin(self.study.places, places)
        return is_sound

    def skip(self, subject: str, reason: str) -> None:
        self._skipped[reason].append(subject)

    @property
    def not_checked(self) -> list[str]:
        """One sentence for each reason."""
        return [f"Not checked, because {reason}: {', '.join(subjects)}." for reason, subjects in self._skipped.items()]


# It gives a problem's pictures, with None where there is nothing to show.
Draw = Callable[[Inquiry, Problem], Iterable[Picture | None]]


def pictured_columns(problem: Problem) -> list[str]:
    return problem.names[:_COLUMNS_PICTURED]


def of_each_column(draw: Callable[[Study, str], Picture | None]) -> Draw:
    return lambda inquiry, problem: [draw(inquiry.study, name) for name in pictured_columns(problem)]
