"""A damaged delivery, with the truth about it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.acceptance.faults import NotApplicable, Scene

MOST_CLASSES = 30


@dataclass(frozen=True)
class Damage:
    delivery: pd.DataFrame
    # A problem must name one of these, or be of one of these kinds.
    names: Sequence[str] = ()
    kinds: Sequence[str] = ()
    # The rows in which a cell has changed. It is None where the fault is not in a feature's cells.
    rows: np.ndarray | None = None


def with_cells(scene: Scene, name: str, values: pd.Series) -> Damage:
    """A cell that keeps its value is not damaged, and a fault that changes no cell is none."""
    before = scene.new[name].astype(object)
    after = values.astype(object)
    has_changed = ~((before == after) | (before.isna() & after.isna())).to_numpy(bool)
    if not has_changed.any():
        raise NotApplicable
    return Damage(scene.new.assign(**{name: values}), [name], rows=has_changed)


def categories(scene: Scene) -> list[str]:
    """The columns of text whose values repeat."""
    text = [name for name in scene.columns() if not pd.api.types.is_numeric_dtype(scene.new[name])]
    return [name for name in text if scene.new[name].nunique() < scene.new[name].count() / 2]


def is_quantity(labels: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(labels) and labels.nunique() > MOST_CLASSES
