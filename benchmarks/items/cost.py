"""What the properties and the signatures cost: python -m benchmarks.items.cost DATA PHOTOS

Each figure is a ratio of CPU times, of which the lowest of several turns counts.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from benchmarks.items.sets import Stream, streams
from roca.embeddings.encoders import load_encoder
from roca.embeddings.settings import EmbeddingSettings, identify
from roca.media.measuring import measure

_ITEMS = 256
_TURNS = 11
_BATCH = 32


def lowest_seconds(works: list[Callable[[], object]], turns: int) -> list[float]:
    """They take turns, so that a drift in the machine's speed meets them all."""
    seconds = [float("inf")] * len(works)
    for _ in range(turns):
        for number, work in enumerate(works):
            started = time.process_time()
            work()
            seconds[number] = min(seconds[number], time.process_time() - started)
    return seconds


def describe(stream: Stream, image_size: int | None) -> str:
    encoder = load_encoder(identify(stream.kind, EmbeddingSettings(image_size=image_size)), "cpu")
    items = pd.concat(stream.deliveries)["item"].tolist()[:_ITEMS]
    prepared = sorted(map(encoder.prepare, items), key=encoder.length)

    def plain() -> None:
        for item in items:
            encoder.prepare(item)

    def measured() -> None:
        measure(stream.kind, [encoder.inspect(item)[1] for item in items])

    def model() -> None:
        for first in range(0, len(items), _BATCH):
            encoder.forward(encoder.collate(prepared[first : first + _BATCH]))

    without, with_properties = lowest_seconds([plain, measured], _TURNS)
    [forward] = lowest_seconds([model], 1)
    sentence = f"{(with_properties - without) / (forward + without):.1%} more than embedding alone"
    if stream.kind == "text":
        return f"{stream.name}: {sentence}"
    return f"{stream.name} at {image_size} pixels: {sentence}; decoding at {without / with_properties:.2f} of its rate"


def main(data: str, photos: str) -> None:
    for stream in streams(Path(data), Path(photos), "held_out"):
        for image_size in (112, 224) if stream.kind == "image" else (None,):
            print(describe(stream, image_size), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
