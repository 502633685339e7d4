"""Explain a suspect column's flagged cells, and find the damaged cells that its first sign missed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from roca.checks.cells.fit import Contradicted, Fit
from roca.checks.cells.misfit import Misfit
from roca.checks.cells.relations import NumberTerm, Predictor
from roca.checks.cells.repairs import Mixture, Repair, find_repair
from roca.checks.cells.signs import Cells, Far, OffGrid, OffLevel, Sign, about
from roca.checks.cells.suspect import Suspect
from roca.checks.cells.track import Track
from roca.study.order import are_scattered
from roca.table.flag_list import Texts
from roca.text import named

WHOLE_COLUMN = 0.9
_MOSTLY = 0.8
_TIMES_FLAGGED = 6
# In deviations of the residuals.
_UNMOVED = 0.4
_OFF = 2
_SOME = 0.4
_MIN_ROWS_TO_REJECT = 10
_MAX_EXCHANGED = 24
# A value with this share of the earlier rows is sound, unless it has grown this much.
_COMMON = 0.01
_GROWN = 1.5


@dataclass(frozen=True)
class Restorable(Sign):
    predictor: Predictor
    fit: Fit
    mixture: Mixture
    # These values are as common as ever, which a smooth curve cannot know.
    ordinary: np.ndarray
    reason = "restored by a repair"

    def marks(self, cells: Cells) -> np.ndarray:
        numbers = cells.numbers(self.column)
        expectation = self.fit.expectation(numbers, self.predictor.predict(cells))
        return self.mixture.are_damaged(numbers, expectation) & ~np.isin(numbers, self.ordinary)

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return restored_text(self.mixture.repair, cells.numbers(self.column)[chosen])


@dataclass(frozen=True)
class Copied(Sign):
    source: str
    reason = "copied from another column"

    def marks(self, cells: Cells) -> np.ndarray:
        return cells.numbers(self.column) == cells.numbers(self.source)

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return f"another value than that of {self.source}"


def restored_text(repair: Repair, numbers: np.ndarray) -> Texts:
    return about(repair.undo(numbers), 7 if repair.prior else 3)


def explained(
    suspect: Suspect,
    misfit: Misfit,
    predictor: Predictor,
    cells: Cells,
    step: float | None,
    tracks: Mapping[str, Track],
) -> Suspect:
    """`cells` are the new delivery's sample."""
    track = misfit.track
    is_marked = _marked(suspect, track, cells)
    cut = misfit.cut(is_marked)
    is_flagged = is_marked if cut is None else is_marked | (misfit.misfits[track.new] > cut)
    widened = suspect if cut is None else _with_signs(suspect, Contradicted(track.name, predictor, misfit.fit, cut))
    leaves_bulk = abs(misfit.fit.level) < _UNMOVED and is_flagged.any() and not suspect.is_whole
    widened = replace(widened, leaves_bulk=bool(leaves_bulk))
    if not isinstance(misfit.fit.term, NumberTerm):
        return widened
    if source := _source(track, is_flagged, tracks):
        finding = f"holds the value of {named(source)}"
        return Suspect(
            track.name, finding, [Copied(track.name, source)], is_faint=suspect.is_faint, is_clear=suspect.is_clear
        )
    return _repaired(suspect, misfit, predictor, cells, step, is_flagged) or widened


