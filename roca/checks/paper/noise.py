"""Algorithm 1: instance-dependent label noise, row by row and from counts."""

import numpy as np
from scipy import special

# Rows are counted in this many bins of rising norm, and the rows of a bin share one flip rate.
RANK_BINS = 256
# numpy's hypergeometric draw stops at this many rows, where the binomial is as good.
_HYPERGEOMETRIC_LIMIT = 10**9


def _truncated_normal(quantiles: np.ndarray, level: float | np.ndarray, sigma: float) -> np.ndarray:
    """The quantiles of N(level, sigma²) truncated to [0, 1], by inversion, which is faster than scipy.stats."""
    cdf_at_zero = special.ndtr(-level / sigma)
    cdf_at_one = special.ndtr((1 - level) / sigma)
    standard = special.ndtri(cdf_at_zero + quantiles * (cdf_at_one - cdf_at_zero))
    return np.clip(level + sigma * standard, 0, 1)


def flip_rates(norms: np.ndarray, level: float, sigma: float, rng: np.random.Generator) -> np.ndarray:
    """Draw one rate per row from a normal truncated to [0, 1]; the smallest go to the rows of smallest norm."""
    drawn = _truncated_normal(rng.random(len(norms)), level, sigma)
    rates = np.empty(len(norms))
    rates[np.argsort(norms, kind="stable")] = np.sort(drawn)
    return rates


def flip_labels(y: np.ndarray, rates: np.ndarray, classes: int, rng: np.random.Generator) -> np.ndarray:
    """Flip each label at its own rate, to one of the other classes, uniformly."""
    is_flipped = rng.random(len(y)) < rates
    other_class = (y + rng.integers(1, classes, len(y))) % classes
    return np.where(is_flipped, other_class, y)


def inject_by_counts(
    agreement: np.ndarray, classes: int, levels: np.ndarray, sigma: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw what `inject_by_row` returns, from the same distribution, without the rows.

    `agreement` counts the rows by (bins of rising norm, [disagree, agree]).
    """
    sizes, agreeing = _split_large_bins(agreement, rng)
    rates = _truncated_normal(_bin_quantiles(sizes, len(levels), rng), levels[:, None], sigma)
    # A flipped row that agreed now disagrees. One that disagreed may land on its pseudo-label.
    flipped_agreeing = rng.binomial(agreeing, rates).sum(axis=1)
    flipped_disagreeing = rng.binomial(sizes - agreeing, rates).sum(axis=1)
    newly_agreeing = rng.binomial(flipped_disagreeing, 1 / (classes - 1))

    rows = sizes.sum()
    disagreeing = rows - agreeing.sum() + flipped_agreeing - newly_agreeing
    flipped = flipped_agreeing + flipped_disagreeing
    return disagreeing / rows, flipped / rows


def _bin_quantiles(sizes: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """The mean of each bin's uniform draws, had every row drawn one and all been sorted: (draws, bins)."""
    # The draws at the bins' edges are order statistics. Fixed quantiles would understate the slopes' variance.
    # The gaps between them follow a Dirichlet distribution, with a last gap from the largest draw to 1.
    gaps = rng.gamma(np.append(sizes, 1), size=(draws, len(sizes) + 1))
    gaps /= gaps.sum(axis=1, keepdims=True)
    widths = gaps[:, :-1]
    upper_edges = widths.cumsum(axis=1)
    return upper_edges - widths * (sizes - 1) / (2 * sizes)


def _split_large_bins(agreement: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Split the large bins that tied norms make, and drop empty ones. A resample holds tied rows in random order.

    Returns the rows in each new bin, and how many of them agree.
    """
    # Twice the size of an even bin.
    largest = max(1, 2 * int(agreement.sum()) // RANK_BINS)
    sizes: list[int] = []
    agreeing: list[int] = []
    for disagree, agree in agreement.astype(np.int64).tolist():
        while disagree + agree > largest:
            taken_agreeing = _draw_agreeing(agree, disagree, largest, rng)
            sizes.append(largest)
            agreeing.append(taken_agreeing)
            agree -= taken_agreeing
            disagree -= largest - taken_agreeing
        if disagree + agree > 0:
            sizes.append(disagree + agree)
            agreeing.append(agree)
    return np.array(sizes), np.array(agreeing)


def _draw_agreeing(agree: int, disagree: int, taken: int, rng: np.random.Generator) -> int:
    """How many agree among `taken` rows drawn without replacement."""
    if max(agree, disagree) >= _HYPERGEOMETRIC_LIMIT:
        return rng.binomial(taken, agree / (agree + disagree))
    return rng.hypergeometric(agree, disagree, taken)
