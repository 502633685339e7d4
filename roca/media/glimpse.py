"""The little that is kept of a decoded image. It is taken in the decoding threads, so it must be quick."""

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
_COARSE_STEP = 5


@dataclass(frozen=True)
class Glimpse:
    width: int
    height: int
    format: str
    file_size: int
    # The whole picture in RGB: (SIDE, SIDE, 3).
    thumbnail: np.ndarray
    # In grey levels.
    noise: float
    # The fine detail, as a share of the coarse one.
    sharpness: float

    @classmethod
    def of(cls, image: Image.Image, file_size: int) -> Self:
        thumbnail = np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BOX, reducing_gap=3))
        stretches = _stretches(image)
        fine = np.square(_bends(stretches, 1)).mean(axis=0)
        coarse = np.square(_bends(stretches, _COARSE_STEP)).mean(axis=0)
        # Noise is what even the calmer parts of a picture have, unless they are pure black or white.
        is_textured = fine > 0
        calm = np.sort(fine[is_textured])[is_textured.sum() // 5] if is_textured.any() else 0
        sharpness = float(np.sqrt(fine.mean() / (coarse.mean() + _ROUNDING)))
        return cls(image.width, image.height, image.format or "", file_size, thumbnail, calm**0.5, sharpness)


def _stretches(image: Image.Image) -> np.ndarray:
    """Pieces of some rows and columns, in grey: (_STRETCH, pieces)."""
    factor = -(-max(image.size) // _LONGEST_LINE)
    rows = image.resize((image.width, _LINES), Image.Resampling.NEAREST).convert("L").reduce((factor, 1))
    columns = image.resize((_LINES, image.height), Image.Resampling.NEAREST).convert("L").reduce((1, factor))
    pieces = []
    for lines in (np.asarray(rows), np.asarray(columns).T):
        if lines.shape[1] < _STRETCH:
            lines = np.pad(lines, ((0, 0), (0, _STRETCH - lines.shape[1])), mode="reflect")
        whole = lines.shape[1] // _STRETCH * _STRETCH
        pieces.append(lines[:, :whole].reshape(-1, _STRETCH))
    return np.ascontiguousarray(np.concatenate(pieces).T, np.float32)


def _bends(stretches: np.ndarray, step: int) -> np.ndarray:
    """Second differences, which an even slope does not have."""
    return stretches[: -2 * step] - 2 * stretches[step:-step] + stretches[2 * step :]
