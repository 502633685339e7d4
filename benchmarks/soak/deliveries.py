"""The partitions of the soak run: most are sound, some fail a gate, and some cannot be read."""

import random
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from roca import simulate

ROWS = 600
MIN_ROWS = ROWS // 2
_UNREADABLE_SHARE = 0.1
_SHORT_SHARE = 0.05
_NESTING = 2000


@dataclass(frozen=True)
class Partition:
    name: str
    kind: Literal["sound", "short", "unreadable"]
    file: str
    content: bytes


def make_partitions(count: int, seed: int) -> list[Partition]:
    rng = random.Random(seed)
    features, labels = simulate.anticausal(count * ROWS, columns=8, seed=seed)
    table = features.assign(label=labels)
    unreadable = round(count * _UNREADABLE_SHARE)
    bad = rng.sample(range(count), unreadable + round(count * _SHORT_SHARE))
    partitions = []
    for number in range(count):
        name = f"day-{number:03}"
        rows = table[number * ROWS : (number + 1) * ROWS]
        if number in bad[:unreadable]:
            partitions.append(Partition(name, "unreadable", *rng.choice(_unreadable_files(rows))))
        elif number in bad:
            partitions.append(Partition(name, "short", "a.parquet", rows[: MIN_ROWS // 2].to_parquet(index=False)))
        else:
            partitions.append(Partition(name, "sound", "a.parquet", rows.to_parquet(index=False)))
    return partitions


def _unreadable_files(rows: pd.DataFrame) -> list[tuple[str, bytes]]:
    return [
        ("a.parquet", rows.to_parquet(index=False)[:-100]),
        ("a.csv", rows[:0].to_csv(index=False).encode()),
        ("a.csv.xz", b"not xz"),
        ("a.jsonl", b'{"a":' * _NESTING + b"1" + b"}" * _NESTING),
    ]
