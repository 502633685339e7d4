"""Run the detectors, and keep for each cause the one problem that explains it."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Concatenate, ParamSpec, get_args

from roca.acceptance.detectors import categories, columns, gaps, leaks, rows, unchecked, units, wrong_labels
from roca.acceptance.detectors.labellers import bad_labellers
from roca.acceptance.detectors.resent import resent
from roca.acceptance.detectors.swapped_classes import swapped_classes
from roca.acceptance.detectors.swapped_columns import swapped_columns
from roca.acceptance.evidence import Evidence, NotChecked
from roca.decision import Kind, Problem, gravity

P = ParamSpec("P")

# With less in the columns, more rows are alike, and more labels look wrong.
_LOSES_INFORMATION: tuple[Kind, ...] = ("missing_column", "changed_type", "missing_values", "stuck_values", "leak")
# These can turn a model's classes round.
_MISLEADS_MODEL: tuple[Kind, ...] = ("swapped_columns", "leak")
_NEVER_USUAL: tuple[Kind, ...] = (
    "missing_values",
    "stuck_values",
    "swapped_columns",
    "swapped_classes",
    "leak",
    "unpredictable_labels",
)


class FaultSearch:
    """Holds the problems that were found, and the checks that could not run."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._skipped: dict[str, list[str]] = defaultdict(list)
        self.problems: list[Problem] = []

    def run(self) -> None:
        swapped = self._attempt("swapped classes", swapped_classes)
        # Swapped columns can turn a model partly round, so classes that are only suspect still count as sound.
        self._check_columns(labels_are_sound=all(problem.decision != "reject" for problem in swapped))
        if self._rejects_for(_MISLEADS_MODEL):
            swapped = []
        self.problems += swapped
        self._check_rows()
        self._check_labels(labels_are_sound=not swapped)
        self.problems += unchecked.no_baseline(self._evidence)

    def skip(self, subject: str, reason: str) -> None:
        self._skipped[reason].append(subject)

    @property
    def not_checked(self) -> list[str]:
        """One sentence for each reason."""
        return [f"Not checked, because {reason}: {', '.join(subjects)}." for reason, subjects in self._skipped.items()]

    def _check_columns(self, labels_are_sound: bool) -> None:
        """The order matters: a column is named by the first detector to find it at fault, since others see the same."""
        self._name_columns(self._attempt("missing columns", columns.missing_columns))
        self._name_columns(self._attempt("changed types", columns.changed_types))
        self._name_columns(self._attempt("swapped columns", swapped_columns, labels_are_sound))
        self._name_columns(self._attempt("leaks", leaks.leaks))
        self._name_columns(self._attempt("empty cells", gaps.missing_values))
        strangers = self._attempt("new categories", categories.new_categories)
        self._name_columns([problem for problem in strangers if problem.decision == "reject"])
        self._name_columns(self._attempt("default values", gaps.stuck_values))
        faulty = {name for problem in self.problems for name in problem.names if problem.decision == "reject"}
        self._name_columns(self._attempt("other units", units.rescaled_columns, faulty, labels_are_sound))
        self._name_columns(strangers)
        self._name_columns(self._attempt("new columns", columns.new_columns))

    def _name_columns(self, found: list[Problem]) -> None:
        """Keep those of the problems that say something graver of some column than has been said."""
        said = {name: gravity(problem.decision) for problem in self.problems for name in problem.names}
        for problem in found:
            if any(said.get(name, -1) < gravity(problem.decision) for name in problem.names):
                self.problems.append(problem)

    def _check_rows(self) -> None:
        self.problems += self._attempt("the number of rows", rows.row_count)
        self.problems += self._attempt("rows sent before", resent)
        self.problems += self._attempt("duplicates", rows.duplicates, self._rejects_for(_LOSES_INFORMATION))

    def _check_labels(self, labels_are_sound: bool) -> None:
        self.problems += self._attempt("missing labels", gaps.missing_labels)
        self.problems += self._attempt("new classes", categories.new_classes)
        labellers = self._attempt("labellers", bad_labellers)
        self.problems += labellers
        if not labels_are_sound or self._rejects_for(_LOSES_INFORMATION):
            self.skip("a rise in wrong labels", "the other faults would mislead the check")
            return
        self.problems += wrong_labels.many_from_the_start(self._evidence)
        suspects = [name for problem in labellers for name in problem.names]
        self.problems += self._attempt("a rise in wrong labels", wrong_labels.label_errors, suspects)

    def _rejects_for(self, kinds: Collection[Kind]) -> bool:
        return any(problem.kind in kinds and problem.decision == "reject" for problem in self.problems)

    def _attempt(
        self,
        subject: str,
        detector: Callable[Concatenate[Evidence, P], list[Problem]],
        *arguments: P.args,
        **keywords: P.kwargs,
    ) -> list[Problem]:
        try:
            return detector(self._evidence, *arguments, **keywords)
        except NotChecked as reason:
            self.skip(subject, str(reason))
            return []


def recurring_faults(evidence: Evidence, found: list[Problem]) -> list[Problem]:
    """The faults that pass for usual only because the baseline holds a delivery that was suspected of the same."""
    baseline = evidence.baseline
    suspicions = [problem for batch in baseline.batches for problem in baseline.suspicions.get(batch.name, ())]
    wanted = {_subject(problem) for problem in suspicions} - {_subject(problem) for problem in found}
    unsuspected = baseline.without_suspects()
    if not wanted or not unsuspected.batches:
        return []
    search = FaultSearch(replace(evidence, baseline=unsuspected))
    search.run()
    recurring = [problem for problem in search.problems if _subject(problem) in wanted]
    return [problem.model_copy(update={"decision": "review"}) for problem in recurring]


def lasting_suspicions(problems: list[Problem]) -> list[Problem]:
    """Those of a delivery's problems that must not become usual until someone accepts them."""
    return [problem for problem in problems if problem.kind in _NEVER_USUAL and problem.decision != "accept"]


def _subject(problem: Problem) -> tuple[Kind, frozenset[str]]:
    return problem.kind, frozenset(problem.names)


def gravest_first(problems: list[Problem]) -> list[Problem]:
    kinds = get_args(Kind)
    return sorted(problems, key=lambda problem: (-gravity(problem.decision), kinds.index(problem.kind)))
