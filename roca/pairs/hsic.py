"""The Hilbert-Schmidt independence criterion with Gaussian kernels (Gretton et al. 2008)."""

import numpy as np
from scipy import special


def bandwidth(values: np.ndarray) -> float:
    """The median distance between unequal values."""
    distances = np.abs(values[:500, None] - values[:500])
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def kernel(values: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-0.5 * np.square((values[:, None] - values) / width))


def centred(gram: np.ndarray) -> np.ndarray:
    means = gram.mean(axis=0)
    return gram - means - means[:, None] + means.mean()


def dependence_and_gradient(centred_gram: np.ndarray, values: np.ndarray, width: float) -> tuple[float, np.ndarray]:
    """n · HSIC between a fixed variable and `values`, and its gradient in `values`."""
    product = centred_gram * kernel(values, width)
    totals = product.sum(axis=1)
    return totals.sum() / len(values), -2 * (totals * values - product @ values) / (len(values) * width**2)


def independence_test(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """n · HSIC and its p-value, by the gamma approximation."""
    n, grams = len(a), [kernel(values, bandwidth(values)) for values in (a, b)]
    product = centred(grams[0]) * centred(grams[1])
    statistic = product.sum() / n
    mean = np.prod([1 - (gram.sum() - n) / (n * (n - 1)) for gram in grams])
    squares = (np.square(product).sum() - np.square(product.diagonal()).sum()) / (n * (n - 1))
    variance = 2 * n * (n - 4) * (n - 5) / ((n - 1) * (n - 2) * (n - 3)) * squares
    if variance < 1e-18:
        return 0.0, 1.0
    return float(statistic), float(special.gammaincc(mean**2 / variance, max(statistic, 0) * mean / variance))
