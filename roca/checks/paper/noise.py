"""Algorithm 1: instance-dependent label noise, row by row and from counts."""

import numpy as np
from scipy import special

RANK_BINS = 256


def _truncated_normal(quantiles: np.ndarray, level: float | np.ndarray, sigma: float) -> np.ndarray:
    low, high = special.ndtr(-level / sigma), special.ndtr((1 - level) / sigma)
    return np.clip(level + sigma * special.ndtri(low + quantiles * (high - low)), 0, 1)


def flip_rates(norms: np.ndarray, level: float, sigma: float, rng: np.random.Generator) -> np.ndarray:
    """One rate per row from a normal truncated to [0, 1]; the smallest go to the rows of smallest norm."""
    rates = np.empty(len(norms))
    rates[np.argsort(norms, kind="stable")] = np.sort(_truncated_normal(rng.random(len(norms)), level, sigma))
    return rates


def flip_labels(y: np.ndarray, rates: np.ndarray, classes: int, rng: np.random.Generator) -> np.ndarray:
    """Flip each label at its own rate, to one of the other classes, uniformly."""
    return np.where(rng.random(len(y)) < rates, (y + rng.integers(1, classes, len(y))) % classes, y)


def inject_by_row(
    y: np.ndarray,
    pseudo: np.ndarray,
    norms: np.ndarray,
    classes: int,
    levels: np.ndarray,
    sigma: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The reference: the disagreement and the realised flip rate at each level, touching every row."""
    noisy = np.array([flip_labels(y, flip_rates(norms, level, sigma, rng), classes, rng) for level in levels])
    return (noisy != pseudo).mean(axis=1), (noisy != y).mean(axis=1)


def inject_by_counts(
    agreement: np.ndarray, classes: int, levels: np.ndarray, sigma: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The same distribution as `inject_by_row`, from the rows that (disagree, agree) in each bin of rising norm."""
    sizes, agreeing = _even_bins(agreement, rng)
    # The rates at the bins' edges are order statistics. Fixed quantiles would understate the slopes' variance.
    gaps = rng.gamma(np.append(sizes, 1), size=(len(levels), len(sizes) + 1))
    gaps /= gaps.sum(axis=1, keepdims=True)
    middles = (gaps.cumsum(axis=1)[:, :-1]) - gaps[:, :-1] * (sizes - 1) / (2 * sizes)
    rates = _truncated_normal(middles, levels[:, None], sigma)
    lost = rng.binomial(agreeing, rates).sum(axis=1)
    moved = rng.binomial(sizes - agreeing, rates).sum(axis=1)
    gained = rng.binomial(moved, 1 / (classes - 1))
    rows = sizes.sum()
    return (rows - agreeing.sum() + lost - gained) / rows, (lost + moved) / rows


def _even_bins(agreement: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Split the large bins that tied norms make. A resample holds tied rows in random order."""
    largest = max(1, 2 * int(agreement.sum()) // RANK_BINS)
    sizes: list[int] = []
    agreeing: list[int] = []
    for against, agree in agreement.astype(np.int64).tolist():
        while against + agree > largest:
            # numpy's hypergeometric draw stops at 10^9 rows, where the binomial is as good.
            huge = max(agree, against) >= 10**9
            taken = (
                rng.binomial(largest, agree / (agree + against))
                if huge
                else rng.hypergeometric(agree, against, largest)
            )
            sizes.append(largest)
            agreeing.append(taken)
            agree, against = agree - taken, against - (largest - taken)
        if against + agree:
            sizes.append(against + agree)
            agreeing.append(agree)
    return np.array(sizes), np.array(agreeing)
