"""Decode an image as a viewer would show it."""

import base64
import io
import warnings

import numpy as np
from PIL import Image, ImageOps

from roca.limits import MAX_IMAGE_PIXELS

# Other formats, such as EPS, would hand the bytes to an outside program.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")
# MAX_IMAGE_PIXELS is checked here, with a message that names the image.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class Unreadable(ValueError):
    """One input cannot be embedded. The message says why."""


def decode(content: bytes) -> Image.Image:
    too_large = Unreadable(f"over the limit of {MAX_IMAGE_PIXELS:,} pixels")
    try:
        opened = Image.open(io.BytesIO(content), formats=_FORMATS)
        if opened.width * opened.height > MAX_IMAGE_PIXELS:
            raise too_large
        return _as_rgb(ImageOps.exif_transpose(opened))
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise Unreadable("not an image in a known format") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise Unreadable(str(error)) from None


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips at 255, which turns a 16-bit image white.
        values = np.nan_to_num(np.asarray(image, np.float32))
        white = 65535 if image.mode != "F" else 1 if values.max() <= 1 else 255
        image = Image.fromarray(np.clip(values * (255 / white) + 0.5, 0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def thumbnail(content: bytes, side: int = 64) -> str:
    """A small JPEG as a data URL."""
    buffer = io.BytesIO()
    ImageOps.fit(decode(content), (side, side)).save(buffer, "JPEG", quality=75)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
