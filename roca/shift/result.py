"""The result of comparing two deliveries."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from roca.decision import Judged
from roca.errors import InputError, quote_names
from roca.settings import Direction, Frozen
from roca.showable import Showable
from roca.table.canonical import choose_spellings
from roca.table.from_python import value_text

Change = Literal["none", "cause", "mechanism", "both", "undetermined"]

# Keeps a row that is sure of a vanished class from becoming 0 / 0.
_MIN_NEW_SHARE = 1e-12


class Finding(Frozen):
    """One test: of the cause's distribution, or of the mechanism."""

    status: Literal["changed", "no_change_found", "not_tested"]
    p_value: float | None = None
    effect: float | None = None
    detail: str = Field(description="What the effect measures, or why there was no test.")


# A column or a class that differs between the deliveries.
class Moved(Frozen):
    name: str
    size: float = Field(description="For a column, the distance between distributions, 0 to 1. For a class, in sd.")
    detail: str


class Reading(Frozen):
    """The change as it reads under one direction."""

    direction: Direction
    change: Change
    cause: Finding
    mechanism: Finding
    advice: str
    columns: list[Moved] = Field(default_factory=list)
    classes: list[Moved] = Field(default_factory=list)
    outside_support: float | None = Field(None, description="The share of new rows unlike any reference row.")
    labels_changed_where: str | None = None


# What `roca.compare` returns. A docstring on any of these models would become part of the report's JSON schema.
class Comparison(Showable, Judged):
    change: Change
    direction: Direction | None = Field(description="None where it is undecided; then there are two readings.")
    summary: str
    readings: list[Reading] = Field(default_factory=list)
    class_shares: dict[str, float] = Field(default_factory=dict, description="Each label's share of the new batch.")
    class_share_intervals: dict[str, tuple[float, float]] = Field(default_factory=dict)
    class_shares_from: Literal["labels", "features"] | None = None
    reference_shares: dict[str, float] = Field(default_factory=dict)
    new_classes: list[str] = Field(default_factory=list)
    vanished_classes: list[str] = Field(default_factory=list)
    new_categories: dict[str, list[str]] = Field(default_factory=dict)
    vanished_categories: dict[str, list[str]] = Field(default_factory=dict)
    column_differences: list[str] = Field(default_factory=list)
    repeated_rows: int = Field(0, description="Sampled new rows that the reference also holds.")
    notes: list[str] = Field(default_factory=list)

    @property
    def account(self) -> str:
        """The summary without its advice."""
        return self.summary.removesuffix(self.advice or "").rstrip()

    @property
    def permits_correction(self) -> bool:
        """Whether the data can be read as anticausal, with a mechanism that was tested and found unchanged."""
        return any(
            reading.direction == "anticausal" and reading.mechanism.status == "no_change_found"
            for reading in self.readings
        )

    def correct(
        self, probabilities: ArrayLike | pd.DataFrame, classes: Sequence[object] | None = None
    ) -> np.ndarray | pd.DataFrame:
        """Correct a model's predicted probabilities from the reference's class shares to the new ones.

        Parameters
        ----------
        probabilities : array-like or DataFrame of shape (rows, classes)
            What a model trained on the reference predicts.
        classes : sequence, optional
            The class of each column, such as a scikit-learn model's `classes_`. A DataFrame's own column names
            serve if this is left out.

        Returns
        -------
        ndarray or DataFrame of shape (rows, classes)
            The corrected probabilities. A DataFrame gives a DataFrame with the same index and columns.

        Raises
        ------
        InputError
            Unless the data can be read as anticausal with an unchanged mechanism, where alone the correction is
            valid. Also wherever `correct_probabilities` raises it.

        Examples
        --------
        >>> import roca
        >>> x, y = roca.simulate.anticausal(1200, seed=0)
        >>> data = x.assign(label=y)
        >>> reference = data[:600]
        >>> new = data[600:].query("label == 0 or index % 4 == 0")
        >>> comparison = roca.compare(reference, new, label="label", direction="anticausal")
        >>> comparison.change
        'cause'
        >>> comparison.correct([[0.5, 0.5]], classes=[0, 1]).round(1)
        array([[0.8, 0.2]])
        """
        if not self.permits_correction:
            raise InputError(f"Correcting for class shares is not valid here. {self.summary}")
        return correct_probabilities(probabilities, self.reference_shares, self.class_shares, classes)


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
