"""Causal replicas of the real labels: their own linear rule, with noise that is independent of the features.

Correlated causes that all push one way make a label follow the data's main direction, as no surrogate does. A replica
does, so what the real labels have beyond it is a trace that their rule does not account for.
"""

import numpy as np

from roca.checks.calibrated.denoiser import Denoiser
from roca.checks.calibrated.labels import Labels
from roca.checks.calibrated.matching import labels_from_scores

# The noise is sought between these logarithms of a multiple of the scores' deviation.
_LOG_NOISE_RANGE = (-4.0, 3.0)
_HALVINGS = 6


def draw_replicas(real: Labels, denoiser: Denoiser, count: int, rng: np.random.Generator) -> list[Labels]:
    """Each is about as learnable by a linear model as the real labels are, and has their class shares."""
    scores = denoiser.scores(real) * np.sqrt(real.counts, dtype=np.float32)
    deviations = scores.std(axis=0)

    def replica(log_noise: float) -> Labels:
        noise = rng.standard_normal(scores.shape, np.float32) * deviations * np.float32(np.exp(log_noise))
        return Labels(real.geometry, labels_from_scores(scores + noise, real.class_shares), real.classes)

    low, high = _LOG_NOISE_RANGE
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if replica(middle).explained_by(real.geometry.linear) > real.learnt.linear:
            low = middle
        else:
            high = middle
    return [replica((low + high) / 2) for _ in range(count)]
