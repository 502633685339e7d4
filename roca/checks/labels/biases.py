"""Each labeller's bias and spread, where the label is a number."""

import numpy as np
import pyarrow as pa
import scipy

from roca.checks.labels.labellers import FAR_OUT_P, MIN_ROWS, STANDOUT_P, ByLabeller
from roca.checks.labels.result import Labeller
from roca.learning.numbers.errors import NumberScores
from roca.learning.numbers.warp import Warp

# In deviations of the noise. One wild label must not make a bias.
_FURTHEST = 4
# Each pair is what stands out, and what stands far out. A bias is in deviations of a typical labeller's noise.
_BIASES = (0.5, 1.5)
_TIMES_SPREAD = (1.5, 2.5)
# The variance of the log of a deviation is about this over the rows, where the noise has long tails.
_VARIANCE_OF_LOG_SPREAD = 1.0
_TINY = 1e-12


class BiasTally(ByLabeller):
    def _rows_of(self, counts: np.ndarray) -> float:
        return counts[0]

    def add(
        self, names: pa.Array, numbers: np.ndarray, scores: NumberScores, warp: Warp, is_suspect: np.ndarray
    ) -> None:
        is_known = names.is_valid().to_numpy(zero_copy_only=False)
        encoded = names.drop_null().dictionary_encode()
        kept = _FURTHEST / np.maximum(np.abs(scores.deviations), _FURTHEST)
        centre = warp.apply(scores.expected)
        residuals = warp.undo(centre + kept * (warp.apply(numbers) - centre)) - scores.expected
        moments = (np.power(own, power) for own in (kept * scores.deviations, residuals) for power in (1, 2))
        columns = [np.ones(len(kept)), is_suspect, *moments]
        sums = np.column_stack([np.bincount(encoded.indices.to_numpy(), own[is_known]) for own in columns])
        self._take(zip(encoded.dictionary.to_pylist(), sums, strict=True))

    def estimate(self) -> list[Labeller]:
        """The worst come first. Each is held against the typical labeller, whom one bad one does not move."""
        names = self._busiest()
        if not names:
            return []
        rows, *sums = np.array([self._counts[name] for name in names]).T
        suspect_share, level, squares, bias, squared_residuals = sums / rows

        def typical(values: np.ndarray) -> float:
            return float(np.quantile(values, 0.5, weights=rows, method="inverted_cdf"))

        noise = np.sqrt(np.maximum(squares - np.square(level), _TINY))
        offsets = np.abs(level - typical(level)) / typical(noise)
        ratios = noise / typical(noise)
        others = np.maximum(rows.sum() - rows, 1)
        by_offset = 2 * scipy.stats.norm.sf(offsets / np.sqrt(np.square(np.maximum(ratios, 1)) / rows + 1 / others))
        by_ratio = scipy.stats.norm.sf(np.log(ratios) / np.sqrt(_VARIANCE_OF_LOG_SPREAD * (1 / rows + 1 / others)))

        def stand_out(degree: int, alpha: float) -> np.ndarray:
            is_biased = (offsets >= _BIASES[degree]) & (len(names) * by_offset < alpha)
            is_noisy = (ratios >= _TIMES_SPREAD[degree]) & (len(names) * by_ratio < alpha)
            return (is_biased | is_noisy) & (np.minimum(rows, others) >= MIN_ROWS)

        stands_out, stands_far_out = stand_out(0, STANDOUT_P), stand_out(1, FAR_OUT_P)
        labellers = [
            Labeller(
                name=names[code],
                rows=round(rows[code]),
                rate=None,
                interval=None,
                disagreement=suspect_share[code],
                stands_out=stands_out[code],
                stands_far_out=stands_far_out[code],
                bias=bias[code] - typical(bias),
                spread=np.sqrt(max(squared_residuals[code] - bias[code] ** 2, 0)),
            )
            for code in np.argsort(-np.hypot(offsets, ratios), kind="stable")
        ]
        return sorted(labellers, key=lambda labeller: not labeller.stands_out)
