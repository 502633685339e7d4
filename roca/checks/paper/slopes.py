"""Inject noise into one replicate, and test the slopes of all of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import special

from roca.checks.paper.bootstraps import Bootstraps
from roca.checks.paper.noise import inject_by_counts
from roca.checks.paper.result import ClusterTable, CurvePoint, PaperResult
from roca.seeding import stream
from roca.settings import AuditSettings

MAX_LEVEL = 0.5
_CURVE_POINTS = 10
_SHOWN = 26


@dataclass(frozen=True)
class Measurement:
    levels: np.ndarray
    disagreement: np.ndarray
    realised: np.ndarray

    @property
    def slope(self) -> float:
        return float(np.polyfit(self.levels, self.disagreement, 1)[0])


def measure(replicate: int, agreement: np.ndarray, classes: int, settings: AuditSettings) -> Measurement:
    rng = stream(settings.seed, "noise", replicate)
    levels = rng.uniform(0, MAX_LEVEL, settings.levels)
    return Measurement(levels, *inject_by_counts(agreement, classes, levels, settings.sigma, rng))


def t_test(
    measurements: Sequence[Measurement], bootstraps: Bootstraps, classes: Sequence[str], settings: AuditSettings
) -> PaperResult:
    slopes = np.array([measurement.slope for measurement in measurements])
    t = slopes.mean() / max(slopes.std(ddof=1) / np.sqrt(len(slopes)), 1e-300)
    p_value = float(2 * special.stdtr(len(slopes) - 1, -abs(t)))
    return PaperResult(
        verdict="anticausal" if p_value < settings.alpha else "causal",
        p_value=p_value,
        slope=slopes.mean(),
        slopes=slopes.tolist(),
        agreement=bootstraps.agreement[..., 1].sum() / bootstraps.agreement.sum(),
        inertia=bootstraps.inertia,
        curve=_curve(measurement_table(measurements)),
        clusters=_cluster_table(bootstraps, classes),
    )


def measurement_table(measurements: Sequence[Measurement]) -> pa.Table:
    return pa.table(
        {
            "bootstrap": np.concatenate([np.full(len(m.levels), number) for number, m in enumerate(measurements)]),
            "level": np.concatenate([m.levels for m in measurements]),
            "realised": np.concatenate([m.realised for m in measurements]),
            "disagreement": np.concatenate([m.disagreement for m in measurements]),
        }
    )


def _curve(table: pa.Table) -> list[CurvePoint]:
    level, realised, disagreement = (table[name].to_numpy() for name in ("level", "realised", "disagreement"))
    bins = (level / MAX_LEVEL * _CURVE_POINTS).astype(int)
    return [
        CurvePoint(
            level=level[here].mean(),
            realised=realised[here].mean(),
            disagreement=disagreement[here].mean(),
            deviation=disagreement[here].std(),
        )
        for here in (bins == number for number in np.unique(bins))
    ]


def _cluster_table(bootstraps: Bootstraps, classes: Sequence[str]) -> ClusterTable:
    shown = np.sort(np.argsort(-bootstraps.table.sum(axis=0), kind="stable")[:_SHOWN])
    counts = bootstraps.table[:, shown]
    largest = np.argsort(-counts.sum(axis=1), kind="stable")[:_SHOWN]
    order = largest[np.argsort(bootstraps.pseudo_labels[largest], kind="stable")]
    return ClusterTable(
        classes=[classes[c] for c in shown], clusters=order.tolist(), counts=counts[order].astype(int).tolist()
    )
