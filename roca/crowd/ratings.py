"""Each item's number, from answers whose labellers each have a bias and a spread.

An answer is its item's number, stretched and biased in its labeller's way, plus noise with long tails. Without the
stretch, one who always answers near the middle would seem the most exact. Most labellers give few answers, so each
one's figures are drawn towards the crowd's.
"""

from dataclasses import dataclass

import numpy as np

from roca.crowd.answers import Answers

_ROUNDS = 40
# The crowd's figures count as so many answers of each labeller.
_BIAS_PRIOR = 5.0
_STRETCH_PRIOR = 5.0
_SPREAD_PRIOR = 10.0
_LEAST_STRETCH = 0.1
_DEGREES_OF_FREEDOM = 6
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

    centre = given.mean()
    given = given - centre
    numbers = numbers - centre
    least = _LEAST_VARIANCE * (float(given.var()) or 1.0)
    bias = np.zeros(answers.labellers + 1)
    variance = np.full(answers.labellers + 1, np.average(np.square(given - numbers[item]), weights=lessons) + least)
    stretch = np.ones(answers.labellers + 1)
    trust = np.ones(len(given))
    is_rated = by_labeller(lessons) > 0
    for _ in range(_ROUNDS):
        precision = answers.weights * trust / variance[labeller]
        uncertainty = 1 / by_item(precision * np.square(stretch[labeller]))
        numbers = by_item(precision * stretch[labeller] * (given - bias[labeller])) * uncertainty
        taught = lessons * trust
        prior = _STRETCH_PRIOR * numbers.var() + least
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
        usual = np.average(trust * squares, weights=lessons)
        variance = (by_labeller(lessons * trust * squares) + _SPREAD_PRIOR * usual) / (
            by_labeller(lessons) + _SPREAD_PRIOR
        )
        variance += least
        trust = (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM + squares / variance[labeller])
    counts = by_labeller(lessons)
    spread = np.sqrt(
        by_labeller(lessons * (np.square(given - bias[labeller] - numbers[item]) + uncertainty[item]))
        / np.maximum(counts, 1)
    )
    numbers = numbers + centre
    if by_features is not None:
        numbers, uncertainty = _with_features(numbers, uncertainty, by_features)
    return Ratings(numbers, np.sqrt(uncertainty), *(np.where(counts > 0, each, np.nan)[1:] for each in (bias, spread)))


def _with_features(numbers: np.ndarray, uncertainty: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weigh each by its precision. An item without an expected number keeps its own."""
    squares = np.square(numbers - expected)
    # Some of the model's seeming error is the answers' own, but it is never trusted beyond half of that.
    variance = max(np.nanmean(squares) - uncertainty.mean(), np.nanmean(squares) / 2)
    share = np.where(np.isnan(expected), 0, uncertainty / (uncertainty + variance))
    return numbers + share * np.nan_to_num(expected - numbers), (1 - share) * uncertainty
