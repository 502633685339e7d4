"""What follows from the probability that data is anticausal. Importable without NumPy."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from roca.settings import Direction

# A direction that is at least this probable is the verdict.
THRESHOLD = 0.75
# The probability of data that the model has no say on.
EVEN = 0.5
# Within so much of the threshold's log odds, another seed or other rows often change the verdict.
_BORDERLINE_LOG_ODDS = 0.5
# Too few real data sets are known to vouch for any higher figure.
_HIGHEST_STATED = 0.95
_STATED_STEP = 5


class Opinion(NamedTuple):
    """What one delivery says of the direction."""

    anticausal_probability: float
    # How many the test used.
    rows: int


def log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


def from_log_odds(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


def leaning(anticausal_probability: float) -> Direction:
    return "anticausal" if anticausal_probability > EVEN else "causal"


def certainty(anticausal_probability: float) -> float:
    """The probability of the likelier direction."""
    return max(anticausal_probability, 1 - anticausal_probability)


def decided_direction(anticausal_probability: float) -> Direction | None:
    return leaning(anticausal_probability) if certainty(anticausal_probability) >= THRESHOLD else None


def is_borderline(anticausal_probability: float) -> bool:
    return abs(log_odds(certainty(anticausal_probability)) - log_odds(THRESHOLD)) < _BORDERLINE_LOG_ODDS


def pooled(opinions: Sequence[Opinion]) -> float:
    """The weighted mean of their log odds.

    Deliveries of one data set share whatever misleads the model. Adding them up would turn a steady error into a sure
    one. The mean only evens out the luck of each one's rows.
    """
    weights = [math.sqrt(opinion.rows) for opinion in opinions]
    odds = [log_odds(opinion.anticausal_probability) for opinion in opinions]
    return from_log_odds(sum(weight * each for weight, each in zip(weights, odds, strict=True)) / sum(weights))


def standing_direction(pooled_probability: float, earlier: Direction | None) -> Direction | None:
    """Where the deliveries leave the direction open, the earlier one stands for as long as they lean its way."""
    if earlier == leaning(pooled_probability):
        return earlier
    return decided_direction(pooled_probability)


def in_words(anticausal_probability: float) -> str:
    """Such as "probably causal, about 80%"."""
    sure = certainty(anticausal_probability)
    direction = leaning(anticausal_probability)
    if sure > _HIGHEST_STATED:
        return f"very probably {direction}, over {_HIGHEST_STATED:.0%}"
    stated = _STATED_STEP * round(100 * sure / _STATED_STEP)
    if sure >= THRESHOLD:
        return f"probably {direction}, about {stated}%"
    # An undecided verdict must not read as sure as a decided one.
    stated = min(stated, round(100 * THRESHOLD) - _STATED_STEP)
    return f"leaning {direction}, about {stated}%" if stated > 100 * EVEN else "as likely causal as anticausal"
