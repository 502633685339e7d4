"""Understand a data set from its parts: one class list, one role per column, one encoding, one sample."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from roca.errors import InputError, quote_names, suggest
from roca.executor import Map, map_here
from roca.features.encoding import MAX_CATEGORIES, CategoricalColumn, Encoder, fit_encoder
from roca.features.labels import MIN_CLASS_ROWS, Classes, Labelling, find_classes
from roca.features.parts import Part, normalise_name
from roca.features.profile import Profile, profile_part
from roca.features.roles import UNINFORMATIVE, Decision, decide
from roca.features.sample import sample_positions, take_rows, unify
from roca.features.summary import DataSummary, LeftOut
from roca.seeding import stream
from roca.settings import AuditSettings, ColumnSettings

SAMPLE_ROWS_PER_CLASS = 10


@dataclass(frozen=True)
class MediaColumn:
    """A column of images or text. It is a feature once the parts give it as vectors."""

    column: str
    role: Literal["image", "text"]


@dataclass(frozen=True)
class Dataset:
    parts: Sequence[Part]
    # Where each part starts among the rows that count, and where the last one ends.
    offsets: np.ndarray
    labelling: Labelling
    encoder: Encoder
    # A uniform sample across all parts, without identifiers and the like, and its rows' positions.
    sample: pa.Table
    sample_positions: np.ndarray
    summary: DataSummary
    warnings: list[str]


def read_dataset(
    parts: Sequence[Part],
    label: str | None,
    columns: ColumnSettings,
    settings: AuditSettings,
    run: Map = map_here,
    media: MediaColumn | None = None,
    lenient: bool = False,
    classes: Classes | None = None,
) -> Dataset:
    """Read the parts to profile them, then again to sample them. Nothing is written.

    `lenient` suits a batch that is only compared: a column that has a role may be absent, and none need vary.
    `classes` are the label's classes, where they have been counted already.
    """
    profile = None
    if classes is None:
        profile, sizes = _profile(parts, label, columns, run)
        _check_roles_exist(profile, columns, lenient)
        classes = Classes({}, 0, {}, []) if label is None else find_classes(profile, label)
    if profile is None or classes.set_aside:
        # Rows that are set aside must not shape the encoding either.
        without = columns.model_copy(update={"missing_labels": (*columns.missing_labels, *classes.set_aside)})
        profile, sizes = _profile(parts, label, without, run)
        _check_roles_exist(profile, columns, lenient)
    labelling, offsets = Labelling(label, tuple(classes.counts)), np.cumsum([0, *sizes])
    if not offsets[-1]:
        raise InputError("The data has no rows.")

    size = max(settings.sample_rows, SAMPLE_ROWS_PER_CLASS * len(classes.counts))
    positions = sample_positions(int(offsets[-1]), size, stream(settings.seed, "sample"))
    sample = unify(take_rows(parts, offsets, labelling, positions, run), profile, label, columns)
    y = labelling.codes(sample) if label is not None else None
    fixed = {} if label is None else {label: Decision("label")}
    if media:
        aside = Decision("ignored", f"not named as a feature beside the {media.role}")
        unnamed = {name: aside for name in profile.columns if name not in columns.roles}
        fixed = unnamed | {media.column: Decision(media.role)} | fixed
    decisions = {name: fixed.get(name) or decide(name, profile, sample, y, columns) for name in profile.columns}
    roles = {name: decision.role for name, decision in decisions.items()}
    encoder = fit_encoder(roles, profile, sample, columns)
    reasons = {name: decision.reason for name, decision in decisions.items() if decision.reason}
    if not (encoder.columns or media or lenient):
        detail = "; ".join(f"{name!r}: {reason}" for name, reason in list(reasons.items())[:5])
        raise InputError(f"No feature column varies and can be used ({detail or 'there are none'}).")

    rows_out = {
        "no label": classes.unlabelled,
        f"class of under {MIN_CLASS_ROWS} rows": sum(classes.set_aside.values()),
    }
    summary = DataSummary(
        rows=int(offsets[-1]),
        label=label,
        classes=classes.counts,
        columns=roles,
        left_out=LeftOut(columns=reasons, rows={r: n for r, n in rows_out.items() if n}, classes=classes.set_aside),
        fingerprint=profile.digest,
    )
    warnings = classes.warnings + [decision.warning for decision in decisions.values() if decision.warning][:10]
    if twins := _respelled(profile):
        warnings.append(
            f"The columns {quote_names(twins)} look like one that shards spell differently. They are kept apart."
        )
    if capped := [c.name for c in encoder.columns if isinstance(c, CategoricalColumn) and c.capped]:
        warnings.append(f"In {quote_names(capped)}, all but the {MAX_CATEGORIES - 1} commonest values count as one.")
    used = sample.select([name for name in sample.column_names if reasons.get(name) in (None, *UNINFORMATIVE)])
    return Dataset(parts, offsets, labelling, encoder, used, positions, summary, warnings)


def _check_roles_exist(profile: Profile, columns: ColumnSettings, lenient: bool) -> None:
    unknown = [name for name in columns.roles if name not in profile.columns]
    if unknown and not lenient:
        raise InputError(f"There is no column {unknown[0]!r} to give a role. {suggest(unknown[0], profile.columns)}")


def _profile(parts: Sequence[Part], label: str | None, columns: ColumnSettings, run: Map) -> tuple[Profile, list[int]]:
    profile, sizes = Profile(), []
    for part, found in zip(parts, run(profile_part, parts, label, columns), strict=True):
        if profile.columns and found.columns and profile.columns.keys().isdisjoint(found.columns):
            raise InputError(f"{part.name} shares no column with the shards before it. Does it lack its header row?")
        profile.merge(found)
        sizes.append(found.rows)
    return profile, sizes


def _respelled(profile: Profile) -> list[str]:
    partial = [name for name, column in profile.columns.items() if column.present < profile.rows]
    spellings = Counter(map(normalise_name, partial))
    return [name for name in partial if spellings[normalise_name(name)] > 1]
