"""A cluster's workers, and what about them would keep a task waiting for ever."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from distributed import Client

from data_catalog.storage.environment import whole_number_in
from roca.blocks.cache import room_for_blocks
from roca.errors import Unavailable
from roca.runtime.remote import is_stuck_under_nanny

# For an answer from the scheduler or from a worker. One that computes may hold the interpreter for a while.
ANSWER_SECONDS = 120
WAIT_VARIABLE = "ROCA_WORKER_WAIT_SECONDS"
# With a number after it, the resource of one worker of a local cluster, whose nanny always brings it back.
LOCAL_GPU = "roca-local-gpu-"
_DEFAULT_WAIT_SECONDS = 120
_WIND_DOWN_SECONDS = 2


class ClusterUnavailable(Unavailable):
    """The cluster can take no more work in this run."""


@dataclass(frozen=True)
class Worker:
    address: str
    threads: int
    memory_limit: int | None
    has_gpu: bool
    is_paused: bool = False
    local_gpu: str | None = None

    @property
    def cache_bytes(self) -> float:
        return room_for_blocks(self.memory_limit, self.threads)


def list_workers(client: Client) -> list[Worker]:
    """Raises an OSError if the scheduler does not answer, where `Client.scheduler_info` would give an old list."""
    if client.status != "running":
        raise OSError(f"the client is {client.status}")
    described = client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=ANSWER_SECONDS)["workers"]
    return [
        Worker(
            address,
            threads=info["nthreads"],
            memory_limit=info["memory_limit"],
            has_gpu=info["resources"].get("GPU", 0) >= 1,
            is_paused=info["status"] == "paused",
            local_gpu=next((name for name in info["resources"] if name.startswith(LOCAL_GPU)), None),
        )
        for address, info in sorted(described.items())
    ]


def find_obstacle(client: Client, workers: Sequence[Worker], needs_gpu: bool) -> str | None:
    """What keeps the client's tasks from running at present."""
    if not any(future.status == "pending" for future in list(client.futures.values())):
        return None
    if not workers:
        return "has had no workers"
    if needs_gpu and not any(worker.has_gpu for worker in workers):
        return "has had no worker with the resource GPU=1"
    paused = [worker.address for worker in workers if worker.is_paused]
    if paused and (len(paused) == len(workers) or any(client.processing(paused).values())):
        return f"has had its worker {paused[0]} paused by too low a --memory-limit"
    return None


def restart_stuck_workers(client: Client) -> None:
    """Dask cannot stop a task that has begun. Only a nanny can, by restarting the worker."""
    time.sleep(_WIND_DOWN_SECONDS)
    answers = client.run(is_stuck_under_nanny, on_error="ignore", callback_timeout=ANSWER_SECONDS)
    stuck = [address for address, is_stuck in answers.items() if is_stuck]
    if stuck:
        client.restart_workers(stuck, timeout=ANSWER_SECONDS, raise_for_error=False)


class Patience:
    """Bears an obstacle for as long as a worker may take to start."""

    def __init__(self) -> None:
        self._seconds = whole_number_in(WAIT_VARIABLE, _DEFAULT_WAIT_SECONDS)
        self._since: float | None = None

    def bear(self, obstacle: str | None) -> None:
        if obstacle is None:
            self._since = None
        elif self._since is None:
            self._since = time.monotonic()
        elif time.monotonic() - self._since > self._seconds:
            raise ClusterUnavailable(
                f"The Dask cluster {obstacle} for {self._seconds} s. {WAIT_VARIABLE} sets how long to wait."
            )
