"""An image's signature holds the 80 coarsest waves of its grey thumbnail, as a perceptual hash does, in four bits each.

That is enough to redraw the waves as a crop would have left them, so two signatures are aligned before they are judged.
"""

import functools
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from roca.media.signatures import packed

_WAVES = 9
# A crop mixes the finest waves with finer ones that are not kept, so those only serve to redraw the others.
_COMPARED = 7
_POINTS = 32
_MIRROR = (-1) ** np.arange(_WAVES, dtype=np.float32)
# Coarse waves are far stronger, and would hide the others. The mean is left out.
_WEIGHTS = np.hypot(*np.ogrid[:_WAVES, :_WAVES]).astype(np.float32)
_ZERO = 7
_LEAST_CONTRAST = 0.004
# Shares of a side that are lost at its start and at its end.
_CROPS = (
    *((0, 0), (0.025, 0.025), (0.05, 0.05), (0.075, 0.075)),
    *((0, 0.025), (0.025, 0), (0, 0.05), (0.05, 0), (0.025, 0.075), (0.075, 0.025), (0, 0.1), (0.1, 0)),
)
_USUAL_CROP = 0.045
# Keys come from the coarsest waves, which a crop changes least.
_KEYED = np.argsort(_WEIGHTS.ravel()[1:], kind="stable")[:24]
_INNER = np.flatnonzero(np.maximum(*np.ogrid[:_WAVES, :_WAVES]).ravel()[1:] < _COMPARED)
_BANDS = 40
_KEY_SIZE = 32
_LEAST_SIMILARITY = 0.925
# A picture of fewer strong waves, such as a horizon, is like many others.
_RICH = 12


def image_signatures(grey: np.ndarray) -> pa.Array:
    """`grey` is (images, side, side). A blank image has none."""
    basis = _basis((np.arange(grey.shape[1]) + 0.5) / grey.shape[1])
    return packed(_as_digits(basis @ grey @ basis.T), is_missing=grey.std(axis=(1, 2)) < _LEAST_CONTRAST)


class ImageLikeness:
    def variants(self, digits: np.ndarray) -> list[np.ndarray]:
        waves = _as_waves(digits)
        widening = _redrawing(-_USUAL_CROP, -_USUAL_CROP)
        return [digits, *(_as_digits(each) for each in (widening @ waves @ widening.T, waves * _MIRROR))]

    def keys(self, digits: np.ndarray, bits: int) -> Iterator[np.ndarray]:
        """The sides of random planes on which an image lies (Charikar 2002)."""
        coarsest = _signed(digits.take(_KEYED, axis=1))
        rng = np.random.default_rng(0)
        for _ in range(_BANDS):
            # Planes at right angles to each other spread the images more evenly over the keys.
            planes = np.linalg.qr(rng.standard_normal((len(_KEYED), bits), np.float32)).Q
            is_above = np.zeros((len(digits), _KEY_SIZE), bool)
            np.greater(coarsest @ planes, 0, out=is_above[:, :bits])
            yield np.packbits(is_above, bitorder="little").view("<i4")

    def roughly(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return _cosines(_signed(first.take(_INNER, axis=1)), _signed(second.take(_INNER, axis=1)))

    def similarity(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The highest correlation that a crop of either image gives, with or without a mirror."""
        waves = _as_waves(first)
        other = _as_waves(second)
        mirrored = waves * _MIRROR
        is_mirrored = _correlations(mirrored, other) > _correlations(waves, other)
        waves = np.where(is_mirrored[:, None, None], mirrored, waves)
        return np.minimum(np.maximum(_after_best_crop(waves, other), _after_best_crop(other, waves)), 1)

    def least_similarity(self, digits: np.ndarray) -> np.ndarray:
        power = np.square(_signed(digits))
        strong_waves = np.square(power.sum(axis=1)) / np.square(power).sum(axis=1)
        return 1 - (1 - _LEAST_SIMILARITY) * np.minimum(strong_waves / _RICH, 1)


def _basis(points: np.ndarray) -> np.ndarray:
    """The cosine transform's waves at these places along a side: (waves, points)."""
    waves = np.cos(np.pi * np.arange(_WAVES)[:, None] * points) * np.sqrt(2 / len(points))
    waves[0] /= np.sqrt(2)
    return waves.astype(np.float32)


def _redrawing(start: float, end: float) -> np.ndarray:
    """The matrix that turns the waves along a side into those of the cropped side."""
    points = (np.arange(_POINTS) + 0.5) / _POINTS
    return _basis(points) @ _basis(start + points * (1 - start - end)).T


@functools.cache
def _redrawings() -> np.ndarray:
    """(crops, compared waves, waves)."""
    return np.array([_redrawing(*crop)[:_COMPARED] for crop in _CROPS])


def _after_best_crop(waves: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The best crop of the width is found first, and then that of the height."""
    for _ in range(2):
        across = waves.reshape(-1, _WAVES) @ _redrawings().reshape(-1, _WAVES).T
        # (crops, images, waves across, waves down), so that the next turn crops the other side.
        redrawn = across.reshape(len(waves), -1, len(_CROPS), _COMPARED).transpose(2, 0, 3, 1)
        target = target.transpose(0, 2, 1)
        correlations = _correlations(redrawn, target)
        waves = redrawn[correlations.argmax(axis=0), np.arange(len(waves))]
    return correlations.max(axis=0)


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    inner = (..., slice(_COMPARED), slice(_COMPARED))
    weighted = [each[inner] * _WEIGHTS[inner] for each in (first, second)]
    return _cosines(*(each.reshape(*each.shape[:-2], -1) for each in weighted))


def _as_digits(waves: np.ndarray) -> np.ndarray:
    weighted = (waves * _WEIGHTS).reshape(len(waves), _WAVES**2)[:, 1:]
    largest = np.maximum(np.abs(weighted).max(axis=1, keepdims=True), np.finfo(np.float32).tiny)
    return (np.rint(_ZERO * weighted / largest) + _ZERO).astype(np.uint8)


def _as_waves(digits: np.ndarray) -> np.ndarray:
    """(images, waves down, waves across), without the weights."""
    waves = _signed(digits) / _WEIGHTS.ravel()[1:]
    return np.pad(waves, ((0, 0), (1, 0))).reshape(-1, _WAVES, _WAVES)


def _cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    return np.vecdot(first, second) / np.maximum(lengths, np.finfo(np.float32).tiny)


def _signed(digits: np.ndarray) -> np.ndarray:
    return np.subtract(digits, _ZERO, dtype=np.float32)
