"""Deliveries whose wrong labels are people's own: one answer for each item, whole and in batches."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.acceptance.cases import seeded
from benchmarks.label_errors.cases import Case, Split, cifar_cases, embedded

SEVERAL_ANSWERS = ("music_genre", "leaves", "census_income", "amazon_is_book", "medical_treat", "rte")
BATCH_ROWS = 500
_MAX_BATCHES = 10
_CIFAR_COLUMNS = {"tuning": ("label", "random2", "random3"), "held_out": ("aggre", "random1", "worst")}
# A good vendor's delivery is made by putting right all but this share of the labels.
_GOOD_VENDOR = 0.02


@dataclass(frozen=True)
class Crowd:
    name: str
    # Both are indexed by item.
    features: pd.DataFrame
    gold: pd.Series
    answers: pd.DataFrame


def read_crowd(data: Path, store: Path, name: str) -> Crowd:
    path = data / "raters" / f"{name}.parquet"
    items = pd.read_parquet(path).set_index("item")
    features = items.drop(columns="gold")
    if "text" in items:
        _, vectors = embedded(path, store, {"label": "gold", "text": "text"})
        features = pd.DataFrame({"text": list(vectors)}, items.index)
    answers = pd.read_parquet(data / "raters" / f"{name}_answers.parquet").astype({"label": str})
    return Crowd(name, features, items["gold"].astype(str), answers)


def deliveries(data: Path, store: Path, split: Split) -> Iterator[Case]:
    """The splits draw other answers, and take their batches from other halves of the large sets."""
    for name in (*SEVERAL_ANSWERS, "ag_news"):
        crowd = read_crowd(data, store, name)
        shuffled = crowd.answers.sample(frac=1, random_state=seeded(name, split))
        labels = shuffled.drop_duplicates("item").set_index("item")["label"][crowd.gold.index].to_numpy(str)
        gold = crowd.gold.to_numpy(str)
        yield from _whole_and_in_batches(Case(name, "whole", crowd.features, labels, labels != gold), split)
        is_left = (labels != gold) & (
            seeded(name, split, "good").random(len(gold)) < _GOOD_VENDOR / np.mean(labels != gold)
        )
        good = Case(f"{name}, put right", "whole", crowd.features, np.where(is_left, labels, gold), is_left)
        yield from _whole_and_in_batches(good, split)
    for case in cifar_cases(data, store, _CIFAR_COLUMNS[split]):
        yield from _whole_and_in_batches(replace(case, name=f"{case.name} {case.kind}", kind="whole"), split)


def _whole_and_in_batches(case: Case, split: Split) -> Iterator[Case]:
    yield case
    order = seeded(case.name.partition(",")[0]).permutation(len(case.labels))
    batches = [order[start : start + BATCH_ROWS] for start in range(0, len(order) - BATCH_ROWS + 1, BATCH_ROWS)]
    own = batches[split == "held_out" :: 2] if len(batches) > 1 else batches
    for rows in own[:_MAX_BATCHES]:
        yield Case(case.name, "batch", case.features.iloc[rows], case.labels[rows], case.is_wrong[rows])
