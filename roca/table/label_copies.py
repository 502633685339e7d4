"""Recognise columns that only spell the label in another way."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.table.values import as_categories

# A column with more values than this for each class is too fine to be a copy of the label.
_MAX_LEVELS_PER_CLASS = 2
_FIRST_ROWS = 16


def label_association(values: pa.Array, y: np.ndarray) -> float:
    """1 if the column and the label determine each other, and about 0 if neither says anything of the other."""
    encoded = values.dictionary_encode(null_encoding="encode")
    levels = len(encoded.dictionary)
    classes = int(y.max()) + 1
    if not 1 < levels <= _MAX_LEVELS_PER_CLASS * classes or len(np.unique(y)) < 2:
        return 0.0
    cells = encoded.indices.to_numpy() * classes + y
    contingency = np.bincount(cells, minlength=levels * classes).reshape(levels, classes)
    return min(_goodman_kruskal_lambda(contingency), _goodman_kruskal_lambda(contingency.T))


def _goodman_kruskal_lambda(contingency: np.ndarray) -> float:
    """The share of wrong guesses at a cell's column that knowing its row avoids.

    It is measured against always guessing the commonest, so that a large majority class earns nothing.
    """
    right_without_row = contingency.sum(axis=0).max()
    right_with_row = contingency.max(axis=1).sum()
    return float((right_with_row - right_without_row) / (contingency.sum() - right_without_row))


def one_hot_copies(sample: pa.Table, names: Sequence[str], y: np.ndarray) -> list[str]:
    """The columns that each mark exactly one class, if together they tell every row's class.

    One such column alone may be a true feature, as feathers are of birds.
    """
    classes = len(np.unique(y))
    marked = {}
    if 2 < classes <= len(names) + 1:
        marked = {name: own for name in names if (own := _marked_class(sample, name, y)) is not None}
    # An encoding may drop one class.
    return list(marked) if len(set(marked.values())) >= classes - 1 else []


def _marked_class(sample: pa.Table, name: str, y: np.ndarray) -> int | None:
    column = sample.column(name)
    # The first rows give most columns away, which spares a wide table much counting.
    if len(column[:_FIRST_ROWS].unique()) > 2 or pc.count_distinct(column, mode="all").as_py() != 2:
        return None
    codes = as_categories(sample, name).dictionary_encode(null_encoding="encode").indices.to_numpy()
    for is_marked in (codes == 0, codes == 1):
        if is_marked.any() and np.array_equal(is_marked, y == y[is_marked][0]):
            return int(y[is_marked][0])
    return None