def _repaired(
    suspect: Suspect, misfit: Misfit, predictor: Predictor, cells: Cells, step: float | None, is_flagged: np.ndarray
) -> Suspect | None:
    track = misfit.track
    certain = [sign for sign in suspect.signs if isinstance(sign, Far | OffGrid | OffLevel)]
    is_certain = _marked(replace(suspect, signs=certain), track, cells)
    has_moved = misfit.has_moved(wariness=1)
    if has_moved:
        is_flagged = is_flagged | (np.abs(misfit.residuals[track.new]) > _OFF)
    # Where only some cells are damaged, the sound ones lie at the delivery's own level.
    fit = misfit.fit
    if not has_moved and abs(fit.level) < _OFF / 2 and is_flagged.mean() < _SOME:
        fit = replace(fit, intercept=fit.intercept + fit.level * fit.spread)
    fit = replace(fit, spread=fit.spread * misfit.widening)
    expectation = fit.expectation(track.new_values, misfit.predicted[track.new])
    mixture = find_repair(track.new_values, expectation, is_flagged, is_certain, step)
    # A slight change of all cells can be fitted to a few odd ones, but is not what flagged them.
    if mixture is None or mixture.share > _TIMES_FLAGGED * is_flagged.mean() + (1 - WHOLE_COLUMN):
        return None
    signs: list[Sign] = list(certain)
    # A repair that leaves the grid leaves it in every damaged cell, so those are all flagged already.
    is_off_grid = any(isinstance(sign, OffGrid) for sign in signs)
    if mixture.step or not is_off_grid:
        signs.append(Restorable(track.name, predictor, fit, mixture, _ordinary_values(track)))
    repaired = with_repair(replace(suspect, signs=signs), mixture.repair)
    # A repair can beat the others and still leave every cell likelier sound than damaged.
    restored = _marked(repaired, track, cells).sum()
    if not restored:
        return None
    # An estimated factor or offset can be fitted to a change in the world too, and so can an episode.
    is_known = (mixture.repair.is_round and mixture.step == step) or (mixture.repair.prior > 0 and is_off_grid)
    is_episode = track.is_serial and not are_scattered(is_flagged)
    is_clear = is_known and not is_episode and min(is_flagged.sum(), restored) >= _MIN_ROWS_TO_REJECT
    if mixture.share >= WHOLE_COLUMN:
        return replace(repaired, kind="rescaled" if mixture.repair.is_other_unit else repaired.kind)
    return replace(repaired, is_clear=suspect.is_clear or bool(is_clear))


def with_repair(suspect: Suspect, repair: Repair) -> Suspect:
    ending = f": {repair.hint}?" if repair.hint else "."
    return replace(suspect, finding=repair.finding, ending=ending, repair=repair, is_whole=False, partners=())


def with_exchanges(suspects: Sequence[Suspect], cells: Cells) -> list[Suspect]:
    """Two columns that are far out in the same rows, each within the other's range, have changed places there."""
    limits = {
        sign.column: sign.limits
        for suspect in suspects[:_MAX_EXCHANGED]
        for sign in suspect.signs
        if isinstance(sign, Far)
    }
    marks = {suspect.column: suspect.marks(cells) for suspect in suspects if suspect.column in limits}

    def holds_cells_of(name: str, other: str) -> bool:
        fits = marks[other] & ~limits[other].are_far(cells.numbers(name))
        return bool(marks[name].any() and fits[marks[name]].mean() >= _MOSTLY)

    found = []
    for suspect in suspects:
        name = suspect.column
        others = [
            other for other in marks if name in marks and holds_cells_of(name, other) and holds_cells_of(other, name)
        ]
        if len(others) == 1 and others != [name]:
            suspect = replace(suspect, finding=f"has changed places with {named(others[0])}", ending=".", repair=None)
        found.append(suspect)
    return found


def _marked(suspect: Suspect, track: Track, cells: Cells) -> np.ndarray:
    """For each of the track's new cells. The new sample is the end of the stack."""
    return suspect.marks(cells)[track.new - (len(track.values) - cells.table.num_rows)]


def _with_signs(suspect: Suspect, *signs: Sign) -> Suspect:
    return replace(suspect, signs=[*suspect.signs, *signs])


def _source(track: Track, is_flagged: np.ndarray, tracks: Mapping[str, Track]) -> str | None:
    """Another column that holds the same number in the flagged rows, as it otherwise hardly ever does."""
    rows = track.new[is_flagged]
    if len(np.unique(track.values[rows])) < 2:
        return None
    rarely = (1 - _MOSTLY) * len(rows) / len(track.new)
    for name, other in tracks.items():
        is_copied = other.is_numeric and np.mean(other.values[rows] == track.values[rows]) >= _MOSTLY
        if is_copied and np.mean(other.values[track.old] == track.old_values) < rarely:
            return name
    return None


def _ordinary_values(track: Track) -> np.ndarray:
    values, counts = np.unique(track.old_values, return_counts=True)
    is_common = counts >= _COMMON * len(track.old)
    now = np.array([np.mean(track.new_values == value) for value in values[is_common]])
    return values[is_common][now <= _GROWN * counts[is_common] / len(track.old)]
