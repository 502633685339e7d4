"""Made-up photos and reviews, which differ from each other as real ones do."""

import io

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_OPINIONS = {"good": ["lovely", "superb", "delightful"], "bad": ["awful", "broken", "dreadful"]}


def saved(image, form="JPEG", **options):
    file = io.BytesIO()
    image.save(file, form, **({"quality": 92} if form == "JPEG" else {}) | options)
    return file.getvalue()


def opened(content):
    return Image.open(io.BytesIO(content))


def scene(label, rng, side=96):
    """Discs or boxes on a cloudy ground."""
    image = Image.fromarray(rng.integers(40, 230, (5, 5, 3), np.uint8)).resize((side, side))
    drawing = ImageDraw.Draw(image)
    for _ in range(14):
        corner = rng.uniform(-0.1, 0.9, 2) * side
        box = (*corner, *(corner + rng.uniform(0.12, 0.3) * side))
        (drawing.ellipse if label == "discs" else drawing.rectangle)(box, tuple(rng.integers(0, 256, 3)))
    return saved(image)


def scenes(count, seed=0):
    rng = np.random.default_rng(seed)
    labels = ["discs", "boxes"] * (count // 2)
    return pd.DataFrame({"image": [scene(label, rng) for label in labels], "label": labels})


def reviews(count, seed=0):
    rng = np.random.default_rng(seed)
    labels = ["good", "bad"] * (count // 2)

    def words():
        return " ".join("".join(rng.choice(_SYLLABLES, rng.integers(1, 4))) for _ in range(rng.integers(4, 8)))

    texts = [f"{words().capitalize()} was {rng.choice(_OPINIONS[label])}, {words()}." for label in labels]
    return pd.DataFrame({"text": texts, "label": labels})


def with_first(data, count, spoil):
    """The first items are spoilt."""
    items = data.iloc[:, 0].tolist()
    return data.assign(**{data.columns[0]: [*map(spoil, items[:count]), *items[count:]]})
