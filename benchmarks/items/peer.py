"""Rank damaged images beside CleanVision: python -m benchmarks.items.peer DATA PHOTOS tuning|held_out

It needs `pip install cleanvision`. Each side ranks by its one score for that kind of damage.
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from cleanvision import Imagelab
from PIL import ImageEnhance
from sklearn.metrics import average_precision_score

from benchmarks.acceptance.cases import seeded
from benchmarks.items import damage
from benchmarks.items.sets import Split, streams
from roca.embeddings.images import decode
from roca.media.glimpse import Glimpse
from roca.media.measuring import measure

_SHARE = 0.1
_MOST_IMAGES = 2000


def light(content: bytes, rng: damage.Rng) -> bytes:
    return damage.as_jpeg(ImageEnhance.Brightness(damage.opened(content)).enhance(rng.uniform(3, 6)))


def grey(content: bytes, rng: damage.Rng) -> bytes:
    return damage.as_jpeg(damage.opened(content).convert("L"))


def grey_saved_in_colour(content: bytes, rng: damage.Rng) -> bytes:
    return damage.as_jpeg(damage.opened(content).convert("L").convert("RGB"))


def stretched(content: bytes, rng: damage.Rng) -> bytes:
    image = damage.opened(content)
    return damage.as_jpeg(image.resize((round(image.width * rng.uniform(2, 4)), image.height)))


# For each kind: our property, whether damage lowers or raises it, and CleanVision's issue.
_KINDS = {
    damage.blur: ("sharpness", -1, "blurry"),
    damage.enlarged_again: ("sharpness", -1, "blurry"),
    damage.dark: ("highlights", -1, "dark"),
    damage.blank: ("contrast", -1, "low_information"),
    damage.shrunk: ("size", -1, "odd_size"),
    light: ("brightness", 1, "light"),
    grey: ("channels", -1, "grayscale"),
    grey_saved_in_colour: ("colourfulness", -1, "grayscale"),
    stretched: ("shape", 1, "odd_aspect_ratio"),
}


def our_scores(images: list[bytes], name: str) -> np.ndarray:
    properties, _ = measure("image", [Glimpse.of(decode(image), len(image)) for image in images])
    return pa.Table.from_struct_array(properties)[name].to_numpy()


def peer_issues(images: list[bytes], issue: str) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        for number, image in enumerate(images):
            Path(folder, f"{number:06}.jpg").write_bytes(image)
        lab = Imagelab(data_path=folder, verbose=False)
        lab.find_issues({issue: {}}, n_jobs=1, verbose=False)
    return lab.issues.sort_index()


def main(data: str, photos: str, split: Split) -> None:
    for stream in streams(Path(data), Path(photos), split):
        if stream.kind != "image":
            continue
        sound = pd.concat(stream.deliveries)["item"].tolist()[:_MOST_IMAGES]
        count = round(_SHARE * len(sound))
        is_damaged = np.arange(len(sound)) < count
        for spoil, (name, side, issue) in _KINDS.items():
            rng = seeded(stream.name, spoil.__name__)
            images = [spoil(image, rng) for image in sound[:count]] + sound[count:]
            ours = average_precision_score(is_damaged, side * our_scores(images, name))
            theirs = average_precision_score(is_damaged, -peer_issues(images, issue)[f"{issue}_score"])
            print(f"{stream.name}, {spoil.__name__}: ours {ours:.3f}, CleanVision {theirs:.3f}", flush=True)
        for fault, edit in damage.EDITS["image"].items():
            rng = seeded(stream.name, fault)
            issues = peer_issues([edit(image, rng) for image in sound[:count]] + sound, "near_duplicates")
            print(f"{stream.name}, {fault}: CleanVision finds {issues['is_near_duplicates_issue'][:count].mean():.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
