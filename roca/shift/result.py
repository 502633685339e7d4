"""The result of comparing two deliveries."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from roca.errors import InputError, quote_names
from roca.features.parts import value_text
from roca.settings import Direction, Frozen

Change = Literal["none", "cause", "mechanism", "both", "undetermined"]


class Finding(Frozen):
    """One test: of the cause's distribution, or of the mechanism."""

    status: Literal["changed", "no_change_found", "not_tested"]
    p_value: float | None = None
    effect: float | None = None
    detail: str = Field(description="What the effect measures, or why there was no test.")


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


class Comparison(Frozen):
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

    def correct(self, probabilities: Any, classes: Sequence[object] | None = None) -> Any:
        """A model's predicted probabilities, corrected from the reference's class shares to the new ones.

        Refused unless the data can be read as anticausal with an unchanged mechanism, where alone it is valid.
        """
        if not any(r.direction == "anticausal" and r.change in ("none", "cause") for r in self.readings):
            raise InputError(f"Correcting for class shares is not valid here. {self.summary}")
        return correct_probabilities(probabilities, self.reference_shares, self.class_shares, classes)


def correct_probabilities(
    probabilities: Any,
    old_shares: Mapping[Any, float],
    new_shares: Mapping[Any, float],
    classes: Sequence[object] | None = None,
) -> Any:
    """P'(y|x) ∝ P(y|x) P'(y) / P(y), for one column of probabilities per class.

    `classes` names the columns, as a scikit-learn model's `classes_` does. A DataFrame's own names serve too.
    """
    is_frame = isinstance(probabilities, pd.DataFrame)
    if classes is None and not is_frame:
        raise InputError("Say which class each column of probabilities is for, such as classes=model.classes_.")
    names = [value_text(name) for name in (probabilities.columns if classes is None else classes)]
    old, new = ({value_text(name): share for name, share in shares.items()} for shares in (old_shares, new_shares))
    if unknown := [name for name in names if not old.get(name)]:
        raise InputError(f"The reference has no rows of {quote_names(unknown)}. Its classes are {quote_names(old)}.")
    values = np.asarray(probabilities, float)
    if values.ndim != 2 or values.shape[1] != len(names) or not (values >= 0).all():
        raise InputError(f"Expected probabilities in {len(names)} columns, but got shape {values.shape}.")
    # The floor keeps a row that is sure of a vanished class from becoming 0 / 0.
    weighted = values * np.array([max(new.get(name, 0.0), 1e-12) / old[name] for name in names])
    corrected = weighted / weighted.sum(axis=1, keepdims=True)
    return pd.DataFrame(corrected, probabilities.index, probabilities.columns) if is_frame else corrected
