"""The outcome of one k-means step for many replicates, whichever kernel took it."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Step:
    """What a block adds to the next centres. The steps of several blocks add up."""

    # The weighted sum of each cluster's rows: (replicates, k, width).
    sums: np.ndarray
    # The total weight of each cluster's rows: (replicates, k).
    counts: np.ndarray
    # The weighted squared distances from the rows to the centres that they were assigned to: (replicates,).
    inertia: np.ndarray

    def __add__(self, other: "Step") -> "Step":
        return Step(
            sums=self.sums + other.sums, counts=self.counts + other.counts, inertia=self.inertia + other.inertia
        )

    def centres(self, previous: np.ndarray) -> np.ndarray:
        """The mean of each cluster. An empty cluster stays where it was."""
        counts = self.counts[..., None]
        means = self.sums / np.maximum(counts, 1)
        return np.where(counts > 0, means, previous).astype(np.float32)


def finish_step(sums: np.ndarray, counts: np.ndarray, centres: np.ndarray, total_squares: np.ndarray) -> Step:
    """Complete a step with its inertia, which follows from the sums with no further look at the rows.

    `total_squares` is the weighted sum of the rows' squared norms: (replicates,).
    """
    # |x - c|² = |x|² - 2 x·c + |c|², summed over the rows. The terms nearly cancel, so they need float64.
    centres = centres.astype(float)
    products = (sums * centres).sum(axis=(1, 2))
    centre_squares = (counts * (centres**2).sum(axis=2)).sum(axis=1)
    return Step(sums=sums, counts=counts, inertia=total_squares - 2 * products + centre_squares)
