"""The kinds of fault on which the limits were chosen. Each takes the share of the rows that it may touch."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.acceptance.faults import LABEL, NotApplicable, Scene
from benchmarks.unlisted.damage import Damage, categories, is_quantity, with_cells

OF_LABELS = ("label_errors", "swapped_classes", "unpredictable_labels", "missing_class", "labeller")
MOST_DECIMALS = 6


def _numbers(scene: Scene, share: float, spoil: Callable[[pd.Series], object]) -> Damage:
    [name] = scene.pick(scene.measurements())
    values = scene.new[name].astype(float)
    return with_cells(scene, name, values.mask(scene.rows(share) & values.notna(), spoil(values)))


def _text(scene: Scene, share: float, spoil: Callable[[str], str]) -> Damage:
    [name] = scene.pick(categories(scene))
    values = scene.new[name].astype(object)
    return with_cells(scene, name, values.mask(scene.rows(share), values.map(spoil, na_action="ignore")))


def _with_decimals_of(values: pd.Series, model: pd.Series) -> pd.Series:
    """So that its digits do not give a damaged value away."""
    fitting = (places for places in range(MOST_DECIMALS) if np.allclose(model.dropna(), model.dropna().round(places)))
    return values.round(next(fitting, MOST_DECIMALS))


def other_unit(scene: Scene, share: float) -> Damage:
    return _numbers(scene, share, lambda values: values * scene.rng.choice([1000, 100, 0.01, 2.54]))


def lost_sign(scene: Scene, share: float) -> Damage:
    return _numbers(scene, share, lambda values: -values)


def offset(scene: Scene, share: float) -> Damage:
    return _numbers(scene, share, lambda values: _with_decimals_of(values + 4 * values.std(), values))


def noise(scene: Scene, share: float) -> Damage:
    def noisy(values: pd.Series) -> pd.Series:
        return _with_decimals_of(values + scene.rng.normal(0, 3 * values.std(), len(values)), values)

    return _numbers(scene, share, noisy)


def code(scene: Scene, share: float) -> Damage:
    return _numbers(scene, share, lambda values: scene.rng.choice([-999, 9999, 0, round(values.mean(), 2)]))


def clipping(scene: Scene, share: float) -> Damage:
    return _numbers(scene, 1, lambda values: values.clip(upper=values.quantile(1 - share, interpolation="lower")))


def lost_precision(scene: Scene, share: float) -> Damage:
    return _numbers(scene, 3 * share, lambda values: values.round(-int(np.floor(np.log10(values.std())))))


def filled_down(scene: Scene, share: float) -> Damage:
    return _numbers(scene, 1, lambda values: values.mask(scene.rows(share)).ffill().fillna(values))


def frozen(scene: Scene, share: float) -> Damage:
    start = scene.rng.integers(int((1 - share) * len(scene.new)))
    is_frozen = np.isin(np.arange(len(scene.new)), start + 1 + np.arange(int(share * len(scene.new))))
    return _numbers(scene, 1, lambda values: values.mask(is_frozen).ffill().fillna(values))


def exchanged_cells(scene: Scene, share: float) -> Damage:
    [name] = scene.pick(scene.columns())
    values = scene.new[name]
    return with_cells(scene, name, values.mask(scene.rows(share), scene.rng.permutation(values.to_numpy())))


def wrong_join(scene: Scene, _: float) -> Damage:
    return exchanged_cells(scene, 1)


def neighbouring_column(scene: Scene, share: float) -> Damage:
    names = scene.measurements()
    [name] = scene.pick(names[:-1])
    neighbour = scene.new[names[names.index(name) + 1]]
    return with_cells(scene, name, scene.new[name].astype(float).mask(scene.rows(share), neighbour))


def empty_by_another_column(scene: Scene, share: float) -> Damage:
    name, other = scene.pick(scene.columns(), 2)
    is_hit = scene.new[other].rank(pct=True, method="first") > 1 - share
    return with_cells(scene, name, scene.new[name].mask(is_hit))


def dropped_letter(scene: Scene, share: float) -> Damage:
    def without_one(text: str) -> str:
        place = scene.rng.integers(len(str(text)))
        return str(text)[:place] + str(text)[place + 1 :] or "x"

    return _text(scene, share, without_one)


def suffix(scene: Scene, share: float) -> Damage:
    return _text(scene, share, lambda text: f"{text}_v2")


def vanished_category(scene: Scene, _: float) -> Damage:
    [name] = scene.pick(categories(scene))
    counts = scene.new[name].value_counts()
    gone = counts.index[int(counts.iloc[0] > len(scene.new) / 2)]
    return Damage(scene.new[scene.new[name] != gone], [name])


def part_of_range(scene: Scene, _: float) -> Damage:
    [name] = scene.pick(scene.measurements())
    is_cut = scene.new[name] > scene.new[name].quantile(0.65)
    if is_cut.mean() < 0.1:
        raise NotApplicable
    return Damage(scene.new[~is_cut], [name])


def _labels_from(scene: Scene, share: float, labels: pd.Series) -> Damage:
    is_late = np.arange(len(labels)) >= (1 - share) * len(labels)
    damage = with_cells(scene, LABEL, scene.new[LABEL].mask(is_late, labels))
    return Damage(damage.delivery, [LABEL], OF_LABELS)


def shifted_labels(scene: Scene, share: float) -> Damage:
    shifted = pd.Series(np.roll(scene.new[LABEL].to_numpy(), 1), scene.new.index)
    return _labels_from(scene, min(1, 10 * share), shifted)


def default_label(scene: Scene, share: float) -> Damage:
    return _labels_from(scene, max(share, 0.1), pd.Series(scene.new[LABEL].mode()[0], scene.new.index))


def _thinned_class(scene: Scene, kept: float) -> Damage:
    if len(scene.classes()) < 2 or is_quantity(scene.new[LABEL]):
        raise NotApplicable
    name = scene.classes()[1]
    return Damage(scene.new[(scene.new[LABEL] != name) | scene.rows(kept)], [str(name)], ["missing_class"])


def vanished_class(scene: Scene, _: float) -> Damage:
    return _thinned_class(scene, 0)


def selected_by_label(scene: Scene, _: float) -> Damage:
    return _thinned_class(scene, 0.2)


def resent_with_edits(scene: Scene, _: float) -> Damage:
    last = scene.earlier[-1]
    names = scene.measurements()
    [one] = scene.pick(names)
    edits = [
        {name: last[name].round(1 - int(np.floor(np.log10(last[name].std())))) for name in names},
        {name: last[name] * scene.rng.normal(1, 1e-4, len(last)) for name in names},
        {one: scene.rng.permutation(last[one].to_numpy())},
    ]
    return Damage(last.assign(**edits[scene.rng.integers(len(edits))]), kinds=["resent"])


OWN_FAULTS = (
    *(other_unit, lost_sign, offset, noise, code, clipping, lost_precision, exchanged_cells, wrong_join),
    *(neighbouring_column, empty_by_another_column, dropped_letter, suffix, vanished_category, part_of_range),
    *(shifted_labels, default_label, vanished_class, selected_by_label, resent_with_edits),
    *(filled_down, frozen),
)
