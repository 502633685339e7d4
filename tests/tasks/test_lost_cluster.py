"""No wait for a cluster lasts for ever, and only the run that started a local one can use it."""

import os
import signal
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor

import pytest
from distributed import Client, Security

from roca.errors import InputError
from roca.runtime.devices import VISIBLE_GPUS
from tasks import cluster_watch, local_cluster
from tasks.cluster import Cluster
from tasks.prefect_executor import PrefectExecutor
from tasks.workers import WAIT_VARIABLE, ClusterUnavailable
from tests.support.data import frame, save
from tests.support.services import dask_scheduler, dask_worker, free_port, wait_for

pytestmark = pytest.mark.server


@pytest.fixture(autouse=True)
def _quick_looks(monkeypatch):
    monkeypatch.setattr(cluster_watch, "_LOOK_SECONDS", 0.1)


@pytest.fixture(scope="module")
def empty_cluster():
    with dask_scheduler() as (address, _):
        yield address


def check_ends(cluster, work, error, message):
    """As the flow does: the wait ends in some way, and `recover` says why."""
    with pytest.raises((CancelledError, error)):
        work()
    with pytest.raises(error, match=message):
        PrefectExecutor(cluster).recover()


def test_a_worker_is_awaited_but_not_for_ever(empty_cluster, monkeypatch):
    with Cluster(empty_cluster) as patient, ThreadPoolExecutor(1) as background:
        results = background.submit(lambda: list(patient.map(abs, [-1, -2])))
        # A task is what makes an adaptive cluster start a worker.
        wait_for(lambda: patient.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.adaptive_target()))
        with dask_worker(empty_cluster) as worker:
            assert results.result(120) == [1, 2]

            monkeypatch.setenv(WAIT_VARIABLE, "1")
            with Cluster(empty_cluster) as cluster:
                on_gpu = PrefectExecutor(cluster).map_with_progress
                check_ends(cluster, lambda: on_gpu(max, [1], listener=print, gpu=True), ClusterUnavailable, "GPU=1")
            with Cluster(empty_cluster) as cluster:
                running = cluster.submit(time.sleep, 600)
                worker.kill()
                check_ends(cluster, running.result, ClusterUnavailable, "no workers")


def test_a_worker_that_joins_late_is_checked_and_gets_work(empty_cluster, tmp_path):
    def refuse_if_told():
        if os.environ.get("IS_UNFIT"):
            raise InputError("It is unfit.")

    with dask_worker(empty_cluster), Cluster(empty_cluster) as cluster:
        ahead = cluster._items_ahead()
        with PrefectExecutor(cluster).requiring(refuse_if_told), dask_worker(empty_cluster):
            wait_for(lambda: cluster._items_ahead() == 2 * ahead)
            with dask_worker(empty_cluster, IS_UNFIT="1"):
                never_placed = cluster.client.submit(int, resources={"none": 1})
                check_ends(cluster, never_placed.result, InputError, "Dask worker .* is unfit")


def test_a_worker_that_is_paused_for_memory_is_named(empty_cluster, monkeypatch):
    unending = {"DASK_DISTRIBUTED__WORKER__MEMORY__TERMINATE": "False"}
    with dask_worker(empty_cluster, "--memory-limit", "20MiB", **unending), Client(empty_cluster) as client:
        wait_for(lambda: [each["status"] for each in client.scheduler_info()["workers"].values()] == ["paused"])
        monkeypatch.setenv(WAIT_VARIABLE, "1")
        with Cluster(empty_cluster) as cluster:
            check_ends(cluster, cluster.submit(int).result, ClusterUnavailable, "--memory-limit")


def test_a_scheduler_that_dies_ends_the_wait():
    with dask_scheduler() as (address, scheduler), Cluster(address) as cluster:
        waiting = cluster.submit(int)
        scheduler.kill()
        check_ends(cluster, waiting.result, ClusterUnavailable, "scheduler stopped answering")


def test_tls_without_settings_is_one_line(roca):
    ran = roca("audit", save(frame(), "a.parquet"), "--label", "label", "--scheduler", f"tls://127.0.0.1:{free_port()}")
    assert ran.code == 2
    assert "distributed.comm.tls" in ran.err


def test_a_local_cluster_admits_no_stranger_and_keeps_a_worker_per_gpu_through_a_restart(monkeypatch):
    monkeypatch.setattr(local_cluster, "visible_gpus", lambda: ["4", "7"])
    monkeypatch.setattr(local_cluster, "worker_count", lambda cores, memory: 3)
    monkeypatch.delenv("OPENBLAS_NUM_THREADS")
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    callers_environment = dict(os.environ)
    with Cluster(None) as cluster:
        address = cluster.client.scheduler.address
        with pytest.raises(OSError, match=r"(?i)connect"):
            Client(address.replace("tls:", "tcp:"), timeout=1, set_as_default=False)
        with pytest.raises(OSError, match=r"TLS|connect"):
            Client(address, security=Security.temporary(), timeout=1, set_as_default=False)
        assert all(worker.address.startswith("tls://127.0.0.1:") for worker in cluster.workers)

        def one_pass():
            found = PrefectExecutor(cluster).map_on_gpus(lambda item: (os.getenv(VISIBLE_GPUS), os.getpid()), range(6))
            return list(zip(*found, strict=True))

        assert sorted(cluster.client.run(os.getenv, VISIBLE_GPUS).values()) == ["", "4", "7"]
        gpus, processes = one_pass()
        assert gpus == ("4", "7") * 3
        os.kill(processes[0], signal.SIGKILL)
        wait_for(lambda: len(set(cluster.client.run(os.getpid, on_error="ignore").values()) - {processes[0]}) == 3)
        cluster.check_alive()
        assert one_pass()[0] == gpus
    # C3: or a training job that follows would run on one thread.
    assert dict(os.environ) == callers_environment


def test_workers_that_are_stuck_are_freed_for_the_next_delivery():
    with Cluster(None) as cluster:
        hanging = [cluster.submit(time.sleep, 600) for _ in cluster.workers]
        wait_for(lambda: all(cluster.client.run(lambda dask_worker: dask_worker.state.executing_count).values()))
        PrefectExecutor(cluster).recover(is_stuck=True)
        assert all(future.cancelled() for future in hanging)
        assert cluster.submit(abs, -1).result(timeout=120) == 1
