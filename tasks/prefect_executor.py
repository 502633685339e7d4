"""The `Executor` of a flow run: each named step is a Prefect task, and the workers are Dask's."""

import contextlib
import functools
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar, cast

import distributed
from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect.states import State

from data_catalog.secrets.hiding import showable_error
from data_catalog.storage.errors import StorageUnavailable
from roca.runtime.executor import Capacity, Kept
from roca.runtime.remote import OpaqueCall, ProgressSender
from tasks import progress
from tasks.cluster import Cluster
from tasks.workers import ANSWER_SECONDS

P = ParamSpec("P")
T = TypeVar("T")
RETRY_SECONDS = [1.0, 4.0, 15.0]
# For a flow's task runner. Its threads only wait for Dask.
TASK_THREADS = 16


def _run(work: Callable[[], T]) -> T:
    try:
        return work()
    except Exception as error:
        # Prefect logs what a task raises, and stores its text.
        shown = showable_error(error)
        if shown is error:
            raise
    raise shown


def _may_pass(task: object, run: object, state: State) -> bool:
    return isinstance(state.result(raise_on_failure=False), StorageUnavailable)


@functools.cache
def _task(name: str) -> Task[Any, Any]:
    """The task that runs a step of this name, and retries it while storage is unavailable.

    Its one argument is the work with its data closed in, so Prefect neither searches, hashes nor stores the data.
    """
    return Task(
        _run,
        name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_SECONDS),
        retry_delay_seconds=RETRY_SECONDS,
        retry_condition_fn=_may_pass,
    )


@dataclass(frozen=True)
class _KeptOnCluster:
    result: distributed.Future
    # Shows the step in Prefect's UI for as long as it runs.
    task_run: PrefectFuture[None]


def _wait_without_fetching(future: distributed.Future) -> None:
    distributed.wait(future)
    if future.status != "finished":
        future.result()


class PrefectExecutor:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def say(self, message: str) -> None:
        progress.say(message)

    def step(self, name: str, function: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return _task(name)(functools.partial(function, *arguments, **keywords))

    def call(self, name: str, function: Callable[..., T], *arguments: object) -> T:
        return self.step(name, self._run_on_worker, function, arguments)

    def start(self, name: str, function: Callable[..., T], *arguments: object) -> PrefectFuture[T]:
        """Like `call`, but without waiting."""
        return _task(name).submit(functools.partial(self._run_on_worker, function, arguments))

    def keep(self, name: str, function: Callable[..., T], *arguments: object) -> Kept[T]:
        result = self._submit(function, arguments)
        task_run = _task(name).submit(functools.partial(_wait_without_fetching, result))
        return Kept(_KeptOnCluster(result, task_run))

    def fetch(self, kept: Kept[T]) -> T:
        return cast(_KeptOnCluster, kept.handle).result.result()

    def fan_out(self, name: str, function: Callable[..., T], calls: Sequence[tuple[object, ...]]) -> list[T]:
        started = [self.start(name, function, *arguments) for arguments in calls]
        return [task_run.result() for task_run in started]

    def map(self, function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
        return self._cluster.map(function, items, *shared)

    def map_on_gpus(self, function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
        with self._waiting_for_gpus(True):
            yield from self._cluster.map_on_gpus(function, items, *shared)

    @contextlib.contextmanager
    def _waiting_for_gpus(self, needs_gpu: bool) -> Iterator[None]:
        """Have the watch end the wait, should the last worker with a GPU leave."""
        self._cluster.watch.needs_gpu = needs_gpu
        try:
            yield
        finally:
            self._cluster.watch.needs_gpu = False

    def map_with_progress(
        self, function: Callable[..., T], items: Sequence[Any], *shared: Any, listener: Callable[..., None], gpu: bool
    ) -> list[T]:
        def pass_on(event: tuple[float, Sequence[int]]) -> None:
            _time, numbers = event
            listener(*numbers)

        client = self._cluster.client
        topic = f"roca-{uuid.uuid4().hex}"
        client.subscribe_topic(topic, pass_on)
        try:
            with self._waiting_for_gpus(gpu):
                place = self._cluster.on_any_gpu if gpu else self._cluster.in_turn
                futures = list(self._cluster.submit_each(function, items, (*shared, ProgressSender(topic)), place))
                return [future.result() for future in futures]
        finally:
            if client.status == "running":
                client.unsubscribe_topic(topic)

    def broadcast(self, function: Callable[..., T], *arguments: object) -> dict[str, T | Exception]:
        self._cluster.check_alive()
        call = OpaqueCall(function, arguments)
        return self._cluster.client.run(call, on_error="return", callback_timeout=ANSWER_SECONDS)

    def capacity(self) -> Capacity:
        self._cluster.watch.look()
        workers = self._cluster.workers
        return Capacity(
            workers=len(workers),
            gpu_workers=sum(worker.has_gpu for worker in workers),
            cache_bytes=max(worker.cache_bytes for worker in workers),
        )

    def requiring(self, check: Callable[[], None]) -> contextlib.AbstractContextManager[None]:
        return self._cluster.watch.requiring(check)

    def recover(self, is_stuck: bool = False) -> None:
        self._cluster.check_alive()
        self._cluster.cancel_all(is_stuck)

    def _run_on_worker(self, function: Callable[..., T], arguments: Sequence[object]) -> T:
        return self._submit(function, arguments).result()

    def _submit(self, function: Callable[..., Any], arguments: Sequence[object]) -> distributed.Future:
        values = [
            cast(_KeptOnCluster, argument.handle).result if isinstance(argument, Kept) else argument
            for argument in arguments
        ]
        return self._cluster.submit(function, *values)
