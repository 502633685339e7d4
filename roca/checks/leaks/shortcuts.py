"""A plain property of images or texts that gives a class away: all wolves are darker, or all spam is longer."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from roca.checks.leaks.association import LabelledSample, binary_entropy, binned, gaps_by_class
from roca.checks.leaks.result import Leak
from roca.findings.picture import BOX_KEY, Bar, Picture
from roca.findings.problem import Problem
from roca.study.batch import Batch
from roca.study.pictures import box
from roca.study.study import Study
from roca.table.arrays import column_values, is_missing
from roca.table.properties import described_columns, property_name
from roca.table.summary import DataSummary
from roca.text import named, percent

# These are shares of the entropy of being in a class, which one cut of the property explains.
_STRONG = 0.35
_RISE = 0.2
# Chance gives such a statistic about once in a billion tries.
_BEYOND_CHANCE = 37
_MOST_NAMED = 3
_MOST_BARS = 8


class _Trait(NamedTuple):
    # What the items of the class are or have, where theirs is lower and where it is higher.
    lower: str
    higher: str
    # Nobody would notice a difference of the medians under this step, or under this share of the larger one.
    step: float = 0
    share: float = 0


# A category has no trait, and its value is named.
_TRAITS: dict[str, _Trait | None] = {
    "format": None,
    "script": None,
    "size": _Trait("are smaller", "are larger", share=0.05),
    "shape": _Trait("are narrower", "are wider", share=0.05),
    "brightness": _Trait("are darker", "are brighter", step=0.05),
    "channels": _Trait("are saved in grey", "are saved in colour", step=1),
    "colourfulness": _Trait("are greyer", "are more colourful", step=0.03),
    "sharpness": _Trait("are more blurred", "are sharper", share=0.2),
    "contrast": _Trait("have less contrast", "have more contrast", share=0.25),
    "noise": _Trait("are less noisy", "are noisier", step=0.03),
    "length": _Trait("are shorter", "are longer", share=0.2),
    "markup": _Trait("hold less markup", "hold more markup", step=1),
    "escapes": _Trait("hold fewer escape codes", "hold more escape codes", step=1),
    "broken_characters": _Trait("are less garbled", "are more garbled", step=1),
    "unfinished": _Trait("end in punctuation", "end without punctuation", step=1),
    "capitals": _Trait("have fewer capitals", "have more capitals", step=0.03),
}


class _Shortcut(NamedTuple):
    name: str
    given_away: str
    rows: int
    # Such as "The images of the class `wolf` are darker".
    difference: str
    strength: float
    is_feature: bool

    @property
    def sentence(self) -> str:
        ending = ", and it makes the direction look anticausal." if self.is_feature else " if it is given them."
        return (
            f"{self.difference}, so {named(self.name)} alone gives away {percent(self.strength)} of that label. "
            f"A model can take this shortcut{ending}"
        )


def find_shortcuts(sample: pa.Table, properties: Mapping[str, pa.Array], summary: DataSummary) -> list[Leak]:
    shortcuts = _strongest(list(_shortcuts(sample, properties, summary, _STRONG)), summary)
    return [Leak(kind="shortcut", names=[each.name], sentence=each.sentence) for each in shortcuts]


def new_shortcuts(study: Study) -> list[Problem]:
    """One that sound or accepted deliveries had too is no news."""

    def of(batch: Batch, least: float) -> Iterator[_Shortcut]:
        return _shortcuts(batch.sample, batch.properties, batch.summary, least)

    news = []
    for shortcut in of(study.new, _STRONG):
        earlier = (
            each for batch in study.baseline.unsuspected_of("leak") for each in of(batch, shortcut.strength - _RISE)
        )
        if all(each.difference != shortcut.difference for each in earlier):
            news.append(shortcut)
    return [
        study.fault("leak", [each.name], each.sentence, is_clear=False) for each in _strongest(news, study.new.summary)
    ]


def shortcut_picture(batch: Batch, name: str) -> Picture:
    """It shows the classes that lie furthest from the rest."""
    labels = batch.labels()
    classes = sorted(set(labels) - {None})
    table = pa.table({name: batch.properties[name]})
    if pa.types.is_string(table[name].type):
        values = column_values(table, name, "categorical")
        [(commonest, _)] = Counter(values).most_common(1)
        bars = [Bar(own, float(np.mean(values[labels == own] != commonest))) for own in classes]
        bars = sorted(bars, key=lambda bar: -(bar.value or 0))[:_MOST_BARS]
        return Picture(f"Rows in which {named(name)} is not {named(commonest)}, by class", "share", bars)
    values = column_values(table, name, "numeric")
    bars = [box(own, values[labels == own], stands_out=False) for own in classes]
    bars = sorted(bars, key=lambda bar: -abs((bar.value or 0) - np.nanmedian(values)))[:_MOST_BARS]
    return Picture(f"{named(name)} by class", "number", bars, BOX_KEY)


def _strongest(shortcuts: list[_Shortcut], summary: DataSummary) -> list[_Shortcut]:
    """One cause shows in several properties, and in the other of two classes. So each is named at most once."""
    kept: list[_Shortcut] = []
    for shortcut in sorted(shortcuts, key=lambda each: (-round(each.strength, 1), each.rows)):
        if all(each.name != shortcut.name and each.given_away != shortcut.given_away for each in kept):
            kept.append(shortcut)
    # With two classes, one trait of each would tell the same story twice.
    return kept[: 1 if len(summary.classes) <= 2 else _MOST_NAMED]


def _shortcuts(
    sample: pa.Table, properties: Mapping[str, pa.Array], summary: DataSummary, least: float
) -> Iterator[_Shortcut]:
    if not properties or summary.label is None or summary.label not in sample.column_names:
        return
    labelled = LabelledSample.of(pa.table({**properties, summary.label: sample[summary.label]}), summary)
    if not labelled.can_show_leaks:
        return
    for column, kind in described_columns(summary).items():
        for own, trait in _TRAITS.items():
            name = property_name(column, own)
            if name not in properties:
                continue
            values = column_values(labelled.table, name, "numeric" if trait else "categorical")
            strengths = _strengths(values, labelled.y)
            for code in np.flatnonzero(strengths >= least):
                if how := _difference(values, labelled.y == code, trait, own):
                    items = f"The {kind}s of the class {named(labelled.classes[code])} {how}"
                    rows = int(np.sum(labelled.y == code))
                    yield _Shortcut(
                        name, labelled.classes[code], rows, items, strengths[code], column in summary.features
                    )


def _strengths(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each class, the most that one category or one threshold tells of it: (classes,)."""
    is_filled = ~is_missing(values)
    levels = binned(values, ~is_filled, y)
    in_all_rows = len(y) * binary_entropy(np.bincount(y) / len(y))
    strengths = np.zeros(len(in_all_rows))
    for level in np.unique(levels[is_filled]):
        marks = levels == level if values.dtype == object else is_filled & (levels <= level)
        by_class = gaps_by_class(marks, y)
        # The G-test's statistic is twice the information in all rows.
        information = by_class * in_all_rows
        strengths = np.maximum(strengths, np.where(2 * information >= _BEYOND_CHANCE, by_class, 0))
    return strengths


def _difference(values: np.ndarray, in_class: np.ndarray, trait: _Trait | None, own: str) -> str | None:
    inside, outside = (values[rows & ~is_missing(values)] for rows in (in_class, ~in_class))
    if not len(inside) or not len(outside):
        return None
    if trait is None:
        distinct, counts = np.unique(inside, return_counts=True)
        value = distinct[(counts / len(inside) - [np.mean(outside == each) for each in distinct]).argmax()]
        return f"have the {own} {named(value)} far more often than the others"
    here, there = np.median(inside), np.median(outside)
    if here == there or abs(here - there) < max(trait.step, trait.share * max(here, there)):
        return None
    return trait.higher if here > there else trait.lower
