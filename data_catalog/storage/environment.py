"""Limits that an operator sets by an environment variable."""

import os

from roca.errors import InputError


def whole_number_in(variable: str, default: int) -> int:
    typed = os.environ.get(variable, str(default))
    if not typed.isdecimal():
        raise InputError(f"{variable} must be a whole number, not {typed!r}.")
    return int(typed)
