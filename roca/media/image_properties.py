"""The plain properties of images, for many at a time. Those of light and colour run from 0 to 1."""

import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

if TYPE_CHECKING:
    from roca.media.glimpse import Glimpse

_NUMBERS = (
    *("width", "height", "size", "shape", "channels", "bits_per_pixel"),
    *("brightness", "highlights", "shadows", "contrast", "colourfulness", "redness", "greenness"),
    *("flatness", "sharpness", "noise"),
)
# `look` is a hash of the thumbnail, which copies of one picture share.
IMAGE_PROPERTIES = pa.struct(
    [("format", pa.string()), ("look", pa.uint32()), *((name, pa.float32()) for name in _NUMBERS)]
)
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_WHITE = 255
# Every third pixel is enough for a mean colour.
_COLOUR_STEP = 3
# The brightest and the darkest hundredth are left out, as a time stamp in a corner would be.
_SPECKS = 0.01
_SAME_GREY = 0.25 / _WHITE


def grey_thumbnails(glimpses: Sequence["Glimpse"]) -> np.ndarray:
    """(images, side, side), from 0 to 1."""
    return np.array([glimpse.thumbnail for glimpse in glimpses]) @ (_LUMA / _WHITE)


def image_properties(glimpses: Sequence["Glimpse"], grey: np.ndarray) -> pa.StructArray:
    """There must be at least one."""
    width, height, channels, file_size, sharpness, noise = np.array(
        [(each.width, each.height, each.channels, each.file_size, each.sharpness, each.noise) for each in glimpses],
        float,
    ).T
    ordered = np.sort(grey.reshape(len(grey), -1), axis=1)
    specks = int(_SPECKS * ordered.shape[1])
    # (channels, images, pixels).
    pixels = np.array([each.thumbnail for each in glimpses]).reshape(len(grey), -1, 3).transpose(2, 0, 1).copy()
    red, green, blue = pixels[:, :, ::_COLOUR_STEP] / np.float32(_WHITE)
    redness = red - blue
    greenness = green - (red + blue) / 2
    numbers = {
        "width": width,
        "height": height,
        "size": np.sqrt(width * height),
        "shape": width / height,
        "channels": channels,
        "bits_per_pixel": 8 * file_size / (width * height),
        "brightness": ordered.mean(axis=1),
        "highlights": np.sort(pixels.max(axis=0), axis=1, kind="stable")[:, -1 - specks] / _WHITE,
        "shadows": ordered[:, specks],
        "contrast": ordered.std(axis=1),
        "colourfulness": np.hypot(redness, greenness).mean(axis=1),
        "redness": redness.mean(axis=1),
        "greenness": greenness.mean(axis=1),
        "flatness": _flatness(grey),
        "sharpness": sharpness,
        "noise": noise / _WHITE,
    }
    looks = [zlib.crc32(each.thumbnail.tobytes()) for each in glimpses]
    columns = [pa.array([each.format for each in glimpses], pa.string()), pa.array(looks, pa.uint32())]
    columns += [pa.array(numbers[name].astype(np.float32)) for name in _NUMBERS]
    return pa.StructArray.from_arrays(columns, fields=list(IMAGE_PROPERTIES))


def _flatness(grey: np.ndarray) -> np.ndarray:
    """The share of the picture that has one even tone, as a border or the rest of a broken file has."""
    corner = grey[:, 1:, 1:]
    is_even = (np.abs(corner - grey[:, :-1, 1:]) < _SAME_GREY) & (np.abs(corner - grey[:, 1:, :-1]) < _SAME_GREY)
    return np.count_nonzero(is_even, axis=(1, 2)) / is_even[0].size
