"""Where independent pieces of work run: in this process, or on a cluster."""

import contextlib
import gc
import importlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
_MAX_THREADS = 8


class Map(Protocol):
    def __call__(self, function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
        """Yield `function(item, *shared)` for each item, in order, so that sums never depend on timing."""


def map_here(function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
    return (function(item, *shared) for item in items)


def batched(items: Sequence[T], length: int) -> list[Sequence[T]]:
    """Consecutive items, grouped into pieces of work."""
    return [items[first : first + length] for first in range(0, len(items), length)]


@contextlib.contextmanager
def threads() -> Iterator[Map]:
    """One thread per core. Much of a step lies outside BLAS, so this gains more than BLAS's own threads do."""
    limits = ThreadpoolController().select(user_api="blas")
    # The BLAS limit says how many cores this process was given, as on a Dask worker.
    cores = min((library["num_threads"] for library in limits.info()), default=1)
    with limits.limit(limits=1), ThreadPoolExecutor(min(cores, _MAX_THREADS)) as pool:

        def run(function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
            return pool.map(lambda item: function(item, *shared), items)

        yield run


@contextlib.contextmanager
def starting_up() -> Iterator[None]:
    """Imports make millions of lasting objects. This keeps the garbage collector from searching them, now and later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def load_modules(*names: str) -> None:
    with starting_up():
        for name in names:
            importlib.import_module(name)


class Sealed:
    """A call with its arguments closed in, so that Dask neither searches them for tasks nor prints them in a log.

    What it is called with goes between `first` and `last`; with `spread`, that is one tuple of arguments.
    """

    def __init__(self, function: Callable[..., Any], first: tuple = (), last: tuple = (), spread: bool = False) -> None:
        self._function, self._first, self._last, self._spread = function, first, last, spread
        self.__name__ = getattr(function, "__name__", "call").strip("_")

    def __call__(self, *between: Any) -> Any:
        return self._function(*self._first, *(between[0] if self._spread else between), *self._last)
