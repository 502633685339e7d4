"""Turn the learners' predictions into each row's probability of a wrong label.

There are two noise models. The one for the rate reads the predictions as they are, so that its softmax goes on to
certainty where theirs level off at the noise. The one for the ranking also reads their logarithms, which fits the rows
better but can pass noise off as doubt. The ranking is then calibrated to the rate.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import expit, log_expit, logit

from roca.learning.ensemble import Predictions, Source
from roca.learning.label_noise.doubt import doubt_left, is_too_doubtful, rests_on_no_row, rests_on_overlap
from roca.learning.label_noise.noise import NoiseFit, NoiseModel, fit_noise
from roca.settings import Interval

SUSPECT_PROBABILITY = 0.5
# Where the rate cannot be estimated, the rows' probabilities assume this one.
ASSUMED_RATE = 0.05

# Brings a prediction to the size of a logit, so that one prior suits all weights.
_LINEAR_SCALE = 4
# Added before taking a logarithm: no learner's "never" is taken at its word.
_PROBABILITY_FLOOR = 0.01
_TRUE_PROBABILITIES: tuple[Source, ...] = ("logistic", "forest", "given")
_SLOW_TO_PREDICT: tuple[Source, ...] = ("forest", "kernel")
# In nats per row.
_NEGLIGIBLE_GAIN = 0.002
_MAX_FITTED_CELLS = 1_000_000
_UNLIKELY_MISTAKE = 0.2
_LEAST_SLOPE = 0.1
_Z95 = 1.96
# Noise and doubt cannot be told apart exactly, so an interval is widened by this share of the doubt.
_ALLOWANCE_FOR_DOUBT = 0.3
# On people's labels, up to this share of the doubt has passed for errors.
_DOUBT_TAKEN_FOR_ERRORS = 0.6
_TINY = 1e-300


class Scores(NamedTuple):
    """Each is (rows,)."""

    error_probability: np.ndarray
    # The code of the likeliest class: by the features alone, and never a suspect's own label.
    suggested: np.ndarray


@dataclass(frozen=True)
class Judge:
    sources: tuple[Source, ...]
    ranking: NoiseModel
    # None where the rate cannot be estimated.
    noise: NoiseModel | None
    # The log odds of an error are a line in the log odds against the label.
    slope: float
    intercept: float
    # How often the likeliest class is not the true one, by the model's own account.
    doubt: float
    # Of the held-out labels, in nats per row.
    log_loss: float
    # How many rows it was fitted on.
    rows: int

    @property
    def allowance(self) -> float:
        """How far each side of an interval for a rate is widened."""
        return _ALLOWANCE_FOR_DOUBT * self.doubt

    def narrow_interval(self, rate: float) -> Interval:
        """A 95% interval for the rate of all rows, if errors do not follow the features. It serves to compare rates."""
        reach = self._by_sampling(rate) + self.allowance
        return max(0.0, rate - reach), min(1.0, rate + reach)

    def interval(self, rate: float, surprising: float, surprising_by_chance: float) -> Interval:
        """One that holds for people's errors too, from the share of labels that are not the suggested ones.

        People err where the features mislead. So every surprising label may be wrong, and more may hide where the
        model is in doubt. Or the doubt may have passed for errors, the more so the less the model beats chance.
        """
        weakness = min(surprising / max(surprising_by_chance, _TINY), 1)
        low = rate * (1 - weakness**2) - _DOUBT_TAKEN_FOR_ERRORS * self.doubt - self._by_sampling(rate)
        most = max(rate, surprising)
        return max(0.0, low), min(1.0, most + self.doubt + self._by_sampling(most))

    def _by_sampling(self, rate: float) -> float:
        """The added row keeps an interval from closing at a rate of zero."""
        return _Z95 * math.sqrt((rate + 1 / self.rows) * (1 - rate) / self.rows)

    def class_probabilities(self, predictions: Predictions) -> np.ndarray:
        """Of the true classes, by the features alone: (rows, classes)."""
        return self.ranking.true_classes(_ranking_scores(predictions, self.sources))

    def score(self, predictions: Predictions, y: np.ndarray, is_learnt: np.ndarray) -> Scores:
        """`is_learnt` tells of each class whether the features show it at all."""
        probabilities = self.class_probabilities(predictions)
        error_probability = expit(self.slope * _log_odds_against(probabilities, y) + self.intercept)
        if self.noise:
            self._spare_unlikely_mistakes(error_probability, self.noise, predictions, y)
            # Such a class may be a rare outcome of chance. Its rows stay in order, but none is suspect.
            error_probability[~is_learnt[y]] *= SUSPECT_PROBABILITY
            suspects = np.flatnonzero(error_probability > SUSPECT_PROBABILITY)
            probabilities[suspects, y[suspects]] = -1
        return Scores(error_probability, probabilities.argmax(axis=1))

    def _spare_unlikely_mistakes(
        self, error_probability: np.ndarray, noise: NoiseModel, predictions: Predictions, y: np.ndarray
    ) -> None:
        """The ranking takes all mistakes for as likely, so it would accuse rows of one that nobody makes."""
        accused = np.flatnonzero(error_probability > SUSPECT_PROBABILITY)
        scores = _rate_scores({name: predictions[name][accused] for name in self.sources}, self.sources)
        is_unlikely = noise.error_probabilities(scores, y[accused]) < _UNLIKELY_MISTAKE
        error_probability[accused[is_unlikely]] = SUSPECT_PROBABILITY


def fit_judge(held_out: Predictions, y: np.ndarray, rng: np.random.Generator, has_more_rows: bool) -> Judge:
    """With `has_more_rows` than these to score, a slow learner that adds next to nothing is left out."""
    classes = next(iter(held_out.values())).shape[1]
    rows = np.sort(rng.permutation(len(y))[: _MAX_FITTED_CELLS // classes])
    held_out = {name: predicted[rows] for name, predicted in held_out.items()}
    y = y[rows]

    sources, ranking = _fit_ranking(held_out, y, has_more_rows)
    rate_scores = _rate_scores(held_out, sources)
    noise = fit_noise(rate_scores, y, by_class=True).model
    true_classes = noise.true_classes(rate_scores)
    without_rate = Judge(
        sources=sources,
        ranking=ranking.model,
        noise=None,
        slope=1.0,
        intercept=float(logit(ASSUMED_RATE) - np.log(classes - 1)),
        doubt=doubt_left(true_classes),
        log_loss=ranking.loss,
        rows=len(y),
    )
    if is_too_doubtful(true_classes) or rests_on_overlap(noise, rate_scores, y):
        return without_rate

    hardness = 2 * scipy.stats.rankdata(-true_classes.max(axis=1)) / (len(y) + 1) - 1
    with_hardness = fit_noise(rate_scores, y, by_class=True, hardness=hardness).model
    log_odds = _log_odds_against(ranking.model.true_classes(_ranking_scores(held_out, sources)), y)
    slope, intercept = _calibrate(log_odds, with_hardness.error_probabilities(rate_scores, y, hardness))
    with_rate = replace(without_rate, noise=noise, slope=slope, intercept=intercept)
    error_probability = with_rate.score(held_out, y, is_learnt=np.ones(classes, dtype=bool)).error_probability
    share_of_suspects = float(np.mean(error_probability > SUSPECT_PROBABILITY))
    return without_rate if rests_on_no_row(float(error_probability.mean()), share_of_suspects) else with_rate


def _fit_ranking(held_out: Predictions, y: np.ndarray, is_thrifty: bool) -> tuple[tuple[Source, ...], NoiseFit]:
    sources = tuple(held_out)
    full = fit_noise(_ranking_scores(held_out, sources), y, by_class=False)
    fit = full
    for slow in _SLOW_TO_PREDICT:
        if is_thrifty and slow in sources:
            fewer = tuple(name for name in sources if name != slow)
            without = fit_noise(_ranking_scores(held_out, fewer), y, by_class=False)
            if without.loss < full.loss + _NEGLIGIBLE_GAIN:
                sources = fewer
                fit = without
    return sources, fit


def _rate_scores(predictions: Predictions, sources: tuple[Source, ...]) -> np.ndarray:
    return np.stack([_LINEAR_SCALE * predictions[name] for name in sources])


def _ranking_scores(predictions: Predictions, sources: tuple[Source, ...]) -> np.ndarray:
    scores = []
    for name in sources:
        if name in _TRUE_PROBABILITIES:
            scores.append(np.log(predictions[name] + _PROBABILITY_FLOOR))
        else:
            scores.append(_LINEAR_SCALE * predictions[name])
    return np.stack(scores)


def _log_odds_against(probabilities: np.ndarray, y: np.ndarray) -> np.ndarray:
    of_label = probabilities[np.arange(len(y)), y]
    return np.log(np.maximum(1 - of_label, np.finfo(float).eps)) - np.log(of_label + _TINY)


def _calibrate(log_odds: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """A logistic regression on probabilities. Its mean is theirs, and its slope is drawn towards 1."""

    def loss_and_gradient(line: np.ndarray) -> tuple[float, np.ndarray]:
        slope, intercept = line
        logits = slope * log_odds + intercept
        loss = (slope - 1) ** 2 / 2 - targets @ log_expit(logits) - (1 - targets) @ log_expit(-logits)
        residuals = expit(logits) - targets
        return loss, np.array([residuals @ log_odds + slope - 1, residuals.sum()])

    bounds = [(_LEAST_SLOPE, None), (None, None)]
    slope, intercept = scipy.optimize.minimize(loss_and_gradient, [1, 0], jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(slope), float(intercept)
