"""The Hilbert-Schmidt independence criterion with Gaussian kernels (Gretton et al. 2008).

Variables have shape (n,), and their Gram matrices have shape (n, n).
"""

from typing import NamedTuple

import numpy as np
import scipy

# HSIC costs the square of the rows, so it looks at this many of each data set.
HSIC_ROWS = 500
# A statistic with less variance than this comes from a variable that is all but constant.
_MIN_VARIANCE = 1e-18


class IndependenceTest(NamedTuple):
    """n · HSIC, and the chance of one as large between independent variables."""

    statistic: float
    p_value: float


def bandwidth(values: np.ndarray) -> float:
    """The median distance between unequal values, or 1 if all are equal."""
    sample = values[:HSIC_ROWS]
    distances = np.abs(sample[:, None] - sample)
    if not distances.any():
        return 1.0
    return float(np.median(distances[distances > 0]))


def kernel(values: np.ndarray, width: float) -> np.ndarray:
    """The Gram matrix of a Gaussian kernel of this width."""
    return np.exp(-0.5 * np.square((values[:, None] - values) / width))


def centred(gram: np.ndarray) -> np.ndarray:
    """The Gram matrix with every row and column shifted to average zero."""
    means = gram.mean(axis=0)
    return gram - means - means[:, None] + means.mean()


def dependence_and_gradient(centred_gram: np.ndarray, values: np.ndarray, width: float) -> tuple[float, np.ndarray]:
    """n · HSIC between a fixed variable and `values`, and its gradient in `values`."""
    n = len(values)
    product = centred_gram * kernel(values, width)
    row_totals = product.sum(axis=1)
    dependence = row_totals.sum() / n
    gradient = -2 * (row_totals * values - product @ values) / (n * width**2)
    return dependence, gradient


def independence_test(a: np.ndarray, b: np.ndarray) -> IndependenceTest:
    """Test whether two variables are independent, by the gamma approximation to the distribution of n · HSIC."""
    n = len(a)
    gram_a = kernel(a, bandwidth(a))
    gram_b = kernel(b, bandwidth(b))
    product = centred(gram_a) * centred(gram_b)
    statistic = product.sum() / n

    # The statistic's moments under independence, which the gamma distribution is matched to.
    mean = (1 - _off_diagonal_mean(gram_a)) * (1 - _off_diagonal_mean(gram_b))
    variance = 2 * n * (n - 4) * (n - 5) / ((n - 1) * (n - 2) * (n - 3)) * _off_diagonal_mean(np.square(product))
    if variance < _MIN_VARIANCE:
        return IndependenceTest(statistic=0.0, p_value=1.0)

    shape = mean**2 / variance
    scaled_statistic = max(statistic, 0) * mean / variance
    p_value = scipy.stats.gamma.sf(scaled_statistic, shape)
    return IndependenceTest(statistic=float(statistic), p_value=float(p_value))


def _off_diagonal_mean(matrix: np.ndarray) -> float:
    n = len(matrix)
    return (matrix.sum() - matrix.diagonal().sum()) / (n * (n - 1))
