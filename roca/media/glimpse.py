"""The little that is kept of a decoded image. It is taken in the decoding threads, so it must be quick."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

SIDE = 32
# Sharpness and noise are judged along so many rows and as many columns, at about the size of a screen.
_LINES = 16
_LONGEST_LINE = 640
_STRETCH = 16
# What the rounding of grey levels alone gives a smooth picture.
_ROUNDING = 4
_STEPS = (1, 5)


def _second_differences(step: int) -> np.ndarray:
    """The matrix that gives those of a stretch. An even slope has none."""
    points = np.eye(_STRETCH, dtype=np.float32)
    return points[: -2 * step] - 2 * points[step:-step] + points[2 * step :]


# Two products give a stretch's fine and coarse detail, where many small operations would hold the interpreter's lock.
_BENDS = np.vstack([_second_differences(step) for step in _STEPS])
_COUNTS = [_STRETCH - 2 * step for step in _STEPS]
_MEANS = np.repeat(np.diag(np.reciprocal(_COUNTS, dtype=np.float32)), _COUNTS, axis=1)


@dataclass(frozen=True)
class Glimpse:
    width: int
    height: int
    format: str
    channels: int
    file_size: int
    # The whole picture in RGB: (SIDE, SIDE, 3).
    thumbnail: np.ndarray
    # In grey levels.
    noise: float
    # The fine detail, as a share of the coarse one.
    sharpness: float

    @classmethod
    def of(cls, image: Image.Image, file_size: int) -> Self:
        """`image` is as `decode` gives it."""
        thumbnail = np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BOX, reducing_gap=2))
        bends = np.square(_BENDS @ _stretches(image))
        fine, coarse = _MEANS @ bends
        # Noise is what even the calmer parts of a picture have, unless they are pure black or white.
        textured = np.sort(fine[fine > 0])
        noise = math.sqrt(textured[len(textured) // 5]) if len(textured) else 0
        sharpness = math.sqrt(fine.sum() / (coarse.sum() + _ROUNDING * len(coarse)))
        return cls(*image.size, image.format or "", image.info["channels"], file_size, thumbnail, noise, sharpness)


def _stretches(image: Image.Image) -> np.ndarray:
    """Pieces of some rows and columns, in grey: (_STRETCH, pieces)."""
    factor = math.ceil(max(image.size) / _LONGEST_LINE)
    # Only a sliver is enlarged by this.
    width, height = (max(side, _STRETCH * factor) for side in image.size)
    rows = image.resize((width, _LINES), Image.Resampling.NEAREST).convert("L")
    columns = image.resize((_LINES, height), Image.Resampling.NEAREST).convert("L")
    if factor > 1:
        rows = rows.reduce((factor, 1))
        columns = columns.reduce((1, factor))
    pieces = [lines[:, : lines.shape[1] // _STRETCH * _STRETCH] for lines in (np.asarray(rows), np.asarray(columns).T)]
    return np.concatenate(pieces, axis=1, dtype=np.float32).reshape(-1, _STRETCH).T
