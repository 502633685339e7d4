"""One cause often shows in several checks. These rules keep, for each cause, the one problem that explains it."""

from collections.abc import Iterable

from roca.findings.problem import OF_COLUMNS, OF_ITEMS, Kind, Problem, gravest, gravity, is_at_fault, rejects_for
from roca.text import counted

# A fault of these kinds must not become usual by being repeated.
_NEVER_USUAL: tuple[Kind, ...] = (
    "missing_values",
    "stuck_values",
    "implausible_values",
    *OF_ITEMS,
    "rescaled",
    "missing_category",
    "missing_range",
    "missing_class",
    "swapped_columns",
    "swapped_classes",
    "leak",
    "label_errors",
    "unpredictable_labels",
)


def with_precedence(problems: Iterable[Problem]) -> list[Problem]:
    """The problems come in the order in which the checks found them."""
    kept = _one_for_resent_items(_first_for_each_column(problems))
    explained: set[Kind] = set()
    # Swapped columns and leaks can turn a model's classes round.
    if rejects_for(kept, "swapped_columns", "leak"):
        explained.add("swapped_classes")
    if is_at_fault(kept):
        explained.add("unpredictable_labels")
    return [problem for problem in kept if problem.kind not in explained]


def _first_for_each_column(problems: Iterable[Problem]) -> list[Problem]:
    """A column is named again only by a graver problem. Any other problem with it comes before its being new."""
    kept = []
    said: dict[str, int] = {}
    for problem in sorted(problems, key=lambda problem: problem.kind == "new_column"):
        # Each kind of damage to items has rows of its own.
        if problem.kind in OF_COLUMNS and problem.kind not in OF_ITEMS:
            news = [name for name in problem.names if said.get(name, -1) < gravity(problem.decision)]
            if not news:
                continue
            said |= dict.fromkeys(news, gravity(problem.decision))
        kept.append(problem)
    return kept


def _one_for_resent_items(problems: list[Problem]) -> list[Problem]:
    """The search for near copies lists the very same rows too, but cannot tell whether their labels have changed."""
    resent = [problem for problem in problems if problem.kind == "resent"]
    # Only that search names a column and counts its rows. The one for the very same rows names none.
    near = next((problem for problem in resent if problem.names and problem.rows), None)
    same = next((problem for problem in resent if not problem.names), None)
    if near is None or same is None:
        return problems
    sentence = f"{same.sentence} With near copies, they are {counted(near.rows or 0, 'row')}."
    both = near.model_copy(update={"sentence": sentence, "decision": gravest([same.decision, near.decision])})
    return [both if problem is near else problem for problem in problems if problem is not same]


def lasting_suspicions(problems: list[Problem]) -> list[Problem]:
    """Those of a delivery's problems that must not become usual until someone accepts them."""
    return [problem for problem in problems if problem.kind in _NEVER_USUAL and problem.decision != "accept"]


def settled_by_recheck(problem: Problem) -> Problem:
    """Once people have found the labels within the limit, a model's doubt about them all is only a note."""
    is_doubt = problem.kind == "unpredictable_labels" or (problem.kind == "label_errors" and problem.rows is None)
    if not is_doubt or problem.decision == "accept":
        return problem
    sentence = f"{problem.sentence} A re-check found the labels within the limit."
    return problem.model_copy(update={"decision": "accept", "sentence": sentence})
