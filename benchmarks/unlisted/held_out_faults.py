"""Kinds of fault that were set aside. They were written without running RoCA or reading its checks.

Each damages about the given share of the filled cells of one feature.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from benchmarks.acceptance.faults import NotApplicable, Scene
from benchmarks.unlisted.damage import Damage, categories, with_cells

MOST_DECIMALS = 6
# Some sources once stored their numbers in single precision.
ROUNDING_ERROR = 1e-7
# A fault must be able to change this part of the cells that were asked for.
LEAST_REACH = 0.7
# A column with fewer values is a scale or a code, and not the reading of an instrument.
LEAST_READINGS = 20
ROWS_TO_A_TOTAL = 12

Spoil = Callable[[pd.Series], pd.Series]


def _damage(scene: Scene, share: float, names: Sequence[str], spoil: Spoil, *, in_a_run: bool = False) -> Damage:
    """Spoil a random column that the fault can change, in scattered rows or in one run of rows."""
    for name in scene.pick(names, len(names)):
        column = scene.new[name]
        column = column.astype(float if pd.api.types.is_numeric_dtype(column) else object).reset_index(drop=True)
        filled = column.dropna()
        wanted = max(1, round(share * len(filled)))
        if in_a_run:
            start = scene.rng.integers(len(filled) - wanted + 1)
            # The run begins with the last sound reading, which some faults build on.
            filled = filled.iloc[max(0, start - 1) : start + wanted]
        spoilt = spoil(filled)
        is_same = spoilt == filled
        if pd.api.types.is_numeric_dtype(filled):
            spoilt = _with_precision_of(spoilt, filled)
            is_same = np.isclose(spoilt, filled, rtol=ROUNDING_ERROR, atol=0)
        changed = spoilt.index[~is_same]
        if len(changed) >= LEAST_REACH * wanted:
            rows = scene.rng.permutation(changed)[:wanted]
            column.loc[rows] = spoilt.loc[rows]
            return with_cells(scene, name, column.set_axis(scene.new.index))
    raise NotApplicable


def _with_precision_of(values: pd.Series, model: pd.Series) -> pd.Series:
    """Keep a column in single precision, so that its last digits do not give a damaged value away."""
    is_single = (model % 1 != 0).any() and np.allclose(model, model.astype("float32"), rtol=1e-13, atol=0)
    return values.astype("float32").astype(float) if is_single else values


def _readings(scene: Scene) -> list[str]:
    return [name for name in scene.measurements() if scene.new[name].nunique() >= LEAST_READINGS]


def _amounts(scene: Scene) -> list[str]:
    return [name for name in scene.measurements() if scene.new[name].min() >= 0]


def _decimals(values: pd.Series) -> int:
    for places in range(MOST_DECIMALS):
        if np.allclose(values, values.round(places), rtol=ROUNDING_ERROR, atol=0):
            return places
    return MOST_DECIMALS


def transposed_digits(scene: Scene, share: float) -> Damage:
    """A clerk keys two neighbouring digits in the wrong order."""

    def transposed(text: str) -> float:
        pairs = [text[place : place + 2] for place in range(len(text) - 1)]
        places = [place for place, pair in enumerate(pairs) if pair.isdigit() and pair[0] != pair[1]]
        if not places:
            return np.nan
        place = scene.rng.choice(places)
        return float(text[:place] + pairs[place][::-1] + text[place + 2 :])

    def keyed(values: pd.Series) -> pd.Series:
        places = _decimals(values)
        return values.map(lambda value: transposed(f"{value:.{places}f}")).fillna(values)

    return _damage(scene, share, scene.measurements(), keyed)


def frozen_reading(scene: Scene, share: float) -> Damage:
    """A feed stalls, and its last reading is repeated until it recovers."""

    def frozen(values: pd.Series) -> pd.Series:
        return pd.Series(values.iloc[0], values.index)

    return _damage(scene, share, scene.measurements(), frozen, in_a_run=True)


def wrapped_counter(scene: Scene, share: float) -> Damage:
    """The largest values overflow their register and start again from zero."""

    def wrapped(values: pd.Series) -> pd.Series:
        places = _decimals(values)
        limit = values.quantile(1 - share, interpolation="higher")
        # A register that most values overflow would not have been chosen.
        if limit <= 0 or (values >= limit).mean() > 2 * share:
            return values
        return values.mask(values >= limit, (values % limit).round(places))

    return _damage(scene, share, _amounts(scene), wrapped)


def calibration_drift(scene: Scene, share: float) -> Damage:
    """An instrument's error grows steadily, to between one and three standard deviations, until it is serviced."""

    def drifted(values: pd.Series) -> pd.Series:
        column = scene.new[values.name].dropna().astype(float)
        last_error = scene.rng.choice([-1, 1]) * scene.rng.uniform(1, 3) * column.std()
        return (values + np.linspace(0, last_error, len(values))).round(_decimals(column))

    return _damage(scene, share, _readings(scene), drifted, in_a_run=True)


