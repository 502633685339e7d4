"""The plain properties of texts, for a whole column at a time."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_NUMBERS = (
    *("length", "empty", "markup", "escapes", "broken_characters", "repetition", "unfinished"),
    *("capitals", "digits", "symbols", "spaces"),
)
# These are hashes, so that no store holds the words.
_HASHES = ("opening", "ending", "fragment")
TEXT_PROPERTIES = pa.struct(
    [
        *((name, pa.float32()) for name in _NUMBERS),
        ("script", pa.string()),
        *((name, pa.uint32()) for name in _HASHES),
    ]
)

# Of a longer text, the start and the end stand for the whole.
_MOST_CHARACTERS = 4000
_PASSAGE = 24
_SCRIPTS = ("Latin", "Cyrillic", "Greek", "Arabic", "Hebrew", "Devanagari", "Thai", "Hangul")
# A word in angle brackets alone may be a type in code, or a placeholder.
_TAG = (
    r"(?i)</[a-z][\w:-]*>|<[a-z][\w:-]*(\s+[\w:-]+\s*=[^<>]*|\s*/)>"
    r"|<(p|br|hr|div|span|html|body|li|ul|td|tr|h\d|b|i|em|strong)>"
    r"|<!--|\[/(b|i|u|url|quote|img)\]|\]\(https?:"
)
_ESCAPE = r"&(#\d+|#x[0-9A-Fa-f]+|[A-Za-z]{2,8});|%[02-7CE][0-9A-F]|\\(u[0-9A-Fa-f]{4}|x[0-9A-Fa-f]{2}|[nrt\"])"
# What Windows-1252 or Latin-1 makes of the bytes that continue a character in UTF-8.
_CONTINUATION = r"[\x{80}-\x{BF}€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_BROKEN = (
    r"[\x{FFFD}\x00-\x08\x0E-\x1F\x7F-\x84\x86-\x9F]"
    rf"|[ÂÃÄÅ]{_CONTINUATION}|[âïð]{_CONTINUATION}{{2}}"
    # Other scripts come several characters at a time, which French with its « and » does not.
    rf"|([ÎÏÐÑ×ØÙ]{_CONTINUATION}){{2}}|([à-í]{_CONTINUATION}{{2}}){{2}}"
    r"|‚Ä|√[©®†°º∂§≥±]"
)
# A full stop, a closing quote or an emoji ends a text. A letter, a comma or an opening bracket does not.
_UNFINISHED = r"[\pL\pN,;(\[-]$"
_SHORT_LAST_WORD = r"\s(?P<word>\pL\p{Ll}{0,2})$"
_COUNTED = {"markup": _TAG, "escapes": _ESCAPE, "broken_characters": _BROKEN}
_CLASSES = {"capitals": r"\p{Lu}", "digits": r"\pN", "symbols": r"[\pP\pS]", "spaces": r"[\s\pZ]"}


class TextProperties:
    """Each is measured only when it is asked for. An empty text has none but `length` and `empty`."""

    def __init__(self, texts: pa.Array) -> None:
        whole = pc.utf8_trim_whitespace(texts.cast(pa.large_string()).fill_null(""))
        self._length = pc.utf8_length(whole).to_numpy()
        self._text = _shortened(whole, self._length)

    def __getitem__(self, name: str) -> pa.Array:
        is_empty = self._length == 0
        if name in ("length", "empty"):
            return pa.array((self._length if name == "length" else is_empty).astype(np.float32))
        wanted = TEXT_PROPERTIES.field(name).type
        return pa.array(self._measure(name), mask=is_empty).cast(wanted, safe=False)

    def all(self) -> pa.StructArray:
        return pa.StructArray.from_arrays([self[own.name] for own in TEXT_PROPERTIES], fields=list(TEXT_PROPERTIES))

    def _measure(self, name: str) -> np.ndarray:
        if name in _COUNTED:
            return _count(self._text, _COUNTED[name])
        if name in _CLASSES:
            return _count_characters(*self._code_points, _CLASSES[name]) / np.clip(self._length, 1, _MOST_CHARACTERS)
        return _OTHERS[name](self._text)

    @cached_property
    def _code_points(self) -> tuple[np.ndarray, np.ndarray]:
        return code_points(self._text)


def code_points(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Those of all texts in a row, and where each text starts and the last one ends."""
    points = np.frombuffer("".join(text.to_pylist()).encode("utf-32-le"), np.uint32)
    return points, np.concatenate([[0], np.cumsum(pc.utf8_length(text).to_numpy())])


