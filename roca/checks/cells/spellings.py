"""Categories that no earlier delivery had, and those among them that misspell a known one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import rapidfuzz

from roca.checks.cells.signs import Cells, Sign
from roca.checks.cells.suspect import Suspect
from roca.study.usual import Excess
from roca.table.arrays import MISSING
from roca.table.flag_list import Texts
from roca.table.values import as_categories, respelt
from roca.text import named

# These bound the time that matching takes.
_MAX_MATCHED = 3000
_LONGEST = 200
# No two texts that were cut to that length differ by more.
_ANY_SLIPS = _LONGEST
# Each so many characters allow one slip.
_CHARACTERS_A_SLIP = 8
_MIN_CHARACTERS = 3
_MIN_ROWS_OF_KNOWN = 3
_TIMES_USUAL = 3
_FLOOR = 0.004
_SURPRISE = 3
_CLEAR_SURPRISE = 6
# A part that is at most this share of the whole is a small one.
_LITTLE = 0.25
# In a first delivery, a misspelling is this much rarer than its value, which has so many letters.
_OWN_RARITY = 8
_OWN_MIN_LETTERS = 5
_OWN_MIN_SPELLINGS = 3
_OWN_FLOOR = 0.01

_Counts = Mapping[str, int]


@dataclass(frozen=True)
class Stranger(Sign):
    known: pa.Array
    # A stranger may misspell one of these, of which the commonest comes first.
    common: Sequence[str]
    most_slips: int = _ANY_SLIPS
    reason = "never seen before"

    def marks(self, cells: Cells) -> np.ndarray:
        text = as_categories(cells.table, self.column)
        return pc.and_not(text.is_valid(), pc.is_in(text, self.known)).to_numpy(zero_copy_only=False)

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return self._meant(cells, chosen).fill_null("a value of earlier deliveries")

    def _meant(self, cells: Cells, chosen: np.ndarray) -> pa.Array:
        text = as_categories(cells.table, self.column).take(chosen)
        strangers = text.unique().to_pylist()
        return respelt(text, dict.fromkeys(strangers) | find_misspellings(strangers, self.common, self.most_slips))


@dataclass(frozen=True)
class Misspelt(Stranger):
    reason = "another spelling"

    def marks(self, cells: Cells) -> np.ndarray:
        marks = super().marks(cells).copy()
        marks[marks] = self._meant(cells, np.flatnonzero(marks)).is_valid().to_numpy(zero_copy_only=False)
        return marks


@dataclass(frozen=True)
class Slips(Sign):
    """Misspellings that are known already."""

    meant: Mapping[str, str]
    reason = "another spelling"

    def marks(self, cells: Cells) -> np.ndarray:
        return np.isin(cells.categories(self.column), list(self.meant))

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return respelt(as_categories(cells.table, self.column).take(chosen), self.meant)


def find_misspellings(strangers: Sequence[str], known: Sequence[str], most_slips: int = _ANY_SLIPS) -> dict[str, str]:
    """The known value that each stranger is, but for a slip, other marks, another order, a loss or an addition."""
    strangers = strangers[:_MAX_MATCHED]
    if not strangers or not known:
        return {}
    forms, known_forms = ([_plain(text) for text in texts] for texts in (strangers, known))
    lengths = np.array([len(form) for form in known_forms])
    slips = rapidfuzz.process.cdist(forms, known_forms, scorer=rapidfuzz.distance.OSA.distance)
    in_order = (np.array([hash(tuple(sorted(form.split()))) for form in each]) for each in (forms, known_forms))
    slips[np.equal.outer(*in_order)] = 0
    is_slip = slips <= np.where(lengths < _MIN_CHARACTERS, 0, 1 + lengths // (2 * _CHARACTERS_A_SLIP))
    # Only where nothing but insertions part the two can the stranger hold the whole value.
    added = np.array([len(form) for form in forms])[:, None] - lengths
    is_extended = (slips == added) & (added <= np.maximum(_MIN_CHARACTERS, lengths // _CHARACTERS_A_SLIP))
    for row, place in np.argwhere(is_extended & ~is_slip):
        is_extended[row, place] = known_forms[place] in forms[row]
    is_shortened = (slips == -added) & (-added <= lengths / 2)
    for row, place in np.argwhere(is_shortened & ~is_slip):
        is_shortened[row, place] = _lacks_a_character(forms[row], known_forms[place])
    distances = np.where((is_slip | is_extended | is_shortened) & (lengths > 0) & (slips <= most_slips), slips, np.inf)
    nearest = distances.argmin(axis=1)
    return {
        stranger: known[place]
        for stranger, place, own in zip(strangers, nearest, distances, strict=True)
        if np.isfinite(own[place])
    }


def _lacks_a_character(stranger: str, known: str) -> bool:
    """Whether one character, or all that ASCII lacks, were dropped wherever they stood."""
    lost = set(known) - set(stranger)
    is_rest = stranger == "".join(character for character in known if character not in lost)
    return is_rest and (len(lost) == 1 or not any(map(str.isascii, lost)))


def _plain(text: str) -> str:
    """In lower case, and without marks at its ends."""
    return rapidfuzz.utils.default_process(text[:_LONGEST])


def stranger_sign(name: str, earlier: Sequence[_Counts]) -> Stranger:
    known = sum(map(Counter, earlier), Counter[str]())
    return Stranger(name, pa.array(list(known), pa.string()), _common(known))


def misspelt_column(name: str, earlier: Sequence[_Counts], new: _Counts) -> Suspect | None:
    """Some columns bring near twins of their values all the time, so these too are held against what is usual."""
    # Among short codes every new one is a slip of some other, but one that only has other marks still stands out.
    return _misspelt_by(name, earlier, new, most_slips=_ANY_SLIPS) or _misspelt_by(name, earlier, new, most_slips=0)


def _misspelt_by(name: str, earlier: Sequence[_Counts], new: _Counts, most_slips: int) -> Suspect | None:
    known = sum(map(Counter, earlier), Counter[str]())
    rows = sum(new.values())
    meant = find_misspellings([value for value in _common(new, 1) if value not in known], _common(known), most_slips)
    misspelt = sum(new[value] for value in meant)
    if misspelt < _FLOOR * rows or not meant:
        return None
    usual = max(_misspelt_share(own, known - Counter(own), most_slips) for own in earlier)
    excess = Excess(misspelt, rows, usual, known.total())
    if not excess.is_unheard_of and not excess.exceeds(_TIMES_USUAL, _FLOOR, _SURPRISE):
        return None
    stranger = stranger_sign(name, earlier)
    unmatched = [count for value, count in new.items() if value not in known and value not in meant]
    novelty = sum(count == 1 for count in known.values()) / known.total()
    # Where new values are rare anyway, the rare ones that match nothing are the same fault.
    are_slips = novelty * rows < _LITTLE * sum(unmatched) and max(unmatched) <= _LITTLE * (misspelt + sum(unmatched))
    sign = stranger if are_slips else Misspelt(name, stranger.known, stranger.common, most_slips)
    # A single new value may be a real one that happens to look like another, and so may any short code.
    words = sum(len(word) >= _MIN_CHARACTERS for word in meant.values())
    return _suspect(sign, meant, is_clear=words > 1 and excess.surprise >= _CLEAR_SURPRISE and not usual)


def own_misspellings(name: str, counts: _Counts) -> Suspect | None:
    """A first delivery can only show rare near twins of its common words."""
    words = [value for value in _common(counts) if sum(map(str.isalpha, value)) >= _OWN_MIN_LETTERS]
    rare = [value for value, count in counts.items() if count < _MIN_ROWS_OF_KNOWN and value != MISSING]
    meant = {
        value: word
        for value, word in find_misspellings(rare, words).items()
        if counts[word] >= _OWN_RARITY * counts[value] and _digits(value) == _digits(word)
    }
    if len(meant) < _OWN_MIN_SPELLINGS or sum(counts[value] for value in meant) < _OWN_FLOOR * sum(counts.values()):
        return None
    return _suspect(Slips(name, meant), meant, is_clear=False)


def _suspect(sign: Sign, meant: Mapping[str, str], is_clear: bool) -> Suspect:
    value, word = next(iter(meant.items()))
    return Suspect(
        sign.column, f"holds other spellings, such as {named(value)} for {named(word)},", [sign], is_clear=is_clear
    )


def _misspelt_share(own: _Counts, others: _Counts, most_slips: int) -> float:
    """A single delivery has no others, so its own rare values stand for the new ones."""
    strangers = [value for value, count in own.items() if value not in others and (others or count == 1)]
    misspelt = find_misspellings(strangers, _common(others or own), most_slips)
    return sum(own[value] for value in misspelt) / sum(own.values())


def _common(counts: _Counts, least: int = _MIN_ROWS_OF_KNOWN) -> list[str]:
    return [value for value, count in Counter(counts).most_common(_MAX_MATCHED) if count >= least]


def _digits(text: str) -> list[str]:
    return [character for character in text if character.isdigit()]
