"""Decode an image as a viewer would show it."""

import base64
import io
import warnings

import numpy as np
from PIL import ExifTags, Image, ImageOps

from roca.limits import MAX_IMAGE_PIXELS

# Other formats, such as EPS, would hand the bytes to an outside program.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")
_TOO_LARGE = f"over the limit of {MAX_IMAGE_PIXELS:,} pixels"
_WHITE_IN_8_BITS = 255
_WHITE_IN_16_BITS = 65535
_THUMBNAIL_QUALITY = 75
_VIEWING_QUALITY = 88
_TURN_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# MAX_IMAGE_PIXELS is checked here, with a message that names the image.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class Unreadable(ValueError):
    """One input cannot be embedded. The message says why."""


def decode(content: bytes) -> Image.Image:
    """An image file's picture, upright and in RGB. Raises `Unreadable` for one that is damaged or too large."""
    try:
        # Opening reads only the header, so the size is known before any pixel is decoded.
        opened = Image.open(io.BytesIO(content), formats=_FORMATS)
        if opened.width * opened.height > MAX_IMAGE_PIXELS:
            raise Unreadable(_TOO_LARGE)
        image = _as_rgb(_upright(opened))
    except Image.DecompressionBombError:
        raise Unreadable(_TOO_LARGE) from None
    except Image.UnidentifiedImageError:
        raise Unreadable("not an image in a known format") from None
    except MemoryError:
        raise
    except Exception as error:
        # A decoder may raise anything.
        raise Unreadable(str(error) or type(error).__name__) from None
    # Cameras write JPEG files with a second picture inside, which Pillow calls MPO.
    image.format = "JPEG" if opened.format == "MPO" else opened.format
    image.info["channels"] = _channels(opened)
    return image


def _channels(stored: Image.Image) -> int:
    """Those of colour, as the file has them."""
    return 1 if Image.getmodebase(stored.mode) == "L" else 3


def _upright(image: Image.Image) -> Image.Image:
    """Turn the image as its EXIF says. Pillow's own function also rewrites the other tags, and fails on a bad one."""
    image.load()
    try:
        turn = _TURN_BY_ORIENTATION.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:
        # The pixels are good, whatever is wrong with the tags.
        return image
    return image if turn is None else image.transpose(turn)


def _as_rgb(image: Image.Image) -> Image.Image:
    """Convert any mode to RGB, with white behind what is transparent."""
    # Pillow's modes for grey in wide integers and in floats.
    if image.mode.startswith("I") or image.mode == "F":
        image = _as_8_bit_grey(image)
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(background, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _as_8_bit_grey(image: Image.Image) -> Image.Image:
    """Scale the values down to bytes. Pillow's own conversion clips at 255, which turns a 16-bit image white."""
    values = np.nan_to_num(np.asarray(image, np.float32))
    if image.mode != "F":
        white = _WHITE_IN_16_BITS
    elif values.max() <= 1:
        white = 1
    else:
        white = _WHITE_IN_8_BITS
    # With a half added, the cast rounds to the nearest.
    scaled = values * (_WHITE_IN_8_BITS / white) + 0.5
    return Image.fromarray(np.clip(scaled, 0, _WHITE_IN_8_BITS).astype(np.uint8))


def thumbnail(content: bytes, side: int = 96) -> str:
    """A small square JPEG as a data URL."""
    square = ImageOps.fit(decode(content), (side, side))
    return "data:image/jpeg;base64," + base64.b64encode(_as_jpeg(square, _THUMBNAIL_QUALITY)).decode()


def reduced_jpeg(content: bytes, side: int) -> bytes:
    """The whole picture, at most so many pixels wide and high, and without the file's tags."""
    image = decode(content)
    image.thumbnail((side, side))
    # A comment in the file may name its class.
    image.info.clear()
    return _as_jpeg(image, _VIEWING_QUALITY)


def _as_jpeg(image: Image.Image, quality: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
