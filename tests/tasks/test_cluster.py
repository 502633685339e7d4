import os
from pathlib import Path

import numpy as np
import pytest

import roca as library
from data_catalog.locations import Location
from data_catalog.store.staging import stage_part
from roca.checks.paper import bootstraps
from roca.errors import InputError
from tasks import cluster, local_cluster
from tests.support.data import frame, save
from tests.support.services import dask_cluster, free_port, wait_for


@pytest.mark.parametrize("step", [stage_part, bootstraps._step])
def test_killing_a_worker_changes_nothing(roca, prefect_url, monkeypatch, step):
    data = frame(rows=150_000, classes=4)
    for number, rows in enumerate(np.array_split(np.arange(len(data)), 4)):
        save(data.iloc[rows], f"in/{number}.parquet")
    flags = ("--bootstraps", 5, "--surrogates", 39, "--sample-rows", 500, "--no-semi-supervised")
    with dask_cluster(workers=2) as (address, workers):
        run = cluster.Cluster.__call__

        def killing_after_the_first_result(self, function, items, *shared):
            for result in run(self, function, items, *shared):
                yield result
                if any(step is f for f in (function, *shared)) and all(worker.poll() is None for worker in workers):
                    # The one that also holds the sample's geometry.
                    holders = wait_for(lambda: [w for k, w in self.client.who_has().items() if "observe" in k and w])
                    pids = self.client.run(os.getpid, workers=list(holders[0][:1])).values()
                    victim = next(worker for worker in workers if worker.pid in pids)
                    victim.kill()
                    victim.wait()

        monkeypatch.setattr(cluster.Cluster, "__call__", killing_after_the_first_result)
        report = roca("audit", "in", "--label", "label", "--json", "--scheduler", address, *flags).json
        assert {worker.poll() for worker in workers} == {None, -9}
    expected = library.audit(
        data.drop(columns="label"), data["label"], bootstraps=5, surrogates=39, sample_rows=500, semi_supervised=False
    )
    assert report["paper"]["slopes"] == pytest.approx(expected.paper.slopes)
    assert report["calibrated"]["p_value"] == expected.calibrated.p_value


@pytest.mark.parametrize(("cores", "gib", "workers"), [(2, 24, 2), (64, 256, 8), (8, 7.7, 3), (4, 2, 1)])
def test_a_local_cluster_has_no_more_workers_than_the_memory_holds(cores, gib, workers):
    assert local_cluster.worker_count(cores, gib * 2**30) == workers


def test_small_or_crowded_workers_keep_few_blocks():
    room = cluster.room_for_blocks
    assert room(2**29, 1) == room(2**31, 8) == 0 < room(2**30, 1) < 2**28 < room(2**33, 4) < 2**32


def test_an_unreachable_scheduler_is_one_line(roca, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    ran = roca("audit", save(frame(), "a.parquet"), "--label", "label", "--scheduler", f"tcp://127.0.0.1:{free_port()}")
    assert (ran.code, ran.err.count("\n"), "Cannot reach a Dask scheduler" in ran.err) == (2, 1, True)


def test_workers_without_the_package_are_named(roca, tmp_path):
    Path("hide").mkdir()
    Path("hide/roca.py").write_text("raise ModuleNotFoundError('No module named roca')")
    with dask_cluster(1, PYTHONPATH=str(tmp_path / "hide")) as (address, _):
        ran = roca("audit", save(frame(), "a.parquet"), "--label", "label", "--scheduler", address)
    assert (ran.code, "cannot import the roca package" in ran.err) == (2, True)


def test_a_store_that_workers_cannot_see_is_named(scheduler):
    only_here = Location.of("memory://store/probe")
    only_here.write(b"x")
    with cluster.holding_cluster(scheduler) as starting, pytest.raises(InputError, match="cannot reach the store"):
        starting.result().check_reach(only_here)


def test_only_a_few_tasks_run_ahead_and_the_rest_never_start(scheduler, tmp_path):
    with cluster.holding_cluster(scheduler) as starting:
        joined = starting.result()
        results = joined(lambda number: (tmp_path / str(number)).touch() or number, range(100))
        assert [next(results), next(results)] == [0, 1]
        wait_for(lambda: len(os.listdir(tmp_path)) >= 8)
        results.close()
        assert list(joined(abs, range(-20, 0))) == list(range(20, 0, -1))
        assert len(os.listdir(tmp_path)) == 8


def test_gpu_tasks_go_to_the_worker_with_the_resource(scheduler):
    from roca.devices import claim_gpu

    with cluster.holding_cluster(scheduler) as starting:
        joined = starting.result()
        chosen = list(joined.workers)[1:]
        pids = joined.client.run(os.getpid, workers=chosen)
        joined.client.run(claim_gpu, workers=chosen)
        try:
            joined.refresh()
            assert joined.gpu_workers == chosen
            futures = joined.map(lambda item: os.getpid(), range(6), gpu=True)
            assert {future.result() for future in futures} == set(pids.values())
        finally:
            joined.client.run(lambda dask_worker: dask_worker.loop.add_callback(dask_worker.set_resources, GPU=0))
            wait_for(lambda: joined.refresh() or not joined.gpu_workers)
