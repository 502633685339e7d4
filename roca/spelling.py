"""Messages name a setting as its user would type it: as a flag, or as an argument in Python."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

_IN_PYTHON = ContextVar("in_python", default=False)


@contextlib.contextmanager
def python_spelling() -> Iterator[None]:
    token = _IN_PYTHON.set(True)
    try:
        yield
    finally:
        _IN_PYTHON.reset(token)


def spelt(*, flag: str, python: str) -> str:
    return python if _IN_PYTHON.get() else flag


def role_setting(column: str, role: str) -> str:
    return spelt(flag=f"--role {column}={role}", python=f"roles={ {column: role} }")


def case_setting(case: str) -> str:
    return spelt(flag=f"--case {case}", python=f"case={case!r}")
