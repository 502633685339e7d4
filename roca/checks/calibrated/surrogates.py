"""Labellings of the same rows by mechanisms drawn without regard to P(X)."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from roca.checks.calibrated.copies import without_copies
from roca.checks.calibrated.denoiser import Denoiser
from roca.checks.calibrated.geometry import Geometry, find_geometry
from roca.checks.calibrated.labels import Labels
from roca.checks.calibrated.matching import labels_from_scores
from roca.checks.calibrated.shapes import SHAPES, measure_shapes
from roca.checks.calibrated.statistics import STATISTICS, trace
from roca.errors import InputError
from roca.runtime.executor import batched
from roca.runtime.seeding import stream
from roca.spelling import spelt
from roca.table.conditioning import robust_standardise
from roca.table.dataset import Dataset

# Surrogates to a task.
BATCH = 25
# The model reads this many, whatever the settings. Only these have their shapes measured.
SURROGATES_FOR_THE_MODEL = 50

# An encoder can have dead dimensions near 1e-33, whose squares vanish in float32.
_LEAST_RANGE = 1e-12
# A surrogate's statistics are rescaled by this factor at most, either way.
_MAX_RESCALE = 3
# The chance that a rule is linear. The others are networks with one hidden layer.
_LINEAR_CHANCE = 0.5
_HIDDEN_UNITS = 8
# The range of the deviation of the hidden units' inputs. Their biases have deviation 1.
_MIN_HIDDEN_SCALE = 0.5
_MAX_HIDDEN_SCALE = 2
# Under this share of the columns, copying out the used ones is faster than multiplying by zeros.
_FEW_COLUMNS = 0.05
# Only enough noise to break ties, relative to the scores' spread. More would blur the boundary and raise false alarms.
_TIE_BREAK = 1e-5
# This floor gives constant scores some noise too.
_MIN_SPREAD = 1e-9


@dataclass(frozen=True)
class Observed:
    """The real labels on the sample, and all that the surrogates share with them."""

    labels: Labels
    denoiser: Denoiser
    # The source column of each encoded one.
    names: list[str]
    warnings: list[str]
    # The labels before they were cut, if they are numbers: (rows,).
    numbers: np.ndarray | None


def observe(dataset: Dataset, seed: int) -> Observed:
    """Encode the sample, drop its copied rows and constant columns, and find its geometry."""
    encoder = dataset.encoder
    x = encoder.encode(dataset.test_sample, robust_standardise)
    codes = dataset.target.codes(dataset.test_sample)
    sources = encoder.sources()

    kept, copies_note = without_copies(x, codes, sources)
    x = x[kept]
    y, classes = _renumber(codes[kept])
    varies = np.ptp(x, axis=0) > _LEAST_RANGE
    if classes < 2 or not varies.any():
        lacking = "a single class" if classes < 2 else "no column that varies"
        setting = spelt(flag="--sample-rows", python="sample_rows=")
        raise InputError(f"The sample of {len(y):,} rows has {lacking}. Take more rows with {setting}.")
    x = x[:, varies]
    sources, _ = _renumber(sources[varies])
    labels = Labels(find_geometry(x, sources, classes, seed), y, classes)
    names = np.repeat([column.name for column in encoder.columns], [column.width for column in encoder.columns])
    numbers = dataset.target.numbers(dataset.test_sample)[kept] if dataset.target.kind == "number" else None
    warnings = [copies_note] if copies_note else []
    return Observed(labels, Denoiser.suited_to(labels), names[varies].tolist(), warnings, numbers)


def _renumber(codes: np.ndarray) -> tuple[np.ndarray, int]:
    """The codes numbered from 0 with no gaps, and how many distinct ones there are."""
    distinct, renumbered = np.unique(codes, return_inverse=True)
    return renumbered, len(distinct)


def batches(numbers: range) -> list[Sequence[int]]:
    """Group the surrogates' numbers into tasks."""
    return batched(numbers, BATCH)


@dataclass(frozen=True)
class Null:
    """What some surrogates measure."""

    # (surrogates, statistics).
    traces: np.ndarray = field(default_factory=lambda: np.empty((0, len(STATISTICS))))
    # Of the first few only: (surrogates, shapes).
    shapes: np.ndarray = field(default_factory=lambda: np.empty((0, len(SHAPES))))

    def __add__(self, other: "Null") -> "Null":
        return Null(np.vstack([self.traces, other.traces]), np.vstack([self.shapes, other.shapes]))


