"""Choose between the two kernels for the CPU. The data's shape alone decides, so a result can be repeated."""

from collections.abc import Callable

import numpy as np

from roca.clustering.lloyd import lloyd_step, nearest
from roca.clustering.step import Step

StepKernel = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], Step]
NearestKernel = Callable[[np.ndarray, np.ndarray], np.ndarray]

# The multiplications in one pass, from which on the fused kernel saves more time than it takes to load.
LARGE_PASS = 10**10
# Summing a row without it takes about as long as holding the row against so many centres.
_SUM_IN_CENTRES = 15


def is_large(rows: int, width: int, replicates: int, k: int) -> bool:
    return rows * width * replicates * (k + _SUM_IN_CENTRES) >= LARGE_PASS


def step_kernel(fused: bool) -> StepKernel:
    if not fused:
        return lloyd_step
    from roca.clustering.fused import fused_step

    return fused_step


def nearest_kernel(fused: bool) -> NearestKernel:
    if not fused:
        return nearest
    from roca.clustering.fused import fused_nearest

    return fused_nearest
