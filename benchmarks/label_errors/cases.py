"""Real tables, with errors added to their labels, and images with errors that people made."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.cifar import IMAGE_SIZE
from data_catalog.catalog.entry import Overrides
from data_catalog.catalog.jobs import Request, find_job
from flows.run.embedding import embed_dataset
from flows.run.intake import list_deliveries
from roca.runtime.executor import in_process
from roca.simulate import add_label_errors

Split = Literal["tuning", "held_out"]
LABEL = "label"
MAX_ROWS = 1500
# Cleanlab's five folds each need a row of every class, even after errors were added.
MIN_CLASS_ROWS = 10
ERRORS = {"none": 0.0, "symmetric": 0.1, "pair": 0.15, "instance": 0.2}
_ONE_TUNING_TABLE_IN = 3


@dataclass(frozen=True)
class Case:
    name: str
    kind: str
    features: pd.DataFrame
    labels: np.ndarray
    is_wrong: np.ndarray


def tables(data: Path, split: Split) -> list[Path]:
    """A table's name decides its split. Every choice in the product was made on the tuning tables."""
    paths = sorted((data / "tabular").glob("*.parquet"))
    return [path for path in paths if (_seed(path.stem) % _ONE_TUNING_TABLE_IN == 0) == (split == "tuning")]


def table_cases(path: Path) -> Iterator[Case]:
    table = pd.read_parquet(path).astype({LABEL: str})
    table = table.sample(min(MAX_ROWS, len(table)), random_state=_seed(path.stem))
    table = table[table.groupby(LABEL)[LABEL].transform("size") >= MIN_CLASS_ROWS].reset_index(drop=True)
    features = table.drop(columns=LABEL)
    clean = table[LABEL].to_numpy(str)
    for kind, rate in ERRORS.items():
        labels = (
            add_label_errors(features, clean, kind=kind, rate=rate, seed=_seed(path.stem + kind)) if rate else clean
        )
        yield Case(path.stem, kind, features, labels, labels != clean)


def cifar_cases(data: Path, store: Path, columns: Sequence[str]) -> Iterator[Case]:
    keys = {"label": LABEL, "embedding": {"image_size": IMAGE_SIZE}}
    table, vectors = embedded(data / "images" / "cifar10n" / "*.parquet", store, keys)
    clean = table[LABEL].to_pandas().to_numpy(str)
    for column in columns:
        labels = table[column].to_pandas().to_numpy(str)
        yield Case("CIFAR-10N", column, pd.DataFrame({"image": list(vectors)}), labels, labels != clean)


def embedded(source: Path, store: Path, keys: Mapping[str, object]) -> tuple[pa.Table, np.ndarray]:
    """The rows, and the unit vectors of their images or text. The store caches those for the next run."""
    job = find_job(Request(str(source), name="embedded", store=str(store), overrides=Overrides.of(keys)))
    intake = list_deliveries(job)
    with in_process() as executor:
        dataset, _ = embed_dataset(executor, intake.first.reading, job.entry.embedding, intake.store)
    table = pa.concat_tables(table for part in dataset.parts for table in part.tables())
    return table, dataset.encoder.encode(table)


def _seed(name: str) -> int:
    return zlib.crc32(name.encode())
