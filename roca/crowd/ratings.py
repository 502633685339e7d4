"""Each item's number, from answers whose labellers each have a bias and a spread.

An answer is its item's number, stretched and biased in its labeller's way, plus noise with long tails. Without the
stretch, one who always answers near the middle would seem the most exact. Most labellers give few answers, so each
one's figures are drawn towards the crowd's.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from roca.crowd.answers import Answers

_ROUNDS = 40
# The crowd's figures count as so many answers of each labeller.
_BIAS_PRIOR = 5.0
_STRETCH_PRIOR = 5.0
_SPREAD_PRIOR = 10.0
_LEAST_STRETCH = 0.1
_DEGREES_OF_FREEDOM = 6
# A slope on logarithms, which is 0 for even noise and 1 for noise in proportion.
_GROWING = 0.6
_FEWEST_LEVELS = 20
_LOW_TRUST = 0.25
_FURTHEST = 5
# As a share of the answers' variance. It keeps one labeller from being trusted without end.
_LEAST_VARIANCE = 1e-8


@dataclass(frozen=True)
class Ratings:
    # For each item, its number and that number's standard error. The error is NaN where no item has two answers.
    numbers: np.ndarray
    errors: np.ndarray
    # For each labeller, in the label's units. Both are NaN for one whose answers nothing can be held against.
    bias: np.ndarray
    spread: np.ndarray


def fit_ratings(answers: Answers, given: np.ndarray, by_features: np.ndarray | None = None) -> Ratings:
    """`given` has each answer's number. `by_features` is what a model that has not seen an item's answers expects."""
    if not _noise_grows(answers, given):
        return _fit_with_even_noise(answers, given, by_features)
    expected = None if by_features is None else np.log(np.maximum(by_features, given.min()))
    logs = _fit_with_even_noise(answers, np.log(given), expected)
    numbers = np.exp(logs.numbers)
    # A bias and a spread are then those at a typical label.
    typical = np.median(numbers)
    return Ratings(numbers, numbers * logs.errors, typical * np.expm1(logs.bias), typical * logs.spread)


def _noise_grows(answers: Answers, given: np.ndarray) -> bool:
    """Whether the answers are positive, and differ by about as large a share for large items as for small ones."""
    if given.min() <= 0:
        return False
    by_item = pd.Series(given).groupby(answers.item)
    sizes = pd.DataFrame({"level": by_item.median(), "difference": by_item.max() - by_item.min()})
    sizes = np.log(sizes[sizes["difference"] > 0])
    if sizes["level"].nunique() < _FEWEST_LEVELS:
        return False
    return bool(scipy.stats.linregress(sizes["level"], sizes["difference"]).slope > _GROWING)


def _fit_with_even_noise(answers: Answers, given: np.ndarray, by_features: np.ndarray | None) -> Ratings:
    item = answers.item
    # The answers that name no labeller count as those of one more, who comes first.
    labeller = answers.labeller + 1
    lessons = answers.weights * answers.has_rival

    def by_item(values: np.ndarray) -> np.ndarray:
        return np.bincount(item, values, answers.items)

    def by_labeller(values: np.ndarray) -> np.ndarray:
        return np.bincount(labeller, values, answers.labellers + 1)

    numbers = by_item(answers.weights * given) / by_item(answers.weights)
    if not lessons.any():
        unknown = np.full(answers.labellers, np.nan)
        return Ratings(numbers, np.full(answers.items, np.nan), unknown, unknown)

    # The search starts from medians, so that one labeller in other units, or one typo, cannot set its scale.
    by_item_of_given = pd.Series(given).groupby(item)
    centre = np.median(given)
    given = given - centre
    numbers = by_item_of_given.median().to_numpy() - centre
    least = _LEAST_VARIANCE * (_tamed_variance(numbers) or 1.0)
    bias = np.zeros(answers.labellers + 1)
    variance = np.full(answers.labellers + 1, _tamed_variance((given - numbers[item])[lessons > 0]) + least)
    stretch = np.ones(answers.labellers + 1)
    trust = _trust(np.square(given - numbers[item]) / variance[labeller])
    counts = by_labeller(lessons)
    is_rated = counts > 0
    for _ in range(_ROUNDS):
        precision = answers.weights * trust / variance[labeller]
        uncertainty = 1 / by_item(precision * np.square(stretch[labeller]))
        numbers = by_item(precision * stretch[labeller] * (given - bias[labeller])) * uncertainty
        taught = lessons * trust
        prior = _STRETCH_PRIOR * _tamed_variance(numbers) + least
        products = by_labeller(taught * (given - bias[labeller]) * numbers[item])
        stretch = np.maximum(
            (products + prior) / (by_labeller(taught * np.square(numbers[item])) + prior), _LEAST_STRETCH
        )
        bias = by_labeller(taught * (given - stretch[labeller] * numbers[item])) / (by_labeller(taught) + _BIAS_PRIOR)
        # Nothing tells the level or the scale of all labellers together, so the typical one is taken to be right.
        bias -= np.median(bias[is_rated]) * is_rated
        stretch /= np.where(is_rated, np.median(stretch[is_rated]), 1)
        residuals = given - bias[labeller] - stretch[labeller] * numbers[item]
        squares = np.square(residuals) + np.square(stretch[labeller]) * uncertainty[item]
        sums = by_labeller(lessons * trust * squares)
        usual = np.quantile(sums[is_rated] / counts[is_rated], 0.5, weights=counts[is_rated], method="inverted_cdf")
        variance = (sums + _SPREAD_PRIOR * usual) / (counts + _SPREAD_PRIOR) + least
        trust = _trust(squares / variance[labeller])
    # Only an answer that lies absurdly far off counts for less in its labeller's spread.
    lessons = lessons * np.minimum(trust / _LOW_TRUST, 1)
    squares = np.square(given - bias[labeller] - numbers[item]) + uncertainty[item]
    spread = np.sqrt(by_labeller(lessons * squares) / np.where(is_rated, by_labeller(lessons), 1))
    is_unanimous = (by_item_of_given.size() > 1) & (by_item_of_given.nunique() == 1)
    numbers = np.where(is_unanimous, by_item_of_given.first(), numbers + centre)
    if by_features is not None:
        numbers, uncertainty = _with_features(numbers, uncertainty, by_features)
    return Ratings(numbers, np.sqrt(uncertainty), *(np.where(is_rated, each, np.nan)[1:] for each in (bias, spread)))


def _trust(squared_deviations: np.ndarray) -> np.ndarray:
    """Each answer's weight under Student's curve."""
    return (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM + squared_deviations)


def _tamed_variance(values: np.ndarray) -> float:
    """Around zero. No value counts for more than a few times the typical one of those that are not zero."""
    sizes = np.abs(values)
    return float(np.square(np.minimum(sizes, _FURTHEST * np.median(sizes[sizes > 0]))).mean()) if sizes.any() else 0.0


def _with_features(numbers: np.ndarray, uncertainty: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weigh each by its precision. An item without an expected number keeps its own."""
    squares = np.square(numbers - expected)
    # Some of the model's seeming error is the answers' own, but it is never trusted beyond half of that.
    variance = max(np.nanmean(squares) - uncertainty.mean(), np.nanmean(squares) / 2)
    share = np.where(np.isnan(expected), 0, uncertainty / (uncertainty + variance))
    return numbers + share * np.nan_to_num(expected - numbers), (1 - share) * uncertainty
