"""Image files to be timed on."""

import io

import numpy as np
from PIL import Image


def random_jpegs(count: int, size: tuple[int, int] = (256, 256)) -> list[bytes]:
    """Make JPEG files of this width and height, by enlarging small grids of random colours."""
    grids = np.random.default_rng(0).integers(256, size=(count, 16, 16, 3))
    files = []
    for pixels in grids:
        image = Image.fromarray(pixels.astype(np.uint8)).resize(size)
        file = io.BytesIO()
        image.save(file, "JPEG")
        files.append(file.getvalue())
    return files
