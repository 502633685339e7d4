"""k-means: the start, and the loop that drops each replicate from the pass once it has converged."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from roca.clustering.lloyd import Step, lloyd_step, nearest
from roca.executor import Map, map_here
from roca.linear_algebra import squared_norms

# As in scikit-learn: stop when the centres' squared shift falls under this share of the mean column variance.
SHIFT_TOLERANCE = 1e-4
MAX_PASSES = 300
_SLICE_ROWS = 65_536


@dataclass(frozen=True)
class Fit:
    centres: np.ndarray
    # Measured in each replicate's last pass, one small step before its final centres.
    inertia: np.ndarray
    passes: int


def kmeans_plus_plus(x: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007) on weighted rows."""
    if weights.any():
        x, weights = x[weights > 0], weights[weights > 0]
    norms, columns, trials = squared_norms(x), np.ascontiguousarray(-2 * x.T), 2 + int(np.log(k))
    distances = np.full(len(x), np.inf)
    mass = weights = weights.astype(float)
    chosen: list[int] = []
    for _ in range(k):
        cumulative = np.cumsum(mass)
        drawn = np.searchsorted(cumulative, rng.random(trials if chosen else 1) * cumulative[-1], side="right")
        candidates = np.minimum(drawn, len(x) - 1)
        after = x[candidates] @ columns + norms
        after += norms[candidates, None]
        np.minimum(np.maximum(after, 0, out=after), distances, out=after)
        best = int(np.argmin(after @ weights))
        chosen.append(candidates[best])
        distances = after[best]
        mass = weights * distances
    return x[chosen]


def converge(
    one_pass: Callable[[np.ndarray, np.ndarray], Step], start: np.ndarray, *, min_shift: float, min_gain: float = 0.0
) -> Fit:
    """Repeat `one_pass(centres, replicates)` over the replicates that still move.

    A replicate also stops once a pass lowers its inertia by less than the share `min_gain`.
    """
    centres, inertia = start.astype(np.float32), np.zeros(len(start))
    moving, passes = np.arange(len(start)), 0
    while len(moving) and passes < MAX_PASSES:
        step = one_pass(centres[moving], moving)
        updated = step.centres(centres[moving])
        shifts = ((updated - centres[moving]) ** 2).sum(axis=2)
        # Moving each centre to its cluster's mean lowers the inertia by exactly this much.
        gain = (step.counts * shifts).sum(axis=1)
        centres[moving], inertia[moving] = updated, step.inertia - gain
        moving = moving[(shifts.sum(axis=1) > min_shift) & (gain > min_gain * step.inertia)]
        passes += 1
    return Fit(centres, inertia, passes)


def fit_in_memory(
    x: np.ndarray, weights: np.ndarray, start: np.ndarray, *, min_gain: float = 0.0, run: Map = map_here
) -> Fit:
    norms, slices = squared_norms(x), [slice(first, first + _SLICE_ROWS) for first in range(0, len(x), _SLICE_ROWS)]

    def one_pass(centres: np.ndarray, moving: np.ndarray) -> Step:
        return reduce(add, run(lambda rows: lloyd_step(x[rows], weights[moving, rows], centres, norms[rows]), slices))

    return converge(one_pass, start, min_shift=shift_tolerance(x, norms), min_gain=min_gain)


def shift_tolerance(x: np.ndarray, norms: np.ndarray) -> float:
    mean = np.ones(len(x), x.dtype) @ x / len(x)
    return SHIFT_TOLERANCE * float(norms.mean() - mean @ mean) / x.shape[1]


def cluster_rows(x: np.ndarray, k: int, runs: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's cluster in several independent runs: (runs, rows)."""
    weights = np.ones((runs, len(x)), np.uint8)
    start = np.stack([kmeans_plus_plus(x, row_weights, k, rng) for row_weights in weights])
    return nearest(x, fit_in_memory(x, weights, start, min_gain=1e-5).centres)
