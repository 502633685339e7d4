"""Whether a column's new cells fit their rows worse than usual, and from which misfit on they are damaged."""

import functools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from roca.checks.cells.fit import Fit
from roca.checks.cells.relations import CategoryTerm, Term
from roca.checks.cells.track import Track
from roca.checks.cells.wariness import CALM
from roca.study.order import are_scattered, run_starts, running_median, serial_correlation
from roca.study.usual import Excess
from roca.table.conditioning import quantiles

# A weaker correlation with the prediction is taken for none.
_LEAST_CORRELATION = 0.1
# In normal scores.
_LEAST_SPREAD = 0.03
# The misfits that so many earlier cells exceed, and the share of the new cells above what is usual for each.
_TAILS = {0.15: 0.04, 0.05: 0.02, 0.01: 0.008, 0.002: 0.004, 0.0003: 0.003}
_TIMES_USUAL = 1.5
_FLOOR_IF_RESTLESS = 0.02
_SURPRISE = 5
# The same for a misfit that is so many times as large as the rarest earlier ones.
_UNHEARD_OF = {0.0005: 1.3, 0.005: 2.2}
_UNHEARD_OF_FLOOR = 0.002
_UNHEARD_OF_SURPRISE = 3.2
# A column that is more restless than this raises the bar for itself.
_RESTLESS = 1.3
_MOST_OWN_WARINESS = 2.5
# Bad fits that are mostly one number are a new kind of row, or else a pile.
_ONE_NUMBER = 0.6
# Where the marked cells of earlier deliveries come in runs this long, a run is one episode and counts once.
_EPISODE = 1.3
# A column's level has moved by so many of its residuals' deviations, and so many times as far as it ever has.
_LEVEL_DEVIATIONS = 2
_LEVEL_TIMES_USUAL = 4
# A column has come loose if it keeps less than this share of its usual tie, by so many standard errors.
_LOOSE = 0.95
_LOOSE_ERRORS = 4.2
_MOST_CORRELATION = 0.999
_SMOOTH = 0.8
_CUTS = (0.2, 0.1, 0.05, 0.03, 0.02, 0.01, 0.005, 0.002, 0.0005, 0)
# Of the flagged cells, this share should be damaged. Under the second, none is flagged.
_WANTED_PRECISION = 0.9
_LEAST_PRECISION = 0.7
# A cost grows as half the square of a residual up to about this, and then slowly.
_SOFTENING = 15
_LEAST_CHANCE = 0.005
# The bulk is this share of the misfits, from the smallest up.
_BULK = 0.6
_WIDENED_BY_A_FAULT = 1.2
_LEAST_BULK = 0.1
# The neighbours are asked if the new rows are still in order, and if that leaves this share of the residuals.
_STILL_SERIAL = 0.15
_WORTH_NEIGHBOURS = 0.8
_USUAL_LEAPS = 0.97


