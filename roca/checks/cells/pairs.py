"""Values that do not go together, in columns of which one settles the other, as a postcode settles the town."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from roca.checks.cells.signs import Cells, Sign
from roca.checks.cells.suspect import Suspect
from roca.checks.cells.track import Track
from roca.table.flag_list import Texts
from roca.text import listed

_MAX_COLUMNS = 24
_MAX_PARTNERS = 4
# A column with fewer values settles nothing that the linear model misses.
_MIN_LEVELS = 6
_MIN_ROWS_OF_VALUE = 3
# Two columns are linked if a pair of known values is new this rarely, and would be new this often by chance.
_RARELY_NEW = 0.03
_OFTEN_NEW = 0.3
_TIMES_USUAL = 3
_FLOOR = 0.005
_SURPRISE = 5
_SAME_ROWS = 0.5
_MOSTLY = 0.7


@dataclass(frozen=True)
class _Link:
    """The pairs that two columns have had. Values are given by their codes, and an unknown one is -1."""

    is_seen: np.ndarray

    @classmethod
    def of(cls, first: np.ndarray, second: np.ndarray, shape: tuple[int, int]) -> Self:
        both = (first >= 0) & (second >= 0)
        counts = np.bincount(first[both] * shape[1] + second[both], minlength=shape[0] * shape[1]).reshape(shape)
        # Nothing is strange beside a value that is rare, and the last row and column stand for unknown ones.
        is_rare = (counts.sum(axis=1) < _MIN_ROWS_OF_VALUE)[:, None] | (counts.sum(axis=0) < _MIN_ROWS_OF_VALUE)
        return cls(np.pad((counts > 0) | is_rare, (0, 1), constant_values=True))

    def are_strange(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return ~self.is_seen[first, second]


@dataclass(frozen=True)
class Unpaired(Sign):
    # The known values of this column and of its partners.
    levels: Mapping[str, pd.Index]
    links: Mapping[str, _Link]
    reason = "does not go with its row"

    def marks(self, cells: Cells) -> np.ndarray:
        codes = {name: own.get_indexer(cells.values(name, own.dtype != object)) for name, own in self.levels.items()}
        return _is_outvoted([link.are_strange(codes[self.column], codes[name]) for name, link in self.links.items()])

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return f"a value that goes with {', '.join(self.links)}"


def unpaired_columns(tracks: Sequence[Track], wariness: float, rng: np.random.Generator) -> list[Suspect]:
    """One wrong cell is strange beside all its partners, and each partner only beside it. So it is the one named."""
    by_name = {track.name: track for track in tracks}
    levels = {name: own for name, track in by_name.items() if (own := _levels(track)) is not None}
    levels = dict(sorted(levels.items(), key=lambda item: -len(item[1]))[:_MAX_COLUMNS])
    codes = {name: own.get_indexer(by_name[name].values) for name, own in levels.items()}

    def learn(name: str, partner: str, rows: np.ndarray) -> _Link:
        return _Link.of(codes[name][rows], codes[partner][rows], (len(levels[name]), len(levels[partner])))

    strength: dict[str, dict[str, float]] = {name: {} for name in levels}
    for name, partner in combinations(levels, 2):
        if len(levels[name]) >= _MIN_LEVELS:
            learnt, tried = np.array_split(rng.permutation(by_name[name].old), 2)
            link = learn(name, partner, learnt)
            by_chance = link.are_strange(codes[name][tried], rng.permutation(codes[partner][tried])).mean()
            if (
                by_chance >= _OFTEN_NEW
                and link.are_strange(codes[name][tried], codes[partner][tried]).mean() <= _RARELY_NEW
            ):
                strength[name][partner] = strength[partner][name] = by_chance

    found = []
    for name, linked in strength.items():
        track = by_name[name]
        partners = sorted(linked, key=lambda partner: -linked[partner])[:_MAX_PARTNERS]
        marks = np.zeros(len(track.values), bool)
        for rows, rest in zip([track.new, *track.earlier], [track.old, *track.rests()], strict=True):
            votes = [learn(name, other, rest).are_strange(codes[name][rows], codes[other][rows]) for other in partners]
            marks[rows] = _is_outvoted(votes) if votes else False
            if not marks[track.new].any():
                break
        if track.excess(marks).exceeds(_TIMES_USUAL, wariness**2 * _FLOOR, _SURPRISE):
            links = {other: learn(name, other, track.old) for other in partners}
            found.append(
                (track.new[marks[track.new]], Unpaired(name, {each: levels[each] for each in (name, *partners)}, links))
            )
    return _first_for_the_same_rows(found)


def _levels(track: Track) -> pd.Index | None:
    """The values that repeat, if most cells have one."""
    if track.is_numeric and len(np.unique(track.old_values)) > len(track.old) / 2:
        return None
    counts = pd.Series(track.old_values, dtype=track.values.dtype).value_counts()
    common = counts[counts >= _MIN_ROWS_OF_VALUE]
    if len(common) < 2 or common.sum() < _MOSTLY * len(track.old):
        return None
    return pd.Index(common.index, dtype=track.values.dtype)


def _is_outvoted(votes: list[np.ndarray]) -> np.ndarray:
    return np.mean(votes, axis=0) >= 0.5


def _first_for_the_same_rows(found: list[tuple[np.ndarray, Unpaired]]) -> list[Suspect]:
    suspects = []
    taken = np.empty(0, int)
    for rows, sign in sorted(found, key=lambda each: (-len(each[0]), -len(each[1].levels[each[1].column]))):
        if np.isin(rows, taken).mean() < _SAME_ROWS:
            finding = f"does not go with {listed(list(sign.links))}"
            # Of two columns that only have each other, either may be the wrong one.
            suspects.append(
                Suspect(
                    sign.column,
                    finding,
                    [sign],
                    is_faint=True,
                    partners=list(sign.links) if len(sign.links) == 1 else [],
                )
            )
            taken = np.union1d(taken, rows)
    return suspects