def _shortened(text: pa.Array, length: np.ndarray) -> pa.Array:
    if length.max(initial=0) <= _MOST_CHARACTERS:
        return text
    half = _MOST_CHARACTERS // 2
    ends = pc.binary_join_element_wise(
        pc.utf8_slice_codeunits(text, 0, half), _last(text, half), pa.scalar("", text.type)
    )
    return pc.if_else(length > _MOST_CHARACTERS, ends, text)


def _last(text: pa.Array, characters: int) -> pa.Array:
    return pc.utf8_slice_codeunits(text, -characters)


def _count(text: pa.Array, pattern: str) -> np.ndarray:
    return pc.count_substring_regex(text, pattern).to_numpy()


def _count_characters(points: np.ndarray, starts: np.ndarray, pattern: str) -> np.ndarray:
    """A regular expression is slow where it matches often, so each distinct character is classed once."""
    is_of_class = np.zeros(points.max(initial=0) + 1, bool)
    is_of_class[points] = True
    distinct = np.flatnonzero(is_of_class)
    is_of_class[distinct] = _count(pa.array([chr(point) for point in distinct], pa.string()), pattern)
    return np.diff(np.searchsorted(np.flatnonzero(is_of_class[points]), starts))


def _repetition(text: pa.Array) -> np.ndarray:
    """The share of a text's runs of three words that it has had already."""
    words = pc.utf8_split_whitespace(text)
    owner = pc.list_parent_indices(words).to_numpy()
    codes = words.flatten().dictionary_encode().indices.to_numpy().astype(np.uint64)
    is_within = owner[2:] == owner[:-2]
    runs = owner[2:].astype(np.uint64)
    for shifted in (codes[2:], codes[1:-1], codes[:-2]):
        runs = runs * np.uint64(0x9E3779B97F4A7C15) + shifted
    owner = owner[2:][is_within]
    repeats = np.bincount(owner, pd.Index(runs[is_within]).duplicated(), len(text))
    return repeats / np.maximum(np.bincount(owner, minlength=len(text)), 1)


def _script(text: pa.Array) -> np.ndarray:
    """That of most of the first letters. Japanese counts as Han, whichever of its scripts it uses."""
    start = pc.utf8_slice_codeunits(text, 0, 8 * _PASSAGE)
    scripts = np.where(pc.match_substring_regex(start, r"\pL").to_numpy(zero_copy_only=False), "Latin", "none")
    scripts = scripts.astype(object)
    mixed = np.flatnonzero(pc.match_substring_regex(start, r"[^\PL\p{Latin}]").to_numpy(zero_copy_only=False))
    patterns = {name: rf"\p{{{name}}}" for name in _SCRIPTS} | {"Han": r"[\p{Han}\p{Hiragana}\p{Katakana}]"}
    counts = np.array([_count(start.take(mixed), pattern) for pattern in patterns.values()])
    others = _count(start.take(mixed), r"\pL") - counts.sum(axis=0)
    scripts[mixed] = np.array([*patterns, "other"], object)[np.vstack([counts, others]).argmax(axis=0)]
    return scripts


def _fragment(text: pa.Array) -> pa.Array:
    """The last word, if it is short and nothing follows it. An end in mid-word leaves one that is rare."""
    found = pc.extract_regex(_last(text, 4), _SHORT_LAST_WORD)
    return pc.struct_field(found, "word").cast(pa.string()).fill_null("")


def _hashed(passages: pa.Array) -> np.ndarray:
    return pd.util.hash_array(passages.to_numpy(zero_copy_only=False), categorize=False).astype(np.uint32)


_OTHERS: dict[str, Callable[[pa.Array], np.ndarray]] = {
    "repetition": _repetition,
    "script": _script,
    "unfinished": lambda text: _count(_last(text, 1), _UNFINISHED),
    "fragment": lambda text: _hashed(_fragment(text)),
    "opening": lambda text: _hashed(pc.utf8_slice_codeunits(text, 0, _PASSAGE)),
    "ending": lambda text: _hashed(_last(text, _PASSAGE)),
}