def measure_surrogates(observed: Observed, numbers: Sequence[int], seed: int) -> Null:
    """Each surrogate depends only on its number and the seed."""
    traces = []
    shapes = []
    for number in numbers:
        surrogate, rescale = _draw_surrogate(observed.labels, stream(seed, "surrogate", number))
        labelling = observed.denoiser.denoise(surrogate)
        traces.append(trace(labelling, rescale))
        if number < SURROGATES_FOR_THE_MODEL:
            shapes.append(measure_shapes(labelling))
    return Null(np.array(traces), np.reshape(shapes, (-1, len(SHAPES))))


def _draw_surrogate(real: Labels, rng: np.random.Generator) -> tuple[Labels, float]:
    """It has the real class shares, and is no more learnable than the real labels. Also gives its `rescale`."""
    scores = _random_scores(real.geometry, real.classes, rng)
    surrogate = Labels(real.geometry, labels_from_scores(scores, real.class_shares), real.classes)
    if surrogate.signal <= real.signal:
        return surrogate, 1.0
    surrogate = _add_label_noise(surrogate, real, rng)
    # The noise hits the real signal only on average. Left in, its miss would widen the null and cost power.
    return surrogate, float(np.clip(real.signal / surrogate.signal, 1 / _MAX_RESCALE, _MAX_RESCALE))


def _add_label_noise(surrogate: Labels, real: Labels, rng: np.random.Generator) -> Labels:
    """Redraw enough of the surrogate's labels at random to bring its signal down to that of the real labels."""
    # The signal goes with the square of the share of labels kept.
    kept_share = np.sqrt(real.signal / surrogate.signal)
    is_redrawn = rng.random(real.rows) > kept_share
    random_labels = rng.choice(real.classes, real.rows, p=real.class_shares)
    return Labels(real.geometry, np.where(is_redrawn, random_labels, surrogate.y), real.classes)


def _random_scores(geometry: Geometry, classes: int, rng: np.random.Generator) -> np.ndarray:
    """Score the rows by a random linear rule or small network, on a random subset of the columns: (rows, classes)."""
    is_used = _random_columns(geometry, rng)
    if rng.random() < _LINEAR_CHANCE:
        scores = _random_projection(geometry.x, is_used, classes, rng)
    else:
        scores = _random_network(geometry.x, is_used, classes, rng)
    noise_width = _TIE_BREAK * (scores.std(axis=0) + _MIN_SPREAD)
    noise = rng.random(scores.shape, np.float32)
    noise -= 0.5
    noise *= noise_width
    scores += noise
    return scores


def _random_columns(geometry: Geometry, rng: np.random.Generator) -> np.ndarray:
    """Choose a log-uniform number of source columns, from two to all. Returns a mask of the encoded columns."""
    columns = geometry.source_columns
    fewest = min(2, columns)
    count = round(np.exp(rng.uniform(np.log(fewest), np.log(columns))))
    is_chosen = rng.permutation(columns) < count
    return is_chosen[geometry.sources]


def _random_projection(x: np.ndarray, is_used: np.ndarray, outputs: int, rng: np.random.Generator) -> np.ndarray:
    """Random linear functions of the used columns: (rows, outputs)."""
    weights = rng.standard_normal((len(is_used), outputs), np.float32)
    if is_used.mean() < _FEW_COLUMNS:
        return x[:, is_used] @ weights[is_used]
    return x @ (weights * is_used[:, None])


def _random_network(x: np.ndarray, is_used: np.ndarray, outputs: int, rng: np.random.Generator) -> np.ndarray:
    """A random network of the used columns, with one layer of ReLU units: (rows, outputs)."""
    inputs = _random_projection(x, is_used, _HIDDEN_UNITS, rng)
    scale = rng.uniform(_MIN_HIDDEN_SCALE, _MAX_HIDDEN_SCALE)
    biases = rng.standard_normal(_HIDDEN_UNITS, np.float32)
    hidden = np.maximum(scale * inputs / inputs.std() + biases, 0)
    return hidden @ rng.standard_normal((_HIDDEN_UNITS, outputs), np.float32)
