"""Measure the figures again with other random draws, for as long as chance could change the verdict."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

from roca.checks.calibrated.evidence import gather_evidence
from roca.checks.calibrated.figures import measure_figures
from roca.checks.calibrated.reach import Reach
from roca.checks.calibrated.surrogates import SURROGATES_FOR_THE_MODEL, measure_surrogates, observe
from roca.findings.certainty import THRESHOLD, log_odds
from roca.learning.direction_model import DirectionModel
from roca.runtime.seeding import stream
from roca.table.dataset import Dataset
from roca.table.sample import sample_positions

Figures = Mapping[str, float]

# The log odds of one draw usually have this deviation. That counts as so many draws of the data at hand.
_USUAL_DEVIATION = 0.3
_PRIOR_DRAWS = 2
# The verdict is settled once it lies so many standard errors from each threshold.
_SETTLED = 2.5
_FIRST_ROUND = 3
# These bound the time. A draw costs about as much as its rows times the sum of its columns and classes.
_MOST_CELLS = 6_000_000
_FEWEST_ALLOWED = 4


def draw_figures(dataset: Dataset, seed: int, number: int) -> Figures:
    """Everything is drawn anew, and so are the rows where more are at hand than the test takes."""
    rng = stream(seed, "draw", number)
    own_seed = int(rng.integers(2**31))
    at_hand = dataset.training_sample
    if at_hand.num_rows > dataset.test_sample.num_rows:
        rows = sample_positions(at_hand.num_rows, dataset.test_sample.num_rows, rng)
        dataset = replace(dataset, test_sample=at_hand.take(rows))
    observed = observe(dataset, own_seed)
    null = measure_surrogates(observed, range(SURROGATES_FOR_THE_MODEL), own_seed)
    return measure_figures(gather_evidence(observed, own_seed), null)


def draws_wanted(draws: Sequence[Figures], reach: Reach, model: DirectionModel, most: int) -> range:
    """The numbers of the draws to make next. It is empty once the verdict is settled, or `most` were made."""
    drawn = len(draws)
    mean = reach.trusted(model.log_odds(mean_figures(draws)))
    squares = drawn * statistics.pvariance([reach.trusted(model.log_odds(figures)) for figures in draws])
    variance = (squares + _PRIOR_DRAWS * _USUAL_DEVIATION**2) / (drawn - 1 + _PRIOR_DRAWS)
    is_settled = abs(abs(mean) - log_odds(THRESHOLD)) >= _SETTLED * math.sqrt(variance / drawn)
    if is_settled or reach.anticausal_probability(mean) is None or reach.why_undecided(mean):
        return range(0)
    affordable = max(_FEWEST_ALLOWED, _MOST_CELLS // (reach.rows * (reach.encoded_columns + reach.classes)))
    return range(drawn, min(max(2 * drawn, drawn + _FIRST_ROUND), most, affordable))


def mean_figures(draws: Sequence[Figures]) -> Figures:
    return {name: statistics.fmean(figures[name] for figures in draws) for name in draws[0]}
