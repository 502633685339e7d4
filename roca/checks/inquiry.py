"""What a check is given when it holds a delivery against its baseline."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Concatenate, ParamSpec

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
        # What the checks have measured, by their names. A comparison of two sources has measured nothing.
        self.results = results
        # Those that the earlier checks found. One fault can mislead the search for another.
        self.problems: list[Problem] = []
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
            return detector(self.study, *arguments, **keywords)
        except NotChecked as reason:
            self.skip(subject, str(reason))
            return []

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
