"""A Dask cluster that plain functions are sent to: an existing one, or a local one on loopback."""

import contextlib
import itertools
import logging
import pkgutil
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future as LocalFuture
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import dask
from dask.system import CPU_COUNT
from distributed import Client, Future, LocalCluster, fire_and_forget

from data_catalog.locations import Location
from data_catalog.secrets import redact
from roca import __version__
from roca.devices import claim_gpu, has_gpu
from roca.errors import InputError
from roca.running import Sealed, load_modules

T = TypeVar("T")
CONNECT_SECONDS = 8
_MAX_LOCAL_WORKERS = 8
# With its libraries and one block being encoded, this holds a local worker under 2 GiB.
_LOCAL_KEPT_BYTES = 768 << 20
_KEPT_SHARE = 0.4

# The bounded sample is sent inside a task on purpose: unlike scattered data, it survives the loss of a worker.
warnings.filterwarnings("ignore", "Sending large graph")


class Cluster:
    """Also a `Runner`."""

    def __init__(self, client: Client, is_local: bool) -> None:
        self.client, self._is_local, self._turns = client, is_local, itertools.count()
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
        share = _KEPT_SHARE * min(worker["memory_limit"] or 2 << 30 for worker in self.workers.values())
        return float(min(share, _LOCAL_KEPT_BYTES) if self._is_local else share)

    def submit(
        self, function: Callable[..., Any], *values: Any, after: Future | None = None, worker: int | None = None
    ) -> Future:
        """`function(*values)` on a worker. The result of `after` is its first argument.

        Workers take turns, unless `worker` prefers one, such as the one that has a slow library loaded.
        """
        call = Sealed(function, last=values)
        return self._submit(call, next(self._turns) if worker is None else worker, [] if after is None else [after])

    def __call__(self, function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
        futures = self.map(function, items, *shared)[::-1]
        while futures:
            yield futures.pop().result()

    def map(self, function: Callable[..., Any], items: Sequence[Any], *shared: Any, gpu: bool = False) -> list[Future]:
        """The n-th item goes to the same worker in every pass, where its block is kept."""
        common = self.submit(Sealed(tuple, (shared,)))
        calls = [Sealed(function, (item,), spread=True) for item in items]
        return [self._submit(call, number, [common], gpu) for number, call in enumerate(calls)]

    def _submit(self, call: Sealed, turn: int, futures: list[Future], gpu: bool = False) -> Future:
        if gpu:
            return self.client.submit(call, *futures, pure=False, resources={"GPU": 1})
        preferred = list(self.workers)[turn % len(self.workers)]
        return self.client.submit(call, *futures, pure=False, workers=[preferred], allow_other_workers=True)

    def check_reach(self, location: Location) -> None:
        seen = self.client.run(Sealed(Location.exists, (location,)), on_error="return")
        if blind := [address for address, result in seen.items() if result is not True]:
            raise InputError(
                f"The Dask worker {blind[0]} cannot reach the store {location.parent}. "
                "Use storage that every worker shares, such as S3, and give the workers its credentials."
            )


def _start_local(stack: contextlib.ExitStack) -> Cluster:
    workers = min(CPU_COUNT, _MAX_LOCAL_WORKERS)
    threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(CPU_COUNT // workers))
    environment = dask.config.get("distributed.nanny.pre-spawn-environ") | threads
    # glibc then keeps the large arrays that one pass frees for the next, in place of faulting them in again.
    environment |= {"MALLOC_TRIM_THRESHOLD_": str(128 << 20), "MALLOC_MMAP_THRESHOLD_": str(32 << 20)}
    quiet = {"distributed.nanny.pre-spawn-environ": environment, "distributed.worker.profile.enabled": False}
    stack.enter_context(dask.config.set(quiet))
    local = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.getLogger("distributed").getEffectiveLevel(),
    )
    stack.callback(local.close)
    client = stack.enter_context(contextlib.closing(Client(local)))
    if has_gpu():
        client.run(claim_gpu, workers=list(client.nthreads())[:1])
    cluster = Cluster(client, is_local=True)
    # The workers load their libraries while Prefect is still starting.
    for worker, modules in (
        (0, ("roca.report.plots", "scipy.optimize")),
        (1, ("sklearn.semi_supervised",)),
    ):
        fire_and_forget(cluster.submit(load_modules, "data_catalog.publishing", *modules, worker=worker))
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
    return Cluster(client, is_local=False)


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
