"""Where the model's word cannot be taken, because the sample could not have shown a trace."""

from dataclasses import dataclass

from roca.findings.certainty import EVEN, from_log_odds
from roca.table.labels import RARE_SHARE

# The deviations by which some learner must beat chance.
MIN_LEARNABILITY = 3.0
MIN_MINORITY_ROWS = 20
MOST_CLASSES_FOR_CAUSAL = 50
_MIN_ROWS_PER_COLUMN_FOR_CAUSAL = 2
# The model was fitted on wider data. On simulations with two columns, this share of its log odds holds.
_TRUST_IN_TWO_COLUMNS = 0.4
# Keeps the probability from rounding to 0 or 1.
_MOST_LOG_ODDS = 7.0


@dataclass(frozen=True)
class Reach:
    """How much the sample gives the test to work with."""

    rows: int
    classes: int
    encoded_columns: int
    # Those outside the largest class.
    minority_rows: int
    # By how many deviations the best learner beats chance.
    learnability: float

    def why_undecided(self, log_odds: float) -> str | None:
        """The reason to set these log odds aside, if there is one."""
        if self.minority_rows < MIN_MINORITY_ROWS:
            return f"Only {self.minority_rows} of the tested rows lie outside the largest class, too few to tell."
        if self.encoded_columns == 1:
            return "With a single column, the test cannot tell a rule from a trace."
        if log_odds > 0:
            return None
        if self.minority_rows <= RARE_SHARE * self.rows:
            return "The labels leave no clear trace, but a class as rare as this one seldom does."
        if self.rows < _MIN_ROWS_PER_COLUMN_FOR_CAUSAL * self.encoded_columns:
            return "The labels leave no clear trace, but with so many columns for so few rows they might not."
        if self.classes > MOST_CLASSES_FOR_CAUSAL:
            return "The labels leave no clear trace, but with so many classes a real one is often missed."
        return None

    def trusted(self, log_odds: float) -> float:
        return log_odds * (_TRUST_IN_TWO_COLUMNS if self.encoded_columns == 2 else 1)

    def anticausal_probability(self, log_odds: float) -> float | None:
        """None where the labels cannot be learnt."""
        if self.learnability < MIN_LEARNABILITY:
            return None
        if self.why_undecided(log_odds):
            return EVEN
        return from_log_odds(min(max(self.trusted(log_odds), -_MOST_LOG_ODDS), _MOST_LOG_ODDS))
