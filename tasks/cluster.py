"""The Dask cluster of a run, and how plain functions are sent to its workers."""

import contextlib
import itertools
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future as LocalFuture
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar

from distributed import Client, Future

from roca.runtime.executor import ITEMS_AHEAD, results_in_order
from roca.runtime.progress import PROGRESS
from roca.runtime.remote import OpaqueCall, Placeholder, call_with_shared, name_of
from tasks.cluster_watch import ClusterWatch
from tasks.local_cluster import start_local_cluster
from tasks.remote_cluster import join_cluster
from tasks.workers import Worker, restart_stuck_workers

T = TypeVar("T")
# The arguments of `Client.submit` that say where a task may run.
Placement = dict[str, object]

# The bounded sample is sent inside a task on purpose: unlike scattered data, it survives the loss of a worker.
warnings.filterwarnings("ignore", "Sending large graph")


class Cluster:
    """The cluster at a scheduler's address, or else a local one.

    Use it as a context manager. It starts when it is first needed, so a run with nothing to do never pays for it.
    """

    def __init__(self, scheduler: str | None, for_large_data: bool = False) -> None:
        self._scheduler = scheduler
        self._for_large_data = for_large_data
        self._stack = contextlib.ExitStack()
        self._lock = threading.Lock()
        self._background = ThreadPoolExecutor(1)
        self._starting: LocalFuture[ClusterWatch] | None = None
        self._closing: LocalFuture[None] | None = None
        self._turns = itertools.count()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.begin_closing().result()

    def begin_closing(self) -> LocalFuture[None]:
        """Close in the background, once any start is over."""
        with self._lock:
            if self._closing is None:
                self._closing = self._background.submit(self._stack.close)
                self._background.shutdown(wait=False)
            return self._closing

    def start(self) -> LocalFuture[ClusterWatch]:
        """Start or join the cluster in the background, unless that has begun."""
        with self._lock:
            if self._starting is None:
                self._starting = self._background.submit(self._connect)
            return self._starting

    def _connect(self) -> ClusterWatch:
        if self._scheduler:
            client = join_cluster(self._scheduler, self._stack)
        else:
            client = start_local_cluster(self._stack, self._for_large_data)
        return self._stack.enter_context(ClusterWatch(client, checks_versions=bool(self._scheduler)))

    @property
    def watch(self) -> ClusterWatch:
        return self.start().result()

    @property
    def client(self) -> Client:
        return self.watch.client

    @property
    def workers(self) -> list[Worker]:
        """The workers as they were last seen. Items are dealt among these."""
        while not self.watch.workers:
            PROGRESS.info("Waiting for a Dask worker")
            try:
                # An adaptive cluster starts workers only for a task.
                self.submit(int).result()
            finally:
                self.watch.look()
        return self.watch.workers

    def check_alive(self) -> None:
        """Raise if the cluster was started, and can take no more work."""
        if self._starting is not None:
            self.watch.look()

    def cancel_all(self, by_force: bool) -> None:
        if self._starting is None:
            return
        self.client.cancel([Future(key, self.client) for key in list(self.client.futures)])
        if by_force:
            restart_stuck_workers(self.client)

    def submit(self, function: Callable[..., Any], *arguments: object) -> Future:
        """Run `function(*arguments)` on a worker. A future among the arguments stands for its result."""
        futures = [argument for argument in arguments if isinstance(argument, Future)]
        values = [Placeholder() if isinstance(argument, Future) else argument for argument in arguments]
        # Left to itself, Dask would queue all calls on the one worker that holds their input.
        placement = self.in_turn(next(self._turns)) if futures else {}
        return self._submit(OpaqueCall(function, values), futures, placement)

    def map(self, function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
        """The `Map` over the workers."""
        return results_in_order(self.submit_each(function, items, shared, self.in_turn), self._items_ahead)

    def map_on_gpus(self, function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
        """The `Map` over the workers that have a GPU."""
        return results_in_order(self.submit_each(function, items, shared, self._on_gpus_in_turn), self._items_ahead)

    def _items_ahead(self) -> int:
        return ITEMS_AHEAD * sum(worker.threads for worker in self.workers)

    def submit_each(
        self,
        function: Callable[..., Any],
        items: Sequence[Any],
        shared: Sequence[object],
        place: Callable[[int], Placement],
    ) -> Iterator[Future]:
        """Submit `function(item, *shared)` as each future is asked for, where `place` says for the item's number."""
        # Sent once, and not with each item.
        shared_on_cluster = self.submit(tuple, shared)
        for number, item in enumerate(items):
            call = OpaqueCall(call_with_shared, [function, item, Placeholder()], name_of(function))
            yield self._submit(call, [shared_on_cluster], place(number))

    def in_turn(self, number: int) -> Placement:
        """The n-th item goes to the same worker in every pass, where its block is cached."""
        workers = self.workers
        return {"workers": [workers[number % len(workers)].address], "allow_other_workers": True}

    def on_any_gpu(self, number: int) -> Placement:
        return {"resources": {"GPU": 1}}

    def _on_gpus_in_turn(self, number: int) -> Placement:
        """Dask would take a preferred worker as leave to ignore the resource, so a resource of its own stands in."""
        own_gpus = sorted(worker.local_gpu for worker in self.workers if worker.local_gpu)
        if not own_gpus:
            return self.on_any_gpu(number)
        return {"resources": {"GPU": 1, own_gpus[number % len(own_gpus)]: 1}}

    def _submit(self, call: OpaqueCall, inputs: list[Future], placement: Placement) -> Future:
        # Without fifo_timeout, Dask would take the last of several tasks first, when it is the first that is awaited.
        return self.client.submit(call, *inputs, pure=False, fifo_timeout="0ms", **placement)
