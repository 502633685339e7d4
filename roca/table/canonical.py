"""When two spellings are one value. Every comparison of names, labels and categories goes by these rules.

Of the spellings of a value, the earlier deliveries' one is kept. So stored samples and hashes fit as they are.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

from roca.settings import Case
from roca.table.values import MISSING_TOKENS

# False comes first in each pair.
_BOOLEANS = (("false", "true"), ("0", "1"), ("no", "yes"), ("f", "t"), ("n", "y"))
_PAIR_OF = {word: pair for pair in _BOOLEANS for word in pair}
_WORD_OF_LETTER = {"f": "false", "t": "true", "n": "no", "y": "yes"}
_INVISIBLE = re.compile("[\x00\u200b\u200e\u200f\u2060\ufeff]")
# A second spelling is common from so many rows, and from this share of the rows of its value.
_COMMON_ROWS = 3
_COMMON_SHARE = 0.1
# Common second spellings matter once they fill this share of a column.
_NOTABLE_SHARE = 0.02

# Rows by spelling.
Counts = Mapping[str, int]


def tidy(text: str) -> str:
    """The text without what nobody can see in it: padding, the kind of a space, and how an accent is stored.

    >>> tidy(" Le\\u006f\\u0301n\\u00a0 city") == "Le\\u00f3n city"
    True
    """
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def spelling_key(text: str, case: Case | None = None) -> str:
    """Equal for the spellings of one value. Forms such as full-width letters count as another case."""
    return tidy(text) if case == "keep" else unicodedata.normalize("NFKC", tidy(text)).casefold()


def by_key(texts: Iterable[str], case: Case | None) -> dict[str, list[str]]:
    """The spellings of each value, in the order given."""
    groups = defaultdict(list)
    for text in texts:
        groups[spelling_key(text, case)].append(text)
    return groups


def common_twins(counts: Counts) -> list[str]:
    """Two spellings that differ in case and are both too common to be slips, as "a" and "A" among letters."""
    tidied: Counter[str] = Counter()
    for text, rows in counts.items():
        tidied[tidy(text)] += rows
    if are_booleans(tidied, None):
        return []
    twins = []
    rows_in_doubt = 0
    for first, *others in _grouped(tidied, None).values():
        least = max(_COMMON_ROWS, _COMMON_SHARE * sum(tidied[text] for text in (first, *others)))
        if others and tidied[others[0]] >= least:
            twins.append([first, others[0]])
            rows_in_doubt += tidied[others[0]]
    return twins[0] if twins and rows_in_doubt >= _NOTABLE_SHARE * tidied.total() else []


def choose_spellings(counts: Counts, known: Counts, case: Case | None, keep_apart: bool = False) -> dict[str, str]:
    """Give the spelling to use for each one that has to change. `known` are those of earlier deliveries.

    With `keep_apart`, words for true or false that stand side by side, such as "0" and "no", are different values.

    >>> choose_spellings({"cat": 50, "Cat": 1, "dog ": 40}, known={}, case=None)
    {'Cat': 'cat', 'dog ': 'dog'}
    >>> choose_spellings({"t": 50, "f": 40}, known={"1": 20, "0": 70}, case=None)
    {'t': '1', 'f': '0'}
    """
    stay_apart = keep_apart and any(len(_words(texts, case)) > 2 for texts in (counts, known))
    if are_booleans([*counts, *known], case) and not stay_apart:
        chosen = _boolean_spellings(counts, known, case)
    else:
        chosen = _text_spellings(counts, known, case)
    return {text: spelling for text, spelling in chosen.items() if spelling != text}


def are_booleans(texts: Collection[str], case: Case | None) -> bool:
    """A letter counts only beside its opposite or its word, since t, f and n are three classes."""
    words = _words(texts, case)
    if not words or not words <= _PAIR_OF.keys():
        return False
    letters = words & _WORD_OF_LETTER.keys()
    return all(_WORD_OF_LETTER[letter] in words or set(_PAIR_OF[letter]) <= words for letter in letters)


def _words(texts: Collection[str], case: Case | None) -> set[str]:
    return {spelling_key(text, case) for text in texts if text.strip().lower() not in MISSING_TOKENS}


def _boolean_spellings(counts: Counts, known: Counts, case: Case | None) -> dict[str, str]:
    def rows_of(pair: tuple[str, str], among: Counts) -> int:
        return sum(rows for text, rows in among.items() if spelling_key(text, case) in pair)

    pair = max(_BOOLEANS, key=lambda pair: (rows_of(pair, known), rows_of(pair, counts)))
    words = {text: spelling_key(text, case) for text in counts}
    in_one_pair = {text: pair[_PAIR_OF[word].index(word)] for text, word in words.items() if word in _PAIR_OF}
    preferred = _preferred(counts, known, case)
    return {text: preferred.get(word, word) for text, word in in_one_pair.items()}


def _text_spellings(counts: Counts, known: Counts, case: Case | None) -> dict[str, str]:
    preferred = _preferred(counts, known, case)
    # Where earlier deliveries hold both "a" and "A", each stays what it is.
    exact = _preferred({}, known, "keep") if case is None else {}
    return {text: exact.get(tidy(text)) or preferred[spelling_key(text, case)] for text in counts}


def _preferred(counts: Counts, known: Counts, case: Case | None) -> dict[str, str]:
    """By key, the commonest of the known spellings, or else of the new ones."""
    new = {key: tidy(texts[0]) or texts[0] for key, texts in _grouped(counts, case).items()}
    return new | {key: texts[0] for key, texts in _grouped(known, case).items()}


def _grouped(counts: Counts, case: Case | None) -> dict[str, list[str]]:
    """By key, the spellings, commonest first."""
    return by_key(sorted(counts, key=lambda text: (-counts[text], text)), case)
