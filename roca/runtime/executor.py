"""Where the steps of an audit run. This module has the protocol, and its form for one process.

`tasks.prefect_executor` has the other form, in which each named step is a Prefect task and the workers are Dask's.
A function that is sent to a worker must be importable from `roca` or `data_catalog`.
"""

import contextlib
import contextvars
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, cast

from roca.runtime.blas import BLAS_THREADS
from roca.runtime.progress import PROGRESS

P = ParamSpec("P")
T = TypeVar("T")

# A map starts only this many items per thread ahead of the one awaited, so that results cannot pile up.
ITEMS_AHEAD = 3
_MAX_THREADS = 8


class Map(Protocol):
    def __call__(self, function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
        """Yield `function(item, *shared)` for each item, in order, so that sums never depend on timing."""


@dataclass(frozen=True)
class Kept(Generic[T]):
    """A result that stays with the workers. As an argument of `call` or `fan_out`, it stands for that result."""

    handle: object


@dataclass(frozen=True)
class Capacity:
    workers: int
    gpu_workers: int
    # How much of the blocks a worker may hold in memory between passes. One with little memory holds less.
    cache_bytes: float


class Executor(Protocol):
    def say(self, message: str) -> None:
        """Report progress."""

    def step(self, name: str, function: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> T:
        """Run a named step in this process. It suits light work, and work that hands its parts to `map`."""

    def call(self, name: str, function: Callable[..., T], *arguments: object) -> T:
        """Run a named step on a worker."""

    def keep(self, name: str, function: Callable[..., T], *arguments: object) -> Kept[T]:
        """Start a named step on a worker, and leave its result there."""

    def fetch(self, kept: Kept[T]) -> T:
        """Wait for a kept result, and bring it to this process."""

    def fan_out(self, name: str, function: Callable[..., T], calls: Sequence[tuple[object, ...]]) -> list[T]:
        """Run a named step on a worker for each tuple of arguments."""

    def map(self, function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
        """Pass over parts or blocks, as `Map` describes. The n-th item goes to the same worker in every pass."""

    def map_on_gpus(self, function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
        """As `map`, on the workers that have a GPU, each of which takes one item at a time."""

    def map_with_progress(
        self, function: Callable[..., T], items: Sequence[Any], *shared: Any, listener: Callable[..., None], gpu: bool
    ) -> list[T]:
        """Run `function(item, *shared, report)` for long items. `listener` gets the numbers that `report` is given."""

    def broadcast(self, function: Callable[..., T], *arguments: object) -> dict[str, T | Exception]:
        """Call the function once on every worker. Gives its result or its error, by the worker's address."""

    def capacity(self) -> Capacity:
        """What the workers can take at present."""

    def requiring(self, check: Callable[[], None]) -> contextlib.AbstractContextManager[None]:
        """Call `check` on every worker, and within the context on each that joins. Its InputError ends the work."""

    def recover(self, is_stuck: bool = False) -> None:
        """After a failed step, drop the work under way, by force if it is stuck.

        Raises if the workers can take no more.
        """


def map_here(function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
    """The `Map` that is a plain loop."""
    return (function(item, *shared) for item in items)


def batched(items: Sequence[T], length: int) -> list[Sequence[T]]:
    """Group consecutive items into pieces of work."""
    return [items[first : first + length] for first in range(0, len(items), length)]


def results_in_order(futures: Iterable[Future[T]], ahead: Callable[[], int]) -> Iterator[T]:
    """Yield each result, drawing no more futures than `ahead()` beyond it. What is left over is cancelled."""
    running: deque[Future[T]] = deque()
    try:
        for future in futures:
            running.append(future)
            while len(running) > ahead():
                yield running[0].result()
                running.popleft()
        while running:
            yield running[0].result()
            running.popleft()
    finally:
        for future in running:
            # Those of a Dask client that has closed are done, and cannot be cancelled.
            if not future.done():
                future.cancel()


class InProcessExecutor:
    """Runs steps one after another, and passes over parts and blocks in a pool of threads. Made by `in_process`."""

    def __init__(self, pool: ThreadPoolExecutor, threads: int, capacity: Capacity) -> None:
        self._pool = pool
        self._threads = threads
        self._capacity = capacity

    def say(self, message: str) -> None:
        PROGRESS.info(message)

    def step(self, name: str, function: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> T:
        # After one threaded call, BLAS's threads spin for a while, and would take the cores from the next `map`.
        with BLAS_THREADS.single():
            return function(*arguments, **keywords)

    def call(self, name: str, function: Callable[..., T], *arguments: object) -> T:
        values = [argument.handle if isinstance(argument, Kept) else argument for argument in arguments]
        return function(*values)

    def keep(self, name: str, function: Callable[..., T], *arguments: object) -> Kept[T]:
        return Kept(self.call(name, function, *arguments))

    def fetch(self, kept: Kept[T]) -> T:
        return cast(T, kept.handle)

    def fan_out(self, name: str, function: Callable[..., T], calls: Sequence[tuple[object, ...]]) -> list[T]:
        return [self.call(name, function, *arguments) for arguments in calls]

    def map(self, function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
        def run(item: object) -> T:
            # Much of a pass lies outside BLAS, so a thread per item gains more than BLAS's own threads do.
            with BLAS_THREADS.single():
                return function(item, *shared)

        futures = (self._pool.submit(contextvars.copy_context().run, run, item) for item in items)
        return results_in_order(futures, lambda: ITEMS_AHEAD * self._threads)

    def map_on_gpus(self, function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
        return map_here(function, items, *shared)

    def map_with_progress(
        self, function: Callable[..., T], items: Sequence[Any], *shared: Any, listener: Callable[..., None], gpu: bool
    ) -> list[T]:
        return list(map_here(function, items, *shared, listener))

    def broadcast(self, function: Callable[..., T], *arguments: object) -> dict[str, T | Exception]:
        try:
            return {"this process": function(*arguments)}
        except Exception as error:
            return {"this process": error}

    def capacity(self) -> Capacity:
        return self._capacity

    @contextlib.contextmanager
    def requiring(self, check: Callable[[], None]) -> Iterator[None]:
        check()
        yield

    def recover(self, is_stuck: bool = False) -> None:
        """A failed step leaves nothing under way."""


@contextlib.contextmanager
def in_process(cache_bytes: float = math.inf, gpu: bool = False) -> Iterator[Executor]:
    """An executor that starts no server. It leaves the process's BLAS threads as it found them."""
    # The BLAS setting tells how many cores this process was given, as on a Dask worker.
    with BLAS_THREADS.borrowed() as cores:
        threads = min(cores, _MAX_THREADS)
        pool = ThreadPoolExecutor(threads)
        try:
            yield InProcessExecutor(pool, threads, Capacity(workers=1, gpu_workers=int(gpu), cache_bytes=cache_bytes))
        finally:
            pool.shutdown(cancel_futures=True)
