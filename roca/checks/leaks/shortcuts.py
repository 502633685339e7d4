"""A plain property of images or texts that gives a class away: all wolves are darker, or all spam is longer."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy

from roca.checks.leaks.association import LabelledSample, binned, gaps_by_class
from roca.checks.leaks.result import Leak
from roca.findings.picture import Bar, Picture
from roca.findings.problem import Problem
from roca.study.batch import Batch
from roca.study.pictures import BOX_KEY, box
from roca.study.study import Study
from roca.table.arrays import column_values, is_missing
from roca.table.properties import described_columns, property_name
from roca.table.summary import DataSummary
from roca.text import named, percent

# These are shares of the entropy of being in a class, which one cut of the property explains.
_STRONG = 0.35
_RISE = 0.2
_CHANCE = 1e-9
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
    strength: float
    sentence: str


def find_shortcuts(sample: pa.Table, properties: Mapping[str, pa.Array], summary: DataSummary) -> list[Leak]:
    shortcuts = _named(list(_shortcuts(sample, properties, summary, _STRONG)))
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
        if all(each.name != shortcut.name for each in earlier):
            news.append(shortcut)
    return [study.fault("leak", [each.name], each.sentence, is_clear=False) for each in _named(news)]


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


def _named(shortcuts: list[_Shortcut]) -> list[_Shortcut]:
    """One cause shows in several properties, so only the strongest is named for each class."""
    by_class: dict[str, _Shortcut] = {}
    for shortcut in sorted(shortcuts, key=lambda each: -round(each.strength, 1)):
        by_class.setdefault(shortcut.given_away, shortcut)
    return list(by_class.values())[:_MOST_NAMED]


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
            strength, code = _best_cut(values, labelled.y)
            how = _difference(values, labelled.y == code, trait, own) if strength >= least else None
            if how:
                given_away = labelled.classes[code]
                sentence = (
                    f"The {kind}s of the class {named(given_away)} {how}, so {named(name)} alone gives away "
                    f"{percent(strength)} of that label. A model can take this shortcut"
                )
                is_feature = column in summary.features
                sentence += ", and it makes the direction look anticausal." if is_feature else " if it is given them."
                yield _Shortcut(name, given_away, strength, sentence)


def _best_cut(values: np.ndarray, y: np.ndarray) -> tuple[float, int]:
    """How much one category, or one threshold, tells of the class that it tells best, and which class that is."""
    is_filled = ~is_missing(values)
    levels = binned(values, ~is_filled, y)
    best = (0.0, 0)
    for level in np.unique(levels[is_filled]):
        cuts = (
            [levels == level]
            if values.dtype == object
            else [is_filled & (levels <= level), is_filled & (levels > level)]
        )
        for marks in cuts:
            by_class = gaps_by_class(marks, y)
            # Of two classes, each is told as well as the other. The marked one is named.
            code = int((by_class * (np.bincount(y, marks) > marks.mean() * np.bincount(y))).argmax())
            in_class = y == code
            if (round(by_class[code], 6), -in_class.sum()) > (round(best[0], 6), -np.sum(y == best[1])):
                chance = scipy.stats.hypergeom.sf((marks & in_class).sum() - 1, len(y), in_class.sum(), marks.sum())
                best = (float(by_class[code]), code) if chance < _CHANCE else best
    return best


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
