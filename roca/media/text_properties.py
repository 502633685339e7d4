"""The plain properties of texts, for a whole column at a time."""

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


def text_properties(texts: pa.Array) -> pa.StructArray:
    """An empty text has only the properties `length` and `empty`."""
    whole = pc.utf8_trim_whitespace(texts.cast(pa.large_string()).fill_null(""))
    length = pc.utf8_length(whole).to_numpy()
    text = _shortened(whole, length)
    characters = np.clip(length, 1, _MOST_CHARACTERS)
    counts = _count_characters(text)
    numbers = {
        "markup": _count(text, _TAG),
        "escapes": _count(text, _ESCAPE),
        "broken_characters": _count(text, _BROKEN),
        "repetition": _repetition(text),
        "unfinished": pc.match_substring_regex(_last(text, 1), _UNFINISHED).to_numpy(zero_copy_only=False),
        **{name: own / characters for name, own in counts.items()},
    }
    is_empty = length == 0
    columns = {name: pa.array(values.astype(np.float32), mask=is_empty) for name, values in numbers.items()}
    columns |= {
        "length": pa.array(length.astype(np.float32)),
        "empty": pa.array(is_empty.astype(np.float32)),
        "script": pa.array(_script(text), pa.string(), mask=is_empty),
        "fragment": pa.array(_hashed(_fragment(text)), mask=is_empty),
        "opening": pa.array(_hashed(pc.utf8_slice_codeunits(text, 0, _PASSAGE)), mask=is_empty),
        "ending": pa.array(_hashed(_last(text, _PASSAGE)), mask=is_empty),
    }
    return pa.StructArray.from_arrays([columns[own.name] for own in TEXT_PROPERTIES], fields=list(TEXT_PROPERTIES))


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


def _count_characters(text: pa.Array) -> dict[str, np.ndarray]:
    """A regular expression is slow where it matches often, so each distinct character is classed once."""
    points, starts = code_points(text)
    distinct = np.flatnonzero(np.bincount(points))
    characters = pa.array([chr(point) for point in distinct], pa.string())
    patterns = {"capitals": r"\p{Lu}", "digits": r"\pN", "symbols": r"[\pP\pS]", "spaces": r"[\s\pZ]"}
    counts = {}
    for name, pattern in patterns.items():
        is_of_class = np.zeros(points.max(initial=0) + 1, bool)
        is_of_class[distinct] = _count(characters, pattern)
        counts[name] = np.diff(np.searchsorted(np.flatnonzero(is_of_class[points]), starts))
    return counts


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
