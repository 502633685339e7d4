"""The signs that a number shows whatever its row holds: a pile, a far value, or other digits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from roca.checks.cells.beyond import beyond_all_earlier
from roca.checks.cells.digits import lost_digits, odd_digits
from roca.checks.cells.far import Bounds
from roca.checks.cells.piles import piled_value
from roca.checks.cells.signs import Cells, Far, Piled
from roca.checks.cells.suspect import Suspect
from roca.checks.cells.track import MIN_CELLS, Track
from roca.checks.cells.wariness import CALM, FEW_COLUMNS
from roca.study.movement import distance_between
from roca.study.order import are_scattered

# A Kolmogorov-Smirnov distance.
_MOVED = 0.4
_SMALL_PILE = 0.15
_OUTWEIGHS = 1.5


@dataclass(frozen=True)
class NumberScreen:
    # The new delivery's sample.
    cells: Cells
    wariness: float
    rows_per_sampled_row: float

    def suspect(self, track: Track, bounds: Bounds | None, step: float | None) -> Suspect | None:
        rounded = lost_digits(track, step, self.wariness) if track.is_settled else None
        pile = None if rounded else piled_value(track, self.wariness)
        if not track.is_settled:
            return None if pile is None or pile.is_faint else pile
        if pile and bounds and bounds.limits.are_far(self.cells.numbers(track.name)[pile.marks(self.cells)]).any():
            pile = replace(pile, is_faint=False)
        rest = track
        if pile and isinstance(sign := pile.signs[0], Piled):
            rest = track.without(track.values == sign.value)
            if len(rest.new) < MIN_CELLS or not rest.earlier:
                return pile
            # Where the whole column has moved, its common values have moved with it.
            is_small = pile.is_faint and len(rest.new) > (1 - _SMALL_PILE) * len(track.new)
            if is_small and distance_between(rest.old_values, rest.new_values) > _MOVED:
                pile = None
        found = [each for each in (self._far(rest, bounds, step), odd_digits(rest, step, self.wariness)) if each]
        # Arithmetic on a common value makes a pile too, but not one that outweighs the other damaged cells.
        if pile and all(self._marked(each) <= _OUTWEIGHS * self._marked(pile) for each in found):
            found.insert(0, pile)
        if not found:
            return rounded
        signs = [sign for suspect in found for sign in suspect.signs]
        return replace(found[0], signs=signs, is_faint=all(suspect.is_faint for suspect in found))

    def unless_the_world_moved(self, suspects: Sequence[Suspect]) -> Sequence[Suspect]:
        """Many columns of a restless stream that go somewhat beyond their ranges have carried each other along."""
        others = [suspect for suspect in suspects if not self._is_only_somewhat_far(suspect)]
        return others if self.wariness > CALM and len(suspects) - len(others) > FEW_COLUMNS else suspects

    def _far(self, track: Track, bounds: Bounds | None, step: float | None) -> Suspect | None:
        if bounds is None:
            return None
        if not bounds.find_unusual(track.new_values):
            return beyond_all_earlier(track, bounds.limits, step, self.cells.table.num_columns)
        is_far = bounds.limits.are_far(track.values)
        far = track.new_values[is_far[track.new]]
        if not bounds.limits.are_absurd(far) and track.could_be_an_episode(is_far):
            return None
        return bounds.suspect(track.name, round(len(far) * self.rows_per_sampled_row), far)

    def _marked(self, suspect: Suspect) -> int:
        return int(suspect.marks(self.cells).sum())

    def _is_only_somewhat_far(self, suspect: Suspect) -> bool:
        sign, *others = suspect.signs
        if others or not isinstance(sign, Far):
            return False
        far = self.cells.numbers(suspect.column)[sign.marks(self.cells)]
        # A column that was never negative does not drift there in scattered rows.
        has_wrong_sign = sign.limits.low >= 0 and (far < 0).all() and are_scattered(sign.marks(self.cells))
        return not sign.limits.are_absurd(far) and not has_wrong_sign