def running_total(scene: Scene, share: float) -> Damage:
    """A source reports the total so far in place of each amount, and clears it at intervals."""

    def totals(values: pd.Series) -> pd.Series:
        stretches = np.arange(len(values)) // ROWS_TO_A_TOTAL
        return values.groupby(stretches).cumsum().round(_decimals(values))

    return _damage(scene, share, _amounts(scene), totals, in_a_run=True)


def already_transformed(scene: Scene, share: float) -> Damage:
    """Some rows come from a later stage of the pipeline, as standard scores or logarithms."""

    def transformed(values: pd.Series) -> pd.Series:
        if values.min() >= 0 and values.skew() > 1:
            return np.log1p(values)
        return (values - values.mean()) / values.std()

    return _damage(scene, share, scene.measurements(), transformed)


def invented_values(scene: Scene, share: float) -> Damage:
    """A field worker skips the measurement and writes down a middling value."""

    def invented(values: pd.Series) -> pd.Series:
        column = scene.new[values.name].dropna().astype(float)
        low, high = column.quantile([0.25, 0.75])
        return pd.Series(scene.rng.uniform(low, high, len(values)), values.index).round(_decimals(column))

    return _damage(scene, share, _readings(scene), invented, in_a_run=True)


def reversed_scale(scene: Scene, share: float) -> Damage:
    """One version of a form counts from the other end of a scale, or gives the complement of a percentage."""

    def mirrored(values: pd.Series) -> pd.Series:
        is_scale = values.nunique() < LEAST_READINGS and _decimals(values) == 0
        if is_scale:
            return values.min() + values.max() - values
        for whole in (1, 100):
            if 0.9 * whole <= values.max() <= whole:
                return (whole - values).round(_decimals(values))
        return values

    return _damage(scene, share, _amounts(scene), mirrored)


def cut_off_text(scene: Scene, share: float) -> Damage:
    """Some rows pass through a field that is too narrow for the longer names."""

    def cut_off(values: pd.Series) -> pd.Series:
        text = values.astype(str)
        width = max(1, int(text.str.len().median()) - 2)
        return values.mask(text.str.len() > width, text.str[:width])

    return _damage(scene, share, categories(scene), cut_off)


def codes_for_names(scene: Scene, share: float) -> Damage:
    """An export skips the lookup table, so the stored keys arrive in place of the names."""

    def keys(values: pd.Series) -> pd.Series:
        codes, _ = pd.factorize(values.astype(str), sort=True)
        return pd.Series(codes + 1, values.index).astype(str)

    return _damage(scene, share, categories(scene), keys)


def preselected_option(scene: Scene, share: float) -> Damage:
    """A form preselects the first option of its alphabetical list, and people leave it there."""

    def first_option(values: pd.Series) -> pd.Series:
        return pd.Series(min(values, key=str), values.index, dtype=object)

    return _damage(scene, share, categories(scene), first_option)


def other_case(scene: Scene, share: float) -> Damage:
    """A second source writes the same names in capitals, or in small letters where they were capitals."""

    def recased(values: pd.Series) -> pd.Series:
        text = values.astype(str)
        return text.str.lower() if text.str.isupper().mean() > 0.5 else text.str.upper()

    return _damage(scene, share, categories(scene), recased)


HELD_OUT_FAULTS = (
    *(transposed_digits, frozen_reading, wrapped_counter, calibration_drift, running_total, already_transformed),
    *(invented_values, reversed_scale, cut_off_text, codes_for_names, preselected_option, other_case),
)
