"""Labellings of the same rows by mechanisms drawn without regard to P(X)."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from roca.checks.calibrated.copies import without_copies
from roca.checks.calibrated.geometry import Geometry, find_geometry
from roca.checks.calibrated.matching import labels_from_scores
from roca.checks.calibrated.statistics import Denoiser, Labels, trace
from roca.errors import InputError
from roca.executor import batched
from roca.features.conditioning import robust_standardise
from roca.features.encoding import Encoder
from roca.features.labels import Labelling
from roca.seeding import stream

BATCH = 25
_HIDDEN_UNITS = 8


@dataclass(frozen=True)
class Observed:
    """The real labels on the sample, and all that the surrogates share with them."""

    labels: Labels
    denoiser: Denoiser
    warnings: list[str] = field(default_factory=list)


def observe(sample: pa.Table, labelling: Labelling, encoder: Encoder, seed: int) -> Observed:
    x, y, sources = encoder.encode(sample, robust_standardise), labelling.codes(sample), encoder.sources()
    kept, note = without_copies(x, y, sources)
    x, (present, y) = x[kept], np.unique(y[kept], return_inverse=True)
    varies = np.ptp(x, axis=0) > 0
    if len(present) < 2 or not varies.any():
        lacking = "a single class" if len(present) < 2 else "no column that varies"
        raise InputError(f"The sample of {len(y):,} rows has {lacking}. Take more rows with --sample-rows.")
    x = x[:, varies]
    geometry = find_geometry(x, np.unique(sources[varies], return_inverse=True)[1], len(present), seed)
    labels, warnings = Labels(geometry, y, len(present)), [note] if note else []
    if (minority := len(y) - labels.counts.max()) < 30 and sample.num_rows > 1000:
        warnings.append(f"Only {minority} sampled rows lie outside the largest class. Take more with --sample-rows.")
    return Observed(labels, Denoiser.suited_to(labels), warnings)


def batches(numbers: range) -> list[Sequence[int]]:
    return batched(numbers, BATCH)


def surrogate_traces(observed: Observed, numbers: Sequence[int], seed: int) -> np.ndarray:
    """The statistics of these surrogates: (surrogates, statistics)."""
    return np.array([_surrogate_trace(observed, stream(seed, "surrogate", number)) for number in numbers])


def _surrogate_trace(observed: Observed, rng: np.random.Generator) -> np.ndarray:
    real = observed.labels
    shares = real.counts / len(real.y)
    labels = Labels(
        real.geometry, labels_from_scores(_random_scores(real.geometry, real.classes, rng), shares), real.classes
    )
    if labels.signal <= real.signal:
        return trace(labels, observed.denoiser)
    redrawn = rng.random(len(real.y)) > np.sqrt(real.signal / labels.signal)
    noisy = np.where(redrawn, rng.choice(real.classes, len(real.y), p=shares), labels.y)
    labels = Labels(real.geometry, noisy, real.classes)
    # The redraw hits the real signal only on average. Left in, its miss would widen the null and cost power.
    return trace(labels, observed.denoiser, float(np.clip(real.signal / labels.signal, 1 / 3, 3)))


def _random_scores(geometry: Geometry, classes: int, rng: np.random.Generator) -> np.ndarray:
    columns = geometry.sources[-1] + 1
    used = round(np.exp(rng.uniform(np.log(min(2, columns)), np.log(columns))))
    is_used = (rng.permutation(columns) < used)[geometry.sources]
    is_linear = rng.random() < 0.5
    weights = rng.standard_normal((len(is_used), classes if is_linear else _HIDDEN_UNITS), np.float32)
    few = is_used.mean() < 0.05
    scores = geometry.x[:, is_used] @ weights[is_used] if few else geometry.x @ (weights * is_used[:, None])
    if not is_linear:
        hidden = rng.uniform(0.5, 2) * scores / scores.std() + rng.standard_normal(_HIDDEN_UNITS, np.float32)
        scores = np.maximum(hidden, 0) @ rng.standard_normal((_HIDDEN_UNITS, classes), np.float32)
    # Only enough noise to break ties. More would blur the boundary and raise false alarms.
    return scores + 1e-5 * (scores.std(axis=0) + 1e-9) * (rng.random(scores.shape, np.float32) - 0.5)
