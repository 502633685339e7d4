"""The Dask cluster that an audit starts on loopback when it is given no scheduler."""

import contextlib
import logging
import os
from collections.abc import Mapping

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Security
from distributed.system import MEMORY_LIMIT
from distributed.utils import get_mp_context

from roca.runtime.devices import VISIBLE_GPUS, visible_gpus
from tasks.workers import LOCAL_GPU

_MAX_WORKERS = 8
_START_SECONDS = 300
_WORKER_BYTES = 2 << 30
_SET_BY_DASK = ("PYTHONHASHSEED", "__DASK_PARENT_PID")
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# glibc then keeps the large arrays that one pass frees for the next, in place of faulting them in again.
_KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(128 << 20), "MALLOC_MMAP_THRESHOLD_": str(32 << 20)}
# And it asks for new memory in huge pages, which spares a third of the faults.
_HUGE_PAGES = {"MALLOC_TOP_PAD_": str(64 << 20), "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
# Nobody reads a local cluster's metrics, and gathering them takes time from the flow.
_UNWATCHED = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}
# A short task that was queued behind a long one waits this long for an idle worker to take it. Dask's default is 1 s.
_QUICK_STEALING = {"distributed.scheduler.work-stealing-interval": "100ms"}


def worker_count(cores: int, memory: int) -> int:
    """A worker per core, as far as the memory goes. The flow's own process takes one share."""
    return max(1, min(cores, _MAX_WORKERS, round(memory / _WORKER_BYTES) - 1))


def start_local_cluster(stack: contextlib.ExitStack, for_large_data: bool) -> Client:
    """Start the cluster. Closing the stack stops it."""
    gpus = visible_gpus()
    workers = max(worker_count(CPU_COUNT, MEMORY_LIMIT), len(gpus))
    threads = dict.fromkeys(_THREAD_VARIABLES, str(max(1, CPU_COUNT // workers)))
    environment = dask.config.get("distributed.nanny.pre-spawn-environ") | threads | _KEEP_FREED_MEMORY
    environment |= {name: os.environ.get(name, value) for name, value in _HUGE_PAGES.items()}
    context = get_mp_context()
    if context.get_start_method() == "forkserver":
        kernels = ["roca.clustering.preload"] if for_large_data else []
        context.set_forkserver_preload(["data_catalog.worker_preload", *kernels])
        # The fork server must not import from the current folder, where a user's module may hide a library.
        environment["PYTHONSAFEPATH"] = "1"
    settings = _UNWATCHED | _QUICK_STEALING | {"distributed.nanny.pre-spawn-environ": environment}
    stack.enter_context(dask.config.set(settings))
    # A nanny sets these variables in this process whenever it starts a worker, and leaves them set.
    callers_own = {name: os.environ.get(name) for name in (*environment, *_SET_BY_DASK)}
    stack.callback(_restore_environment, callers_own)
    local = LocalCluster(
        n_workers=workers - len(gpus),
        # Each context on a GPU takes some hundred megabytes of it, so only its own worker sees it.
        env={VISIBLE_GPUS: ""},
        threads_per_worker=1,
        # With an equal share each, the one worker that holds a wide sample would be killed on a half-empty machine.
        memory_limit=None,
        host="127.0.0.1",
        # Dask runs whatever it is sent. Only this process and its workers hold the key, which is made for this run.
        protocol="tls://",
        security=Security.temporary(),
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.getLogger("distributed").getEffectiveLevel(),
    )
    stack.callback(local.close)
    if gpus:
        _add_gpu_workers(local, gpus)
    return stack.enter_context(contextlib.closing(Client(local)))


def _restore_environment(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _add_gpu_workers(local: LocalCluster, gpus: list[str]) -> None:
    """A resource that is part of a worker's specification survives its restarts. One that is set later does not."""
    for number, gpu in enumerate(gpus):
        own = {"resources": {"GPU": 1, f"{LOCAL_GPU}{number}": 1}, "env": {VISIBLE_GPUS: gpu}}
        local.worker_spec[f"gpu-{number}"] = local.new_spec | {"options": local.new_spec["options"] | own}
    local.scale(len(local.worker_spec))
    local.wait_for_workers(len(local.worker_spec), timeout=_START_SECONDS)
