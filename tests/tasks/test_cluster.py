import functools
import os
from pathlib import Path

import numpy as np
import pytest

import roca as library
from data_catalog.storage.locations import Location
from data_catalog.store.root import Store
from roca.checks.paper import bootstraps
from roca.errors import InputError
from roca.table import scan
from tasks import local_cluster, remote_cluster
from tasks.cluster import Cluster
from tasks.prefect_executor import PrefectExecutor
from tasks.workers import Worker
from tests.support.data import frame, save
from tests.support.services import dask_cluster, free_port, wait_for

pytestmark = pytest.mark.server

GIB = 2**30


@pytest.fixture
def cluster(scheduler):
    with Cluster(scheduler) as joined:
        yield joined


def kill_the_holder_of_the_samples_geometry(client, workers):
    def holders():
        return [addresses[0] for key, addresses in client.who_has().items() if "observe" in key and addresses]

    (pid,) = client.run(os.getpid, workers=wait_for(holders)[:1]).values()
    victim = next(worker for worker in workers if worker.pid == pid)
    victim.kill()
    victim.wait()


@pytest.mark.parametrize("step", [scan._scan_part, pytest.param(bootstraps._step, marks=pytest.mark.long)])
def test_killing_a_worker_changes_nothing(roca, prefect_url, monkeypatch, step):
    data = frame(rows=150_000, classes=4)
    for number, rows in enumerate(np.array_split(np.arange(len(data)), 4)):
        save(data.iloc[rows], f"in/{number}.parquet")
    flags = ("--bootstraps", 5, "--surrogates", 39, "--sample-rows", 500, "--no-semi-supervised", "--draws", 1)
    with dask_cluster(workers=2) as (address, workers):
        plain_map = Cluster.map

        def map_and_kill(self, function, items, *shared):
            is_the_step = any(step is value for value in (function, *shared))
            for result in plain_map(self, function, items, *shared):
                yield result
                if is_the_step and all(worker.poll() is None for worker in workers):
                    kill_the_holder_of_the_samples_geometry(self.client, workers)

        monkeypatch.setattr(Cluster, "map", map_and_kill)
        report = roca("audit", "in", "--label", "label", "--json", "--scheduler", address, *flags).json
        assert {worker.poll() for worker in workers} == {None, -9}
    expected = library.audit(
        data.drop(columns="label"),
        data["label"],
        bootstraps=5,
        surrogates=39,
        sample_rows=500,
        semi_supervised=False,
        draws=1,
    )
    assert report["paper"]["slopes"] == pytest.approx(expected.paper.slopes)
    assert report["calibrated"]["p_value"] == expected.calibrated.p_value


@pytest.mark.parametrize(("cores", "gib", "workers"), [(2, 24, 2), (64, 256, 8), (8, 7.7, 3), (4, 2, 1)])
def test_a_local_cluster_has_no_more_workers_than_the_memory_holds(cores, gib, workers):
    assert local_cluster.worker_count(cores, gib * GIB) == workers


@pytest.mark.parametrize(("gib", "threads", "cache_gib"), [(0.5, 1, 0), (2, 8, 0), (1, 1, 0.125), (8, 4, 3.25)])
def test_small_or_crowded_workers_cache_few_blocks(gib, threads, cache_gib):
    assert Worker("", threads, gib * GIB, has_gpu=False).cache_bytes == cache_gib * GIB


def test_an_unreachable_scheduler_is_one_line(roca, monkeypatch):
    monkeypatch.setattr(remote_cluster, "CONNECT_SECONDS", 1)
    ran = roca("audit", save(frame(), "a.parquet"), "--label", "label", "--scheduler", f"tcp://127.0.0.1:{free_port()}")
    assert ran.code == 2
    assert ran.err.count("\n") == 1
    assert "Cannot reach a Dask scheduler" in ran.err


def test_workers_without_the_package_are_named(roca, tmp_path):
    Path("hide").mkdir()
    Path("hide/roca.py").write_text("raise ModuleNotFoundError('No module named roca')")
    with dask_cluster(1, PYTHONPATH=str(tmp_path / "hide")) as (address, _):
        ran = roca("audit", save(frame(), "a.parquet"), "--label", "label", "--scheduler", address)
    assert ran.code == 2
    assert "cannot import the roca package" in ran.err


def test_a_store_that_workers_cannot_see_is_named(cluster):
    only_here = Store(Location.of("memory://store"))
    marker = only_here.root / "marker"
    marker.write(b"x")
    check = functools.partial(only_here.check_visible, marker)
    with pytest.raises(InputError, match="cannot reach the store"), PrefectExecutor(cluster).requiring(check):
        pass


def test_only_a_few_tasks_run_ahead_and_the_rest_never_start(cluster, tmp_path):
    def leave_a_mark(number):
        (tmp_path / str(number)).touch()
        return number

    results = cluster.map(leave_a_mark, range(100))
    assert [next(results), next(results)] == [0, 1]
    wait_for(lambda: len(os.listdir(tmp_path)) >= 8)
    results.close()
    assert list(cluster.map(abs, range(-20, 0))) == list(range(20, 0, -1))
    assert len(os.listdir(tmp_path)) == 8


def test_a_pass_can_be_abandoned_after_its_cluster_has_closed(scheduler):
    with Cluster(scheduler) as joined:
        results = joined.map(abs, range(-20, 0))
        assert next(results) == 20
    results.close()


def test_gpu_tasks_go_to_the_worker_with_the_resource(cluster):
    executor = PrefectExecutor(cluster)
    chosen = [cluster.workers[1].address]
    (pid,) = cluster.client.run(os.getpid, workers=chosen).values()
    cluster.client.run(
        lambda dask_worker: dask_worker.loop.add_callback(dask_worker.set_resources, GPU=1), workers=chosen
    )
    try:
        wait_for(lambda: executor.capacity().gpu_workers == 1)
        pids = executor.map_with_progress(lambda item, report: os.getpid(), range(6), listener=print, gpu=True)
        assert pids == [pid] * 6
        assert list(executor.map_on_gpus(lambda item: os.getpid(), range(6))) == pids
    finally:
        cluster.client.run(lambda dask_worker: dask_worker.loop.add_callback(dask_worker.set_resources, GPU=0))
        wait_for(lambda: executor.capacity().gpu_workers == 0)
