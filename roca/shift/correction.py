"""Correct a model's probabilities to new class shares."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from roca.errors import InputError, quote_names
from roca.table.canonical import choose_spellings
from roca.table.from_python import value_text

# Keeps a row that is sure of a vanished class from becoming 0 / 0.
_MIN_NEW_SHARE = 1e-12


def correct_probabilities(
    probabilities: ArrayLike | pd.DataFrame,
    old_shares: Mapping[Any, float],
    new_shares: Mapping[Any, float],
    classes: Sequence[object] | None = None,
) -> np.ndarray | pd.DataFrame:
    """Correct predicted probabilities to new class shares: P'(y|x) ∝ P(y|x) P'(y) / P(y).

    This is valid only if each class looks as it did. `Comparison.correct` checks that first, and this does not.

    Parameters
    ----------
    probabilities : array-like or DataFrame of shape (rows, classes)
        What a model predicts, with one column per class.
    old_shares : mapping of class to float
        Each class's share of the data that the model was trained on. Classes are matched as text, so 1 is "1".
    new_shares : mapping of class to float
        Each class's share of the new data. A class that is left out has a share of 0.
    classes : sequence, optional
        The class of each column, such as a scikit-learn model's `classes_`. A DataFrame's own column names serve
        if this is left out.

    Returns
    -------
    ndarray or DataFrame of shape (rows, classes)
        The corrected probabilities. A DataFrame gives a DataFrame with the same index and columns.

    Raises
    ------
    InputError
        If the columns' classes are not given, a class has no old share, or the probabilities are negative, missing
        or of another shape.

    Examples
    --------
    >>> import roca
    >>> old = {"cat": 0.5, "dog": 0.5}
    >>> new = {"cat": 0.8, "dog": 0.2}
    >>> roca.correct_probabilities([[0.5, 0.5], [0.2, 0.8]], old, new, classes=["cat", "dog"])
    array([[0.8, 0.2],
           [0.5, 0.5]])
    """
    if classes is None:
        if not isinstance(probabilities, pd.DataFrame):
            raise InputError("Say which class each column of probabilities is for, such as classes=model.classes_.")
        classes = probabilities.columns
    names = [value_text(name) for name in classes]
    old = _keyed_by_text(old_shares)
    new = _keyed_by_text(new_shares)
    spellings = choose_spellings(dict.fromkeys(names, 1), dict.fromkeys(old, 1), None)
    names = [spellings.get(name, name) for name in names]
    unknown = [name for name in names if not old.get(name)]
    if unknown:
        raise InputError(f"The reference has no rows of {quote_names(unknown)}. Its classes are {quote_names(old)}.")
    values = np.asarray(probabilities, float)
    if values.ndim != 2 or values.shape[1] != len(names) or not (values >= 0).all():
        raise InputError(f"Expected probabilities in {len(names)} columns, but got shape {values.shape}.")

    share_ratios = np.array([max(new.get(name, 0.0), _MIN_NEW_SHARE) / old[name] for name in names])
    weighted = values * share_ratios
    corrected = weighted / weighted.sum(axis=1, keepdims=True)
    if isinstance(probabilities, pd.DataFrame):
        return pd.DataFrame(corrected, index=probabilities.index, columns=probabilities.columns)
    return corrected


def _keyed_by_text(shares: Mapping[Any, float]) -> dict[str, float]:
    return {value_text(name): share for name, share in shares.items()}
