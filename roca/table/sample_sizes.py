"""How many rows each of a data set's samples takes."""

from roca.table.labels import RARE_SHARE, Classes
from roca.table.profile import Profile

# With many classes, the sample grows until it has this many rows for each, on average.
SAMPLE_ROWS_PER_CLASS = 10
# Learners gain from more rows than the tests need, as far as so many cells allow.
_TRAINING_ROWS = 10_000
_TRAINING_CELLS = 8_000_000
# The calibrated test wants so many rows outside the largest class, within these bounds.
_MINORITY_ROWS = 60
_MOST_TEST_ROWS = 200_000
_MOST_TEST_CELLS = 16_000_000


def _cells_per_row(profile: Profile) -> int:
    return sum(max(column.lengths, default=1) for column in profile.columns.values())


def size_for_training(profile: Profile) -> int:
    return min(_TRAINING_ROWS, _TRAINING_CELLS // _cells_per_row(profile))


def size_for_a_rare_class(profile: Profile, classes: Classes) -> int:
    """Keeping all rows of the rare class would be cheaper, but choosing rows by their label leaves a false trace."""
    minority_share = 1 - max(classes.counts.values()) / classes.rows
    if minority_share > RARE_SHARE:
        return 0
    wanted = round(_MINORITY_ROWS / minority_share)
    return min(wanted, _MOST_TEST_ROWS, _MOST_TEST_CELLS // _cells_per_row(profile))
