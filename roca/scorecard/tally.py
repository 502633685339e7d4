"""Count verdicts as right, wrong and undecided. The three are always kept apart."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from roca.scorecard.cases import DIRECTIONS, Case
from roca.scorecard.scoring import Score

Scored = Sequence[tuple[Case, Score]]
# The number of cases with each outcome, in the order of OUTCOMES.
OutcomeCounts = dict[str, int]

OUTCOMES = ("right", "wrong", "undecided")
TEST_TITLES = {"paper": "Paper's test", "calibrated": "Calibrated test"}


def outcome(case: Case, verdict: str) -> str:
    """Judge a verdict against the case's true direction."""
    if verdict == case.truth:
        return "right"
    if verdict in DIRECTIONS:
        return "wrong"
    return "undecided"


def tally(scored: Scored, method: str) -> OutcomeCounts:
    """Count the outcomes of one test or baseline."""
    counted = Counter(outcome(case, score.verdicts[method]) for case, score in scored)
    return {name: counted[name] for name in OUTCOMES}


def by_group(scored: Scored) -> dict[str, Scored]:
    """Sort the cases into their groups, keeping their order."""
    groups = defaultdict(list)
    for case, score in scored:
        groups[case.group].append((case, score))
    return dict(groups)
