import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import roca
from roca.api import functions as in_memory
from roca.blocks import cache, plan, staging
from roca.checks.paper import bootstraps
from roca.clustering import kernels, starts
from roca.clustering.fused import fused_nearest, fused_step
from roca.clustering.kmeans import fit_in_memory
from roca.clustering.lloyd import lloyd_step, nearest
from roca.learning.linear_algebra import squared_norms
from roca.runtime.executor import InProcessExecutor, in_process, map_here


def blobs(rows, width, k, seed, spread=2.0):
    rng = np.random.default_rng(seed)
    y = rng.integers(k, size=rows)
    centres = spread * rng.normal(size=(k, width))
    x = centres[y] + rng.normal(size=(rows, width))
    return x.astype(np.float32), y, rng


@pytest.mark.parametrize("seed", range(4))
def test_each_replicate_matches_scikit_learn_on_its_resampled_copy(seed):
    x, _, rng = blobs(3000, 6, 4, seed)
    weights = rng.multinomial(len(x), np.full(len(x), 1 / len(x)), 3).astype(np.uint8)
    first_centres = x[:12].reshape(3, 4, 6)
    fit = fit_in_memory(x, weights, first_centres)
    for drawn, start, centres, inertia in zip(weights, first_centres, fit.centres, fit.inertia, strict=True):
        theirs = KMeans(4, init=start, n_init=1).fit(np.repeat(x, drawn, axis=0))
        assert centres == pytest.approx(theirs.cluster_centers_, abs=0.02)
        assert inertia == pytest.approx(theirs.inertia_, rel=1e-3)


@given(st.integers(1, 300), st.integers(1, 3), st.integers(0, 99))
def test_nearest_is_the_argmin_of_the_distances(k, replicates, seed):
    rng = np.random.default_rng(seed)
    # Small whole numbers: exact in float32, and full of ties.
    x, centres = (rng.integers(4, size=shape).astype(np.float32) for shape in ((50, 3), (replicates, k, 3)))
    assert (nearest(x, centres) == np.square(x[None, :, None] - centres[:, None]).sum(axis=3).argmin(axis=2)).all()


