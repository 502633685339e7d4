"""A Dask cluster that plain functions are sent to: an existing one, or a local one on loopback."""

import contextlib
import itertools
import pkgutil
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future as LocalFuture
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from distributed import Client, Future, fire_and_forget

from data_catalog.locations import Location
from data_catalog.redaction import redact
from roca import __version__
from roca.errors import InputError
from roca.executor import Sealed, load_modules
from tasks import local_cluster

T = TypeVar("T")
CONNECT_SECONDS = 8
_AHEAD = 3
_LIBRARY_BYTES = 512 << 20
_THREAD_BYTES = 256 << 20

# The bounded sample is sent inside a task on purpose: unlike scattered data, it survives the loss of a worker.
warnings.filterwarnings("ignore", "Sending large graph")


def room_for_blocks(memory_limit: int | None, threads: int) -> float:
    """Dask cannot spill kept blocks, so a worker that they brought to its pause threshold would never resume."""
    if not memory_limit:
        return local_cluster.KEPT_BYTES
    return max(0, memory_limit - _LIBRARY_BYTES - threads * _THREAD_BYTES) / 2


class Cluster:
    """Also a `Map`."""

    def __init__(self, client: Client) -> None:
        self.client, self._turns = client, itertools.count()
        self.workers: dict[str, Any] = {}
        self.refresh()

    def refresh(self) -> None:
        self.workers = dict(sorted(self.client.scheduler_info(n_workers=-1)["workers"].items()))

    @property
    def gpu_workers(self) -> list[str]:
        return [address for address, worker in self.workers.items() if worker["resources"].get("GPU", 0) >= 1]

    @property
    def kept_bytes(self) -> float:
        """How much of the blocks each worker may keep in memory between passes."""
        return min(room_for_blocks(worker["memory_limit"], worker["nthreads"]) for worker in self.workers.values())

    def submit(
        self, function: Callable[..., Any], *values: Any, after: Future | None = None, worker: int | None = None
    ) -> Future:
        """`function(*values)` on a worker. The result of `after` is its first argument.

        Workers take turns, unless `worker` prefers one, such as the one that has a slow library loaded.
        """
        call = Sealed(function, last=values)
        return self._submit(call, next(self._turns) if worker is None else worker, [] if after is None else [after])

    def __call__(self, function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
        """Only a few items run ahead of the one awaited, or results would pile up on the workers."""
        coming = self._submit_each(function, items, shared)
        running = deque(itertools.islice(coming, _AHEAD * sum(w["nthreads"] for w in self.workers.values())))
        try:
            while running:
                running.extend(itertools.islice(coming, 1))
                yield running[0].result()
                running.popleft()
        finally:
            if running and self.client.status == "running":
                self.client.cancel(list(running))

    def map(self, function: Callable[..., Any], items: Sequence[Any], *shared: Any, gpu: bool = False) -> list[Future]:
        return list(self._submit_each(function, items, shared, gpu))

    def _submit_each(
        self, function: Callable[..., Any], items: Sequence[Any], shared: tuple, gpu: bool = False
    ) -> Iterator[Future]:
        """The n-th item goes to the same worker in every pass, where its block is kept."""
        common = self.submit(Sealed(tuple, (shared,)))
        for number, item in enumerate(items):
            yield self._submit(Sealed(function, (item,), spread=True), number, [common], gpu)

    def _submit(self, call: Sealed, turn: int, futures: list[Future], gpu: bool = False) -> Future:
        preferred = {"workers": [list(self.workers)[turn % len(self.workers)]], "allow_other_workers": True}
        where = {"resources": {"GPU": 1}} if gpu else preferred
        # Dask would take the last of several tasks first, when it is the first that is awaited.
        return self.client.submit(call, *futures, pure=False, fifo_timeout="0ms", **where)

    def check_reach(self, location: Location) -> None:
        seen = self.client.run(Sealed(Location.exists, (location,)), on_error="return")
        if blind := [address for address, result in seen.items() if result is not True]:
            raise InputError(
                f"The Dask worker {blind[0]} cannot reach the store {location.parent}. "
                "Use storage that every worker shares, such as S3, and give the workers its credentials."
            )


def _start_local(stack: contextlib.ExitStack) -> Cluster:
    cluster = Cluster(local_cluster.start_local(stack))
    # The workers load their libraries while Prefect is still starting.
    for worker, module in enumerate(("roca.report.plots", "sklearn.semi_supervised")):
        fire_and_forget(cluster.submit(load_modules, "data_catalog.store.publishing", module, worker=worker))
    return cluster


def _join(scheduler: str, stack: contextlib.ExitStack) -> Cluster:
    try:
        with warnings.catch_warnings(action="ignore"):
            client = stack.enter_context(contextlib.closing(Client(scheduler, timeout=CONNECT_SECONDS)))
    except (OSError, ValueError):
        raise InputError(f"Cannot reach a Dask scheduler at {redact(scheduler)} within {CONNECT_SECONDS} s.") from None
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        raise InputError(f"The Dask scheduler at {redact(scheduler)} has no workers.") from None
    versions = client.run(pkgutil.resolve_name, "roca:__version__", on_error="return")
    try:
        # The scheduler unpacks each task, so it needs the package too.
        versions[scheduler] = client.run_on_scheduler(pkgutil.resolve_name, "roca:__version__")
    except (ImportError, AttributeError) as error:
        versions[scheduler] = error
    for address, version in versions.items():
        if version != __version__:
            has = f"has RoCA {version}" if isinstance(version, str) else "cannot import the roca package"
            raise InputError(f"The Dask process at {address} {has}. Install RoCA {__version__} on the whole cluster.")
    return Cluster(client)


_held: list[LocalFuture[Cluster]] = []


@contextlib.contextmanager
def holding_cluster(scheduler: str | None) -> Iterator[LocalFuture[Cluster]]:
    """Start or join a cluster in the background. Flows inside the block share it."""
    if _held:
        yield _held[0]
        return
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(1) as background:
        _held.append(
            background.submit(_join, scheduler, stack) if scheduler else background.submit(_start_local, stack)
        )
        try:
            yield _held[0]
        finally:
            _held.clear()
