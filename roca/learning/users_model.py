"""Read what the user's own model says, from the columns with the roles `probability` and `prediction`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from roca.table.canonical import tidy
from roca.table.values import parse_numbers

NO_PREDICTION = -1


@dataclass(frozen=True)
class GivenPredictions:
    """A column of predictions, read as classes and as numbers. Both are (rows,)."""

    # A class's code, or NO_PREDICTION for an empty cell. Text that names no class has the code after the last class's.
    codes: np.ndarray
    # It is None unless the cells are probabilities of one of two classes.
    shares: np.ndarray | None

    @classmethod
    def read(cls, cells: np.ndarray, classes: Sequence[str]) -> "GivenPredictions":
        text = pd.Series(cells, dtype=object)
        is_given = text.notna().to_numpy()
        codes = pd.Index(classes, dtype=object).get_indexer(text)
        is_no_class = is_given & (codes == NO_PREDICTION)
        numbers = pd.to_numeric(text, errors="coerce").to_numpy(float)
        are_shares = len(classes) == 2 and is_no_class.any() and ((numbers >= 0) & (numbers <= 1))[is_given].all()
        return cls(np.where(is_no_class, len(classes), codes), numbers if are_shares else None)


@dataclass(frozen=True)
class GivenProbabilities:
    # For each class, its column. Of two classes, one may have none.
    columns: Sequence[str | None]

    def read(self, table: pa.Table) -> np.ndarray:
        """(rows, classes), each row summing to 1. A row with a gap favours no class."""
        given = [np.clip(parse_numbers(table, name).numbers, 0, 1) for name in self.columns if name is not None]
        if None in self.columns:
            given.insert(self.columns.index(None), 1 - given[0])
        probabilities = np.column_stack(given).astype(np.float32)
        probabilities[~(probabilities.sum(axis=1) > 0)] = 1
        return probabilities / probabilities.sum(axis=1, keepdims=True)


def match_classes(names: Sequence[str], classes: Sequence[str]) -> GivenProbabilities | None:
    """Find each class's column: its name after a prefix that all share, as in p_cat and p_dog."""
    known = {tidy(name): name for name in names}
    for name in known:
        prefix = name.removesuffix(tidy(classes[0])).rstrip()
        columns = [known.get(prefix + tidy(each)) or known.get(f"{prefix} {tidy(each)}") for each in classes]
        if all(columns):
            return GivenProbabilities(columns)
    if len(names) == 1 and len(classes) == 2:
        [name] = names
        # The longer one first, since "not_spam" ends with "spam".
        for named in sorted(classes, key=len, reverse=True):
            if name.endswith(named):
                return GivenProbabilities([name if each == named else None for each in classes])
    return None
