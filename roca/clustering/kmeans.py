"""k-means: the loop that drops each replicate from the pass once it has converged."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from roca.clustering.kernels import StepKernel
from roca.clustering.lloyd import lloyd_step, nearest
from roca.clustering.starts import kmeans_plus_plus
from roca.clustering.step import Step
from roca.learning.linear_algebra import squared_norms
from roca.runtime.executor import Map, map_here

# As in scikit-learn: stop when the centres' squared shift falls under this share of the mean column variance.
SHIFT_TOLERANCE = 1e-4
MAX_PASSES = 300
# The rows in one piece of work. It is fixed, so that the sums do not depend on the number of threads.
_SLICE_ROWS = 65_536
# A run of `cluster_rows` also stops once a pass lowers its inertia by less than this share.
_MIN_GAIN_OF_A_RUN = 1e-5


@dataclass(frozen=True)
class Fit:
    """The outcome of k-means for several replicates."""

    # (replicates, k, width)
    centres: np.ndarray
    # Measured in each replicate's last pass, one small step before its final centres: (replicates,).
    inertia: np.ndarray
    # Those of the slowest replicate.
    passes: int


def converge(
    one_pass: Callable[[np.ndarray, np.ndarray], Step], start: np.ndarray, *, min_shift: float, min_gain: float = 0.0
) -> Fit:
    """Repeat `one_pass(centres, replicates)` over the replicates that still move.

    `start` is (replicates, k, width). A replicate stops once its centres' squared shift is no more than `min_shift`,
    or once a pass lowers its inertia by less than the share `min_gain`.
    """
    centres = start.astype(np.float32)
    inertia = np.zeros(len(start))
    moving = np.arange(len(start))
    passes = 0
    while len(moving) and passes < MAX_PASSES:
        previous = centres[moving]
        step = one_pass(previous, moving)
        updated = step.centres(previous)
        squared_shifts = ((updated - previous) ** 2).sum(axis=2)
        # Moving each centre to its cluster's mean lowers the inertia by exactly this much.
        gain = (step.counts * squared_shifts).sum(axis=1)
        centres[moving] = updated
        inertia[moving] = step.inertia - gain
        still_shifting = squared_shifts.sum(axis=1) > min_shift
        still_gaining = gain > min_gain * step.inertia
        moving = moving[still_shifting & still_gaining]
        passes += 1
    return Fit(centres=centres, inertia=inertia, passes=passes)


def fit_in_memory(
    x: np.ndarray,
    weights: np.ndarray,
    start: np.ndarray,
    *,
    min_gain: float = 0.0,
    run: Map = map_here,
    step: StepKernel = lloyd_step,
) -> Fit:
    """Run k-means on `x` of (rows, width), with `weights` of (replicates, rows), from `start` as in `converge`."""
    norms = squared_norms(x)
    slices = [slice(first, first + _SLICE_ROWS) for first in range(0, len(x), _SLICE_ROWS)]

    def one_pass(centres: np.ndarray, moving: np.ndarray) -> Step:
        def step_on(rows: slice) -> Step:
            return step(x[rows], weights[moving, rows], centres, norms[rows])

        return reduce(add, run(step_on, slices))

    return converge(one_pass, start, min_shift=shift_tolerance(x, norms), min_gain=min_gain)


def shift_tolerance(x: np.ndarray, norms: np.ndarray) -> float:
    """The `min_shift` that suits these rows, given their squared norms."""
    rows, width = x.shape
    # A matrix product, because it is faster than `x.mean(axis=0)`.
    mean = np.ones(rows, x.dtype) @ x / rows
    total_variance = float(norms.mean() - mean @ mean)
    return SHIFT_TOLERANCE * total_variance / width


def cluster_rows(x: np.ndarray, k: int, runs: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's cluster in several independent runs: (runs, rows)."""
    weights = np.ones((runs, len(x)), np.uint8)
    start = np.stack([kmeans_plus_plus(x, run_weights, k, rng) for run_weights in weights])
    fit = fit_in_memory(x, weights, start, min_gain=_MIN_GAIN_OF_A_RUN)
    return nearest(x, fit.centres)
