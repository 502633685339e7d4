"""The images and texts, as deliveries with the columns `item` and `label`. The splits share no item."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd
from PIL import Image

from benchmarks.acceptance.cases import seeded
from benchmarks.items.damage import as_jpeg

Split = Literal["tuning", "held_out"]

_TILE = (400, 300)
_MOST_TILES_A_SIDE = 4
_PHOTO_CLASSES = 4


@dataclass(frozen=True)
class Stream:
    name: str
    kind: Literal["image", "text"]
    deliveries: list[pd.DataFrame]


def streams(data: Path, photos: Path, split: Split) -> Iterator[Stream]:
    half = int(split == "held_out")
    cifar = pd.concat(map(pd.read_parquet, sorted((data / "images" / "cifar10n").glob("*.parquet"))))
    cifar = pd.DataFrame({"item": [image["bytes"] for image in cifar["image"]], "label": cifar["aggre"].to_numpy()})
    yield Stream("cifar10n", "image", _cut(cifar[half::2], 10))
    yield Stream("photos", "image", _cut(_tiles(sorted(photos.iterdir())[half::2]), 5))

    yield Stream("ag_news", "text", _cut(_texts(data, "ag_news")[half::2], 10))
    if split == "tuning":
        yield Stream("amazon_is_book", "text", _cut(_texts(data, "amazon_is_book"), 5))
    else:
        yield Stream("medical_treat", "text", _cut(_texts(data, "medical_treat"), 4))
    tweets = pd.read_parquet(data / "untidy_streams" / "airline_tweets.parquet").rename(columns={"text": "item"})
    # The first day has four rows. The others keep their real drift.
    _, *days = (day[["item", "label"]][half::2] for _, day in tweets.groupby("period"))
    yield Stream("airline_tweets", "text", days)


def _texts(data: Path, name: str) -> pd.DataFrame:
    rows = pd.read_parquet(data / "raters" / f"{name}.parquet")
    return pd.DataFrame({"item": rows["text"], "label": rows["gold"]})


def _tiles(files: list[Path]) -> pd.DataFrame:
    """Cut each photo into pieces of ordinary size that do not overlap. Those of one photo share a class."""
    width, height = _TILE
    rows = []
    for number, file in enumerate(files):
        photo = Image.open(file).convert("RGB")
        photo.thumbnail((_MOST_TILES_A_SIDE * width + width // 2, _MOST_TILES_A_SIDE * height + height // 2))
        for across, down in itertools.product(range(photo.width // width), range(photo.height // height)):
            tile = photo.crop((across * width, down * height, (across + 1) * width, (down + 1) * height))
            rows.append((as_jpeg(tile), f"class {number % _PHOTO_CLASSES}"))
    return pd.DataFrame(rows, columns=["item", "label"])


def _cut(rows: pd.DataFrame, deliveries: int) -> list[pd.DataFrame]:
    shuffled = rows.sample(frac=1, random_state=seeded("deliveries"))
    return [shuffled[number::deliveries] for number in range(deliveries)]
