"""Inject one fault into a delivery. Columns and classes are drawn at random, whether or not they matter to a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

LABEL = "label"
LABELLER = "labeller"
LABELLERS = ("team_a", "team_b", "team_c", "team_d", "team_e")
# A class or a column with less than this is no place for a fault to show.
MIN_CLASS_ROWS = 10
MIN_LEVELS = 3


@dataclass(frozen=True)
class Injection:
    delivery: pd.DataFrame
    # What the problem must name.
    names: Sequence[str] = ()


@dataclass(frozen=True)
class Scene:
    """A sound delivery with its history."""

    earlier: Sequence[pd.DataFrame]
    new: pd.DataFrame
    rng: np.random.Generator

    def columns(self) -> list[str]:
        """The features that vary, and are mostly filled, in this delivery and in the one before."""
        names = [name for name in self.new.columns if name not in (LABEL, LABELLER)]
        return [name for name in names if all(_is_informative(frame[name]) for frame in (self.new, self.earlier[-1]))]

    def measurements(self) -> list[str]:
        numeric = [name for name in self.columns() if pd.api.types.is_numeric_dtype(self.new[name])]
        return [name for name in numeric if self.new[name].nunique() >= MIN_LEVELS]

    def classes(self) -> list[str]:
        """Largest first."""
        counts = self.new[LABEL].value_counts()
        return list(counts.index[counts >= MIN_CLASS_ROWS])

    def pick(self, names: Sequence[str], count: int = 1) -> list[str]:
        if len(names) < count:
            raise NotApplicable
        return [str(name) for name in self.rng.choice(names, count, replace=False)]

    def rows(self, share: float) -> np.ndarray:
        return self.rng.random(len(self.new)) < share

    def with_wrong_labels(self, is_wrong: np.ndarray) -> pd.DataFrame:
        classes = np.unique(self.new[LABEL].to_numpy(object))
        if len(self.classes()) < 2:
            raise NotApplicable
        codes = np.searchsorted(classes, self.new[LABEL].to_numpy(object))
        others = (codes + self.rng.integers(1, len(classes), len(codes))) % len(classes)
        return self.new.assign(**{LABEL: classes[np.where(is_wrong, others, codes)]})


class NotApplicable(Exception):
    """The delivery has no column or class that could have this fault."""


def _is_informative(values: pd.Series) -> bool:
    return bool(values.notna().mean() > 0.5 and values.value_counts(normalize=True).max() < 0.9)


def missing_column(scene: Scene, _: None) -> Injection:
    names = scene.pick(scene.columns())
    return Injection(scene.new.drop(columns=names), names)


def missing_values(scene: Scene, share: float) -> Injection:
    [name] = scene.pick(scene.columns())
    return Injection(scene.new.assign(**{name: scene.new[name].mask(scene.rows(share))}), [name])


def stuck_values(scene: Scene, share: float) -> Injection:
    [name] = scene.pick(scene.measurements())
    default = scene.rng.choice([0, -1])
    return Injection(scene.new.assign(**{name: scene.new[name].astype(float).mask(scene.rows(share), default)}), [name])


def rescaled(scene: Scene, factor: float) -> Injection:
    [name] = scene.pick(scene.measurements())
    return Injection(scene.new.assign(**{name: scene.new[name].astype(float) * factor}), [name])


def swapped_columns(scene: Scene, _: None) -> Injection:
    candidates = scene.measurements()
    if len(candidates) < 2:
        candidates = [name for name in scene.columns() if not pd.api.types.is_numeric_dtype(scene.new[name])]
    first, second = scene.pick(candidates, 2)
    return Injection(scene.new.assign(**{first: scene.new[second], second: scene.new[first]}), [first, second])


def swapped_classes(scene: Scene, which: str) -> Injection:
    classes = scene.classes()
    if len(classes) < (2 if which == "largest two" else 3):
        raise NotApplicable
    names = {"largest two": classes[:2], "any two": scene.pick(classes, 2), "three in a ring": classes[:3]}[which]
    renamed = dict(zip(names, [*names[1:], names[0]], strict=True))
    return Injection(scene.new.assign(**{LABEL: scene.new[LABEL].map(lambda name: renamed.get(name, name))}), names)


def label_errors(scene: Scene, share: float) -> Injection:
    return Injection(scene.with_wrong_labels(scene.rows(share)))


def labeller(scene: Scene, share: float) -> Injection:
    [name] = scene.pick(LABELLERS)
    return Injection(scene.with_wrong_labels(scene.rows(share) & (scene.new[LABELLER] == name).to_numpy()), [name])


def leak(scene: Scene, how: str) -> Injection:
    if len(scene.classes()) < 2:
        raise NotApplicable
    codes, classes = pd.factorize(scene.new[LABEL])
    if how == "a new column":
        values = np.where(scene.rows(0.05), scene.rng.permutation(codes), codes)
        return Injection(scene.new.assign(outcome_code=values), ["outcome_code"])
    if how == "filled for one class":
        [name] = scene.pick(scene.columns())
        is_filled = scene.new[LABEL] == scene.classes()[1]
        return Injection(scene.new.assign(**{name: scene.new[name].where(is_filled)}), [name])
    [name] = scene.pick(scene.measurements())
    values = scene.new[name].astype(float)
    offsets = 4 * values.std() * (codes - (len(classes) - 1) / 2)
    return Injection(scene.new.assign(**{name: values + offsets}), [name])


def resent(scene: Scene, which: str) -> Injection:
    earlier = scene.earlier[0] if which == "the oldest" else scene.earlier[-1]
    shuffled = earlier.sample(frac=1, random_state=scene.rng)
    if which == "half of the last":
        half = min(len(earlier), len(scene.new)) // 2
        return Injection(pd.concat([shuffled[:half], scene.new[:half]], ignore_index=True))
    return Injection(shuffled)


def duplicates(scene: Scene, share: float) -> Injection:
    repeated = scene.new.sample(frac=share, random_state=scene.rng)
    return Injection(pd.concat([scene.new, repeated], ignore_index=True))


def row_count(scene: Scene, share: float) -> Injection:
    rows = max(1, round(share * min(len(frame) for frame in scene.earlier)))
    return Injection(scene.new[:rows])


# Each is named after the kind that it must be given, and listed with its strengths.
FAULTS: dict[Callable[..., Injection], Sequence[object]] = {
    missing_column: [None],
    missing_values: [0.2, 0.5, 0.85],
    stuck_values: [0.3, 0.6, 1.0],
    rescaled: [1.609, 0.3048, 100],
    swapped_columns: [None],
    swapped_classes: ["largest two", "any two", "three in a ring"],
    label_errors: [0.1, 0.2, 0.35],
    labeller: [0.3, 0.5, 0.8],
    leak: ["a new column", "filled for one class", "moved by class"],
    resent: ["the last", "the oldest", "half of the last"],
    duplicates: [0.15, 0.4, 1.0],
    row_count: [0.15, 0.05],
}
