"""The calibrated test's quicker arithmetic for many classes gives what the plain one gives."""

import numpy as np
import pytest

import roca
from roca.checks.calibrated import matching, statistics
from roca.learning.linear_algebra import leading_directions, orthonormal
from tests.support.data import frame


@pytest.mark.parametrize("seed", range(3))
def test_scores_give_the_same_labels(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(1500, 130)) * rng.uniform(0.1, 9, 130) + rng.normal(size=130)
    shares = rng.dirichlet(np.full(130, 10))
    in_tiles = matching.labels_from_scores(scores, shares)
    monkeypatch.setattr(matching, "_MANY_CLASSES", 1000)
    assert (in_tiles == matching.labels_from_scores(scores, shares)).mean() > 0.99


@pytest.mark.parametrize("rank", [5, 40])
def test_the_leading_directions_are_those_of_the_exact_basis(rank):
    rng = np.random.default_rng(0)
    matrix = (rng.normal(size=(500, rank)) @ rng.normal(size=(rank, 60)) + 3).astype(np.float32)
    exact, _ = orthonormal(matrix, 10)
    assert np.abs(leading_directions(matrix, 10).T @ exact) == pytest.approx(np.eye(min(rank, 10)), abs=1e-3)


def test_an_audit_comes_to_the_same_probability(monkeypatch):
    data = frame(rows=600, classes=6)
    settings = {"label": "label", "bootstraps": 3, "surrogates": 39, "draws": 1, "semi_supervised": False}
    plain = roca.audit(data, **settings)
    monkeypatch.setattr(matching, "_MANY_CLASSES", 3)
    monkeypatch.setattr(statistics, "_MANY_CLASSES", 3)
    assert roca.audit(data, **settings).anticausal_probability == pytest.approx(plain.anticausal_probability, abs=0.01)
