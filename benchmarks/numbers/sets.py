"""Real tables whose label is a number. Limits were chosen on the split `tuning` alone."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import pandas as pd

Split = Literal["tuning", "held_out"]
LABEL = "label"
_STREAMS: dict[Split, tuple[str, ...]] = {
    "tuning": ("beijing_pm25", "election_polls"),
    "held_out": ("melbourne_price", "air_quality_co"),
}
# It stands for a missing reading in air_quality_co.
CODE = -200


def tables(data: Path, split: Split) -> Iterator[tuple[str, pd.DataFrame]]:
    """The sets of `outcomes`, with their uncut numbers and in random order."""
    for path in sorted((data / "outcomes").glob("*.parquet")):
        if (zlib.crc32(path.stem.encode()) % 2 == 0) == (split == "tuning"):
            table = pd.read_parquet(data / "tabular" / path.name)
            table[LABEL] = pd.read_parquet(path)["y"].to_numpy(float)
            yield path.stem, table.sample(frac=1, random_state=0).reset_index(drop=True)


def streams(data: Path, split: Split) -> Iterator[tuple[str, list[pd.DataFrame]]]:
    for name in _STREAMS[split]:
        rows = pd.read_parquet(data / "untidy_streams" / f"{name}.parquet")
        yield name, [own.drop(columns="period").reset_index(drop=True) for _, own in rows.groupby("period")]