@dataclass(frozen=True)
class Misfit:
    """One column in the stacked rows."""

    track: Track
    fit: Fit
    # Both are (rows, the term's width).
    encoded: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, track: Track, term: Term, encoded: np.ndarray, predicted: np.ndarray) -> Self:
        if isinstance(term, CategoryTerm):
            return cls(track, Fit(term), encoded, predicted)
        old = track.old[term.is_usable(track.old_values)]
        own, guess = encoded[old, 0], predicted[old, 0]
        slope, correlation = _tie(own, guess)
        slope = slope if correlation >= _LEAST_CORRELATION else 0.0
        errors = own - slope * guess
        fit = Fit(term, float(errors.mean()), slope, max(float(errors.std()), _LEAST_SPREAD))
        if track.is_serial and not track.is_sparser and serial_correlation(track.new_values) >= _STILL_SERIAL:
            by_neighbours = _with_neighbours(fit, track.values[old], predicted[old])
            if by_neighbours.spread < _WORTH_NEIGHBOURS * fit.spread:
                return cls(track, by_neighbours, encoded, predicted)
        level = _densest_half(fit.residuals(track.new_values, predicted[track.new]))
        return cls(track, replace(fit, level=level), encoded, predicted)

    @cached_property
    def residuals(self) -> np.ndarray:
        """Those of a numeric column, with NaN for the cells that do not count."""
        residuals = np.full(len(self.track.values), np.nan)
        for rows in (*self.track.earlier, self.track.new):
            residuals[rows] = self.fit.residuals(self.track.values[rows], self.predicted[rows])
        return residuals

    @cached_property
    def _levels(self) -> list[float]:
        """Those of the earlier groups."""
        return [0 if self.fit.leap else _densest_half(self.residuals[rows]) for rows in self.track.earlier]

    @cached_property
    def misfits(self) -> np.ndarray:
        track = self.track
        if not track.is_numeric:
            return self.fit.misfits(track.values, self.predicted)
        misfits = np.abs(self.residuals)
        for rows, level in zip([*track.earlier, track.new], [*self._levels, self.fit.level], strict=True):
            misfits[rows] = self.fit.of_residuals(self.residuals[rows], level)
        return misfits

    def _scale_of(self, rows: np.ndarray) -> float:
        """A restless month widens the bulk of the misfits along with their tail, and a fault in some rows does not."""
        track = self.track
        if not track.is_numeric or (track.is_steady and not track.is_serial):
            return 1
        return max(1, _bulk_of(self.misfits[rows]) / self._usual_bulk)

    @property
    def widening(self) -> float:
        """That of the new delivery, beyond what damaged cells can have caused."""
        return max(1, self._scale_of(self.track.new) / _WIDENED_BY_A_FAULT)

    @cached_property
    def _usual_bulk(self) -> float:
        return max(_bulk_of(self.misfits[self.track.old]), _LEAST_BULK)

    @cached_property
    def _misfits_at_own_scale(self) -> np.ndarray:
        misfits = self.misfits.copy()
        for rows in (*self.track.earlier, self.track.new):
            misfits[rows] /= self._scale_of(rows)
        return misfits

    @property
    def cost(self) -> float:
        """About the log-likelihood that each new row loses by this column. The one at fault loses most."""
        track = self.track
        if isinstance(term := self.fit.term, CategoryTerm):
            chances = np.where(self.encoded > 0, self.predicted + term.shares, 0).sum(axis=1)
            costs = -np.log(np.clip(chances, _LEAST_CHANCE, 1))
        else:
            costs = _SOFTENING * np.log1p(np.square(self.residuals) / (2 * _SOFTENING))
        return float(costs[track.new].mean() - costs[track.old].mean())

    def has_more_bad_fits(self, wariness: float) -> bool:
        track = self.track
        if track.is_serial and not track.is_numeric:
            return False
        wariness = max(wariness, self._own_wariness)
        cuts = quantiles(self.misfits[track.old], [1 - tail for tail in _TAILS])
        for (tail, floor), cut in zip(_TAILS.items(), cuts, strict=True):
            bad = track.new_values[self.misfits[track.new] > cut]
            if len(bad) < (_TIMES_USUAL * tail + floor) * len(track.new) or (track.is_numeric and _are_one_number(bad)):
                continue
            marks = track.held_out_marks(functools.partial(_learn_cut, tail), self._misfits_at_own_scale)
            floor += (wariness - 1) * _FLOOR_IF_RESTLESS
            if self._episodes(marks).exceeds(wariness * _TIMES_USUAL, floor, _SURPRISE):
                return True
        return (track.is_numeric or wariness <= CALM) and self._has_unheard_of_misfits(wariness)

    def _has_unheard_of_misfits(self, wariness: float) -> bool:
        """A few cells are enough where they fit far worse than any earlier one has."""
        track = self.track
        for tail, times in _UNHEARD_OF.items():
            stretch = times * wariness**0.5
            if np.count_nonzero(self.misfits[track.new] > stretch * quantiles(self.misfits[track.old], 1 - tail)) < 3:
                continue
            learn = functools.partial(_learn_cut, tail, stretch=stretch)
            marks = track.held_out_marks(learn, self._misfits_at_own_scale)
            if self._episodes(marks).exceeds(2 * _TIMES_USUAL, wariness * _UNHEARD_OF_FLOOR, _UNHEARD_OF_SURPRISE):
                return True
        return False

    @property
    def _own_wariness(self) -> float:
        """The neighbours follow a level wherever it goes."""
        return 1 if self.fit.leap else float(np.clip(self.track.restlessness / _RESTLESS, 1, _MOST_OWN_WARINESS))

    def _episodes(self, marks: np.ndarray) -> Excess:
        """Where the world comes in runs, a run of bad fits counts once."""
        track = self.track
        starts = run_starts(marks)
        comes_in_runs = marks[track.old].sum() > _EPISODE * starts[track.old].sum() or track.is_serial
        return track.excess(starts if comes_in_runs else marks)

    def has_moved(self, wariness: float) -> bool:
        """Whether the bulk of its numbers has left the level that their rows imply."""
        level = abs(self.fit.level)
        if level < _LEVEL_DEVIATIONS:
            return False
        least = max(np.sqrt(wariness) * _LEVEL_DEVIATIONS, _LEVEL_TIMES_USUAL * max(np.abs(self._levels)))
        return level >= least and self.track.is_steady

    def has_come_loose(self, wariness: float) -> bool:
        """Whether it follows its predictions less than it ever has, as after a join to the wrong rows."""
        track = self.track

        def tie(rows: np.ndarray) -> tuple[float, float]:
            return _tie(self.encoded[rows], self.predicted[rows])

        slope, correlation = tie(track.new)
        # A column that hardly varies any more cannot follow anything.
        has_narrowed = self.encoded[track.new].std() < self.encoded[track.old].std() / 2
        if has_narrowed or correlation > _LOOSE * tie(track.old)[1]:
            return False
        slopes, correlations = np.array([tie(rows) for rows in (*track.earlier, track.old_at_new_classes)]).T
        # On Fisher's scale, a correlation's error does not depend on its size.
        now, *usual = np.arctanh(np.clip([correlation, *correlations], -_MOST_CORRELATION, _MOST_CORRELATION))
        error = max(np.sqrt(1 / len(track.new) + 1 / len(track.old)), np.ptp(usual) / 2)
        is_looser = np.mean(usual) - now > np.sqrt(max(wariness, self._own_wariness)) * _LOOSE_ERRORS * error
        # A series that is as smooth as ever has not been joined to other rows, whatever its partners do.
        is_smooth = track.is_serial and serial_correlation(track.new_values) > _SMOOTH * track.usual_serial_correlation
        return bool(is_looser and slope < _LOOSE * slopes.mean() and not is_smooth)

    @property
    def keeps_most_of_its_tie(self) -> bool:
        now, usual = (_tie(self.encoded[rows], self.predicted[rows])[0] for rows in (self.track.new, self.track.old))
        return now > usual / 3

    def cut(self, is_flagged: np.ndarray) -> float | None:
        """The least misfit above which nearly all of the new cells that are not flagged yet are more than usual."""
        track = self.track
        best: tuple[float, float | None] = (_LEAST_PRECISION, None)
        old = self._misfits_at_own_scale[track.old]
        scale = self.widening
        unheard_of = [times * float(quantiles(old, 1 - tail)) for tail, times in _UNHEARD_OF.items()]
        cuts = [*quantiles(old, [1 - tail for tail in _CUTS]).tolist(), *unheard_of]
        for cut in sorted(cuts):
            marks = self._misfits_at_own_scale > cut
            marks[track.new] = self.misfits[track.new] > scale * cut
            marks[track.new[is_flagged]] = False
            if track.is_serial and not are_scattered(marks[track.new]):
                continue
            excess = replace(track.excess(marks), rows=int((~is_flagged).sum()))
            usual = excess.usual + 1 / excess.usual_rows
            if excess.exceeds(self._own_wariness, 0, _SURPRISE - 1):
                precision = 1 - usual * (1 - excess.share) / excess.share
                if precision >= _WANTED_PRECISION:
                    return scale * cut
                best = (precision, scale * cut) if precision > best[0] else best
        if best[1] is None and track.is_numeric and not is_flagged.any():
            return scale * min(unheard_of)
        return best[1]


