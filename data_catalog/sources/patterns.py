"""Braces in a source's path, as in `shard-{000..009}.tar` or `{train,val}.csv`."""

import math
import re
from itertools import product

from roca.errors import InputError

BRACES = re.compile(r"(?<!\$)\{(\d{1,9}\.\.\d{1,9}|[^{}/,]*(?:,[^{}/,]*)+)\}")
_MAX_PATHS = 100_000


def expand_braces(path: str) -> list[str]:
    pieces = BRACES.split(path)
    count = math.prod(_count(braced) for braced in pieces[1::2])
    if not 0 < count <= _MAX_PATHS:
        raise InputError(f"The braces in the source stand for {count:,} paths; it must be 1 to {_MAX_PATHS:,}.")
    choices = [_choices(piece) if position % 2 else [piece] for position, piece in enumerate(pieces)]
    return ["".join(chosen) for chosen in product(*choices)]


def _count(braced: str) -> int:
    return braced.count(",") + 1 if "," in braced else len(_numbers(braced))


def _numbers(braced: str) -> range:
    first, last = braced.split("..")
    return range(int(first), int(last) + 1)


def _choices(braced: str) -> list[str]:
    if "," in braced:
        return braced.split(",")
    width = braced.index(".") if braced.startswith("0") else 1
    return [f"{number:0{width}}" for number in _numbers(braced)]
