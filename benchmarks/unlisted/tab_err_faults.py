"""All kinds of fault of tab-err (Jung et al. 2025), each with its default settings."""

import random
import warnings

import pandas as pd
from tab_err import error_mechanism, error_type
from tab_err.api import low_level

from benchmarks.acceptance.faults import NotApplicable, Scene
from benchmarks.unlisted.damage import Damage, categories, with_cells

OF_NUMBERS = ("AddDelta", "Outlier", "WrongUnit", "Mistype")
OF_TEXT = ("Typo", "Extraneous", "Replace", "Mojibake", "Permutate", "CategorySwap")
TAB_ERR_FAULTS = (*OF_NUMBERS, *OF_TEXT, "MissingValue")


def tab_err_fault(kind: str, scene: Scene, share: float) -> Damage:
    """The rows are chosen at random, by the column's own values, or by another column's."""
    seed = int(scene.rng.integers(2**31))
    random.seed(seed)
    [name] = scene.pick(_suitable_columns(kind, scene))
    [other] = scene.pick([other for other in scene.columns() if other != name])
    mechanisms = (
        error_mechanism.ECAR(seed=seed),
        error_mechanism.ENAR(seed=seed),
        error_mechanism.EAR(condition_to_column=other, seed=seed),
    )
    values = scene.new[name]
    is_text = kind in OF_TEXT
    filled = scene.new.loc[values.notna(), [name, other]].astype({name: _type_for(kind, values)})
    with warnings.catch_warnings(action="ignore"):
        spoilt, _ = low_level.create_errors(
            filled.reset_index(drop=True), name, share, mechanisms[seed % 3], getattr(error_type, kind)(seed=seed)
        )
    result = spoilt[name].set_axis(filled.index).reindex(values.index)
    is_number = not is_text and pd.api.types.is_numeric_dtype(values)
    return with_cells(scene, name, result.astype(float if is_number else object))


def _suitable_columns(kind: str, scene: Scene) -> list[str]:
    if kind in OF_NUMBERS:
        return scene.measurements()
    if kind == "MissingValue":
        return [*scene.measurements(), *categories(scene)]
    names = [name for name in categories(scene) if pd.api.types.infer_dtype(scene.new[name]) == "string"]
    if kind == "Permutate":
        words = {name: scene.new[name].dropna().str.split(" ").map(set).map(len) for name in names}
        names = [name for name in names if words[name].min() > 1]
    if not names:
        raise NotApplicable
    return names


def _type_for(kind: str, values: pd.Series) -> object:
    if kind == "CategorySwap":
        return pd.CategoricalDtype(sorted(values.dropna().unique()))
    if not pd.api.types.is_numeric_dtype(values):
        return object
    # Only the outliers of whole numbers stay whole.
    return "int64" if kind == "Outlier" and not (values % 1 > 0).any() else "float64"
