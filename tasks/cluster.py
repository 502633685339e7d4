"""The Dask cluster of a run, and how plain functions are sent to its workers."""

import contextlib
import itertools
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future as LocalFuture
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from distributed import Client, Future

from roca.blocks.cache import DEFAULT_CACHE_BYTES
from roca.executor import ITEMS_AHEAD, results_in_order
from roca.remote import OpaqueCall, Placeholder, call_with_shared, name_of
from tasks.local_cluster import start_local_cluster
from tasks.remote_cluster import join_cluster

T = TypeVar("T")
_LIBRARY_BYTES = 512 << 20
_THREAD_BYTES = 256 << 20

# The bounded sample is sent inside a task on purpose: unlike scattered data, it survives the loss of a worker.
warnings.filterwarnings("ignore", "Sending large graph")


@dataclass(frozen=True)
class Worker:
    address: str
    threads: int
    memory_limit: int | None
    has_gpu: bool

    @property
    def cache_bytes(self) -> float:
        """Its room for blocks. Dask cannot spill them, so a worker that they made pause would never resume."""
        if not self.memory_limit:
            return DEFAULT_CACHE_BYTES
        return max(0, self.memory_limit - _LIBRARY_BYTES - self.threads * _THREAD_BYTES) / 2


class Cluster:
    """The cluster at a scheduler's address, or else a local one.

    Use it as a context manager. It starts when it is first needed, so a run with nothing to do never pays for it.
    """

    def __init__(self, scheduler: str | None) -> None:
        self._scheduler = scheduler
        self._stack = contextlib.ExitStack()
        self._lock = threading.Lock()
        self._background = ThreadPoolExecutor(1)
        self._starting: LocalFuture[Client] | None = None
        self._workers: list[Worker] = []
        self._turns = itertools.count()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._background.shutdown()
        self._stack.close()

    def start(self) -> LocalFuture[Client]:
        """Start or join the cluster in the background, unless that has begun."""
        with self._lock:
            if self._starting is None:
                self._starting = self._background.submit(self._connect)
            return self._starting

    def _connect(self) -> Client:
        if self._scheduler:
            return join_cluster(self._scheduler, self._stack)
        return start_local_cluster(self._stack)

    @property
    def client(self) -> Client:
        return self.start().result()

    @property
    def workers(self) -> list[Worker]:
        """The workers as they were last listed. Items are dealt among these."""
        return self._workers or self.list_workers()

    def list_workers(self) -> list[Worker]:
        described = self.client.scheduler_info(n_workers=-1)["workers"]
        workers = [
            Worker(address, info["nthreads"], info["memory_limit"], has_gpu=info["resources"].get("GPU", 0) >= 1)
            for address, info in sorted(described.items())
        ]
        # While all are restarting, tasks wait for whichever comes back.
        if workers:
            self._workers = workers
        return self._workers

    def submit(self, function: Callable[..., Any], *arguments: object) -> Future:
        """Run `function(*arguments)` on a worker. A future among the arguments stands for its result."""
        futures = [argument for argument in arguments if isinstance(argument, Future)]
        values = [Placeholder() if isinstance(argument, Future) else argument for argument in arguments]
        # Left to itself, Dask would queue all calls on the one worker that holds their input.
        turn = next(self._turns) if futures else None
        return self._submit(OpaqueCall(function, values), futures, turn)

    def map(self, function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
        """The `Map` over the workers."""
        threads = sum(worker.threads for worker in self.workers)
        return results_in_order(self.submit_each(function, items, shared), ITEMS_AHEAD * threads)

    def submit_each(
        self, function: Callable[..., Any], items: Sequence[Any], shared: Sequence[object], gpu: bool = False
    ) -> Iterator[Future]:
        """Submit `function(item, *shared)` as each future is asked for.

        The n-th item goes to the same worker in every pass, where its block is cached.
        """
        # Sent once, and not with each item.
        shared_on_cluster = self.submit(tuple, shared)
        for number, item in enumerate(items):
            call = OpaqueCall(call_with_shared, [function, item, Placeholder()], name_of(function))
            yield self._submit(call, [shared_on_cluster], number, gpu)

    def _submit(self, call: OpaqueCall, inputs: list[Future], turn: int | None, gpu: bool = False) -> Future:
        placement: dict[str, object] = {}
        if gpu:
            placement = {"resources": {"GPU": 1}}
        elif turn is not None:
            preferred = self.workers[turn % len(self.workers)]
            placement = {"workers": [preferred.address], "allow_other_workers": True}
        # Without fifo_timeout, Dask would take the last of several tasks first, when it is the first that is awaited.
        return self.client.submit(call, *inputs, pure=False, fifo_timeout="0ms", **placement)