def _with_neighbours(fit: Fit, numbers: np.ndarray, predicted: np.ndarray) -> Fit:
    errors = fit.residuals(numbers, predicted) * fit.spread
    leaps = np.abs(errors - running_median(errors))
    by_neighbours = replace(fit, leap=max(float(quantiles(leaps, _USUAL_LEAPS)), _LEAST_SPREAD), spread=1)
    return replace(by_neighbours, spread=max(float(by_neighbours.residuals(numbers, predicted).std()), _LEAST_SPREAD))


def _are_one_number(numbers: np.ndarray) -> bool:
    return bool(np.unique(numbers, return_counts=True)[1].max() > _ONE_NUMBER * len(numbers))


def _bulk_of(misfits: np.ndarray) -> float:
    return float(np.sort(misfits)[: int(_BULK * len(misfits)) + 1].mean())


def _learn_cut(tail: float, misfits: np.ndarray, stretch: float = 1) -> functools.partial[np.ndarray]:
    return functools.partial(np.less, stretch * quantiles(misfits, 1 - tail))


def _tie(own: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    """The slope of a column on its prediction, and their correlation."""
    own = own - own.mean(axis=0)
    predicted = predicted - predicted.mean(axis=0)
    product = float(np.vdot(own, predicted))
    squares = max(float(np.vdot(predicted, predicted)), 1e-12)
    return product / squares, product / np.sqrt(squares * max(float(np.vdot(own, own)), 1e-12))


def _densest_half(residuals: np.ndarray) -> float:
    """The median of the shortest half, which a damaged third does not move."""
    ordered = np.sort(residuals)
    half = len(ordered) // 2
    start = int((ordered[half:] - ordered[: len(ordered) - half]).argmin())
    return float(ordered[start + half // 2])