@given(st.integers(1, 9000), st.sampled_from([1, 2, 10, 200, 600]), st.integers(1, 4), st.integers(0, 99))
def test_the_fused_kernel_gives_what_numpy_gives(rows, k, replicates, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(4, size=(rows, 5)).astype(np.float32)
    centres = rng.integers(4, size=(replicates, k, 5)).astype(np.float32)
    weights = rng.poisson(size=(replicates, rows)).astype(np.uint8)
    weights[0] *= seed % 2
    ours = fused_step(x, weights, centres, squared_norms(x))
    theirs = lloyd_step(x, weights, centres, squared_norms(x))
    assert (ours.sums == theirs.sums).all()
    assert (ours.counts == theirs.counts).all()
    assert (ours.inertia == theirs.inertia).all()
    assert (fused_nearest(x, centres) == nearest(x, centres)).all()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_torch_step_matches_the_numpy_step(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    from roca.clustering.torch_step import DeviceBlock

    x, _, rng = blobs(5000, 16, 5, 0)
    weights = rng.poisson(size=(3, len(x))).astype(np.uint8)
    centres = x[:15].reshape(3, 5, 16)
    ours = DeviceBlock(x, weights, squared_norms(x), device).step(centres, np.arange(3))
    theirs = lloyd_step(x, weights, centres, squared_norms(x))
    assert (ours.counts == theirs.counts).all()
    assert ours.sums == pytest.approx(theirs.sums, abs=0.05)
    assert ours.inertia == pytest.approx(theirs.inertia, rel=1e-5)


def test_spice_finds_classes_without_labels():
    pytest.importorskip("torch")
    from roca.clustering.spice import train_heads

    x, y, _ = blobs(400, 24, 4, 0)
    heads = train_heads([0], x + 5, np.ones((1, len(x)), np.uint8), 4, 0, gpu=True)
    assert adjusted_rand_score(y, heads.assign(x + 5)[0]) > 0.9


QUICK = {"bootstraps": 3, "surrogates": 39, "draws": 1, "semi_supervised": False, "sample_rows": 200}


def test_shared_passes_over_many_blocks_reach_the_inertia_of_a_full_fit(monkeypatch):
    x, y, _ = blobs(6000, 10, 3, 0, spread=6)
    whole = roca.audit(x, y, **QUICK).paper
    monkeypatch.setattr(plan, "MAX_BLOCK_ROWS", 700)
    monkeypatch.setattr(bootstraps, "POOL_ROWS", 300)
    streamed = roca.audit(x, y, **QUICK).paper
    assert streamed.inertia == pytest.approx(whole.inertia, rel=0.02)
    assert np.sum(streamed.clusters.counts) == 6000


def test_a_large_audit_takes_the_fused_kernel_to_the_same_result(monkeypatch):
    x, y, _ = blobs(6000, 10, 3, 0)
    monkeypatch.setattr(bootstraps, "POOL_ROWS", 300)
    plain = roca.audit(x, y, **QUICK).paper
    monkeypatch.setattr(kernels, "LARGE_PASS", 0)
    monkeypatch.delattr(kernels, "lloyd_step")
    monkeypatch.delattr(kernels, "nearest")
    fused = roca.audit(x, y, **QUICK).paper
    assert fused.inertia == pytest.approx(plain.inertia, rel=1e-5)
    assert fused.agreement == pytest.approx(plain.agreement, abs=1e-3)


def test_what_the_caller_receives_in_a_pass_stops_growing_with_the_blocks(monkeypatch):
    x, y, _ = blobs(6000, 10, 3, 0)
    monkeypatch.setattr(plan, "MAX_BLOCK_ROWS", 100)
    monkeypatch.setattr(bootstraps, "POOL_ROWS", 40)
    one_by_one = roca.audit(x, y, **QUICK).paper
    tasks = []

    def counting(executor, function, items, *shared):
        tasks.append(len(items))
        return map_here(function, items, *shared)

    monkeypatch.setattr(bootstraps, "MAX_TASKS", 7)
    monkeypatch.setattr(InProcessExecutor, "map", counting)
    assert roca.audit(x, y, **QUICK).paper.slopes == one_by_one.slopes
    assert max(tasks) == 7


@pytest.fixture
def unreleased(monkeypatch):
    """A fresh cache in which runs leave their blocks, as a killed one does."""
    monkeypatch.setattr(cache, "MARGINS", cache.BlockCache())
    monkeypatch.setattr(cache, "FEATURES", cache.BlockCache())
    monkeypatch.setattr(staging, "release_blocks", lambda run: None)
    return cache.FEATURES


@pytest.mark.parametrize(("room", "margins", "features"), [(0, 0, 0), (30_000, 2, 0), (120_000, 6, 2)])
def test_what_does_not_fit_in_memory_is_read_again_alike(monkeypatch, unreleased, room, margins, features):
    x, y, _ = blobs(3000, 10, 3, 0)
    monkeypatch.setattr(plan, "MAX_BLOCK_ROWS", 500)
    monkeypatch.setattr(bootstraps, "POOL_ROWS", 300)
    with monkeypatch.context() as patch:
        patch.setattr(in_memory, "in_process", lambda: in_process(cache_bytes=room))
        some_kept = roca.audit(x, y, **QUICK).paper
    assert (len(cache.MARGINS), len(cache.FEATURES)) == (margins, features)
    assert cache.MARGINS.nbytes + cache.FEATURES.nbytes <= room
    assert roca.audit(x, y, **QUICK).paper == some_kept
    assert len(cache.FEATURES) == features + 6


def test_an_audit_releases_its_blocks():
    x, y, _ = blobs(100, 4, 2, 0)
    roca.audit(x, y, **QUICK)
    assert len(cache.FEATURES) == len(cache.MARGINS) == 0


def test_the_blocks_of_a_killed_run_are_released_by_a_later_one(monkeypatch, unreleased):
    x, y, _ = blobs(100, 4, 2, 0)
    roca.audit(x, y, **QUICK)
    roca.audit(x, y, **QUICK)
    assert len(unreleased) == 2
    monkeypatch.setattr(cache, "ABANDONED_SECONDS", 0)
    roca.audit(x, y, **QUICK)
    assert len(unreleased) == 1


def test_dask_ml_is_an_engine_that_agrees():
    x, y, _ = blobs(500, 5, 3, 0)
    ours, theirs = (roca.audit(x, y, clustering=engine, **QUICK).paper for engine in ("kmeans", "dask-ml"))
    assert theirs.agreement == pytest.approx(ours.agreement, abs=0.01)
    assert theirs.inertia == pytest.approx(ours.inertia, rel=0.01)


def test_very_wide_features_are_clustered_on_principal_components():
    x, y, _ = blobs(120, plan.WIDEST + 1, 2, 0, spread=1)
    assert roca.audit(x, y, **QUICK).paper.agreement == 1


def test_only_majority_permits_more_clusters_than_classes():
    x, y, _ = blobs(300, 5, 2, 0)
    assert len(roca.audit(x, y, clusters=5, assignment="majority", **QUICK).paper.clusters.counts) == 5
    with pytest.raises(roca.InputError, match="majority"):
        roca.audit(x, y, clusters=5)


def test_many_clusters_on_few_blocks_are_shared_out_by_replicate_to_the_same_result(monkeypatch):
    x, y, _ = blobs(3000, 10, 3, 0)
    monkeypatch.setattr(bootstraps, "POOL_ROWS", 300)
    settings = QUICK | {"bootstraps": 7}
    shared_passes = roca.audit(x, y, **settings).paper
    monkeypatch.setattr(bootstraps, "_MANY_CLUSTERS", 3)
    by_replicate = roca.audit(x, y, **settings).paper
    assert by_replicate.slopes == shared_passes.slopes
    assert by_replicate.inertia == pytest.approx(shared_passes.inertia, rel=1e-5)


def test_candidates_from_stock_start_as_well_as_fresh_ones(monkeypatch):
    x, _, _ = blobs(2000, 4, 150, 0, spread=20)

    def mean_inertia():
        inertias = []
        for seed in range(8):
            centres = starts.kmeans_plus_plus(x, np.ones(len(x)), 150, np.random.default_rng(seed))
            assert len(np.unique(centres, axis=0)) == 150
            inertias.append(np.square(x - centres[nearest(x, centres[None])[0]]).sum())
        return np.mean(inertias)

    fresh = mean_inertia()
    monkeypatch.setattr(starts, "_MANY_CLUSTERS", 100)
    assert mean_inertia() == pytest.approx(fresh, rel=0.05)
