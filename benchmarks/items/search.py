"""100,000 new signatures against a million stored ones: python -m benchmarks.items.search DATA image|text|template

The stored images are mosaics of CIFAR-10's, and the stored texts are made of pieces of news. Those of `template` all
follow one pattern, which crowds the keys. Real items with edited copies are among them.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.ndimage import zoom

from benchmarks.items.damage import EDITS
from data_catalog.storage.locations import Location
from data_catalog.store.files import read_table
from data_catalog.store.history import LIST_COMPRESSION
from data_catalog.store.originals import StoredOriginals
from data_catalog.store.parquet import parquet_bytes
from roca.checks.copies.pairs import find_originals, find_within
from roca.embeddings.images import decode
from roca.media.glimpse import Glimpse
from roca.media.image_properties import grey_thumbnails
from roca.media.image_signatures import image_signatures
from roca.media.measuring import MediaKind, measure
from roca.media.text_signatures import text_signatures

STORED = 1_000_000
NEW = 100_000
_PLANTED = 2000
_AT_A_TIME = 10_000


def made_up_signatures(form: str, items: list, rng: np.random.Generator) -> Iterator[pa.Array]:
    if form == "image":
        grey = grey_thumbnails([Glimpse.of(decode(item), 0) for item in items])
        quarters = zoom(grey, (1, 0.5, 0.5), order=1)
    words = " ".join(items).split() if form != "image" else []
    while True:
        if form == "image":
            # A whole picture shows through a mosaic of four, so that the coarse waves are as alike as real ones.
            a, b, c, d = quarters[rng.integers(len(items), size=(4, _AT_A_TIME))]
            yield image_signatures(np.block([[a, b], [c, d]]) + grey[rng.integers(len(items), size=_AT_A_TIME)])
        elif form == "text":
            starts = rng.integers(len(words) - 6, size=(_AT_A_TIME, 5))
            yield text_signatures(pa.array(" ".join(" ".join(words[at : at + 6]) for at in own) for own in starts))
        else:
            numbers = rng.integers(10**6, size=(_AT_A_TIME, 2))
            yield text_signatures(
                pa.array(f"Your order {a} has left our depot, and costs {b} cents" for a, b in numbers)
            )


def prepare(data: str, form: str, folder: Path) -> None:
    kind: MediaKind = "image" if form == "image" else "text"
    rng = np.random.default_rng(0)
    if kind == "image":
        items = [image["bytes"] for image in pd.read_parquet(Path(data, "images", "cifar10n"))["image"]]
    else:
        items = pd.read_parquet(Path(data, "raters", "ag_news.parquet"))["text"].tolist()
    edits = list(EDITS[kind].values())
    copies = [edits[number % len(edits)](item, rng) for number, item in enumerate(items[:_PLANTED])]
    made_up = made_up_signatures(form, items[_PLANTED:], rng)
    for name, planted, rows in (("stored", items[:_PLANTED], STORED), ("new", copies, NEW)):
        glimpses = planted if kind == "text" else [Glimpse.of(decode(item), 0) for item in planted]
        pieces = [measure(kind, glimpses)[1], *(next(made_up) for _ in range(rows // _AT_A_TIME))]
        files = pa.array(f"photos/class-{number % 10}/{rng.bytes(16).hex()}.jpg" for number in range(rows))
        table = pa.table({"file": files, "row": pa.nulls(rows, pa.int64()), kind: pa.concat_arrays(pieces)[:rows]})
        (folder / name).write_bytes(parquet_bytes(table, LIST_COMPRESSION))


def main(data: str, form: str) -> None:
    kind: MediaKind = "image" if form == "image" else "text"
    with tempfile.TemporaryDirectory() as folder:
        # Another process makes the signatures, so that this one's memory is that of the search.
        with ProcessPoolExecutor(1, get_context("fork")) as pool:
            pool.submit(prepare, data, form, Path(folder)).result()
        stored = Path(folder, "stored")
        started = time.perf_counter()
        new = read_table(Location.of(f"{folder}/new"))
        find_within(new, kind, "new")
        originals = StoredOriginals("stored", STORED, Location.of(str(stored)))
        own = find_originals([originals], kind, new[kind].combine_chunks()).pairs["own"].to_numpy()
        seconds = time.perf_counter() - started
        print(
            f"{form}: {seconds:.0f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB, "
            f"{stored.stat().st_size / STORED:.1f} bytes a row with a random name of 32 characters; "
            f"found {np.sum(own < _PLANTED) / _PLANTED:.1%} of the copies, "
            f"and {np.sum(own >= _PLANTED) / NEW:.2%} of the others"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
