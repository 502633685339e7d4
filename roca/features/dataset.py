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

# With many classes, the sample grows until it has this many rows for each, on average.
SAMPLE_ROWS_PER_CLASS = 10
# A table can have thousands of columns with the same problem.
_MAX_REASONS_QUOTED = 5
_MAX_COLUMN_WARNINGS = 10


@dataclass(frozen=True)
class MediaColumn:
    """A column of images or text. It is a feature once the parts give it as vectors."""

    column: str
    role: Literal["image", "text"]


@dataclass(frozen=True)
class Dataset:
    """The parts of a data set, with all that is needed to turn any of their rows into features and a class."""

    parts: Sequence[Part]
    # Where each part starts among the rows that count, and where the last one ends: (parts + 1,).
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
    if classes is None:
        profile, offsets = _profile_parts(parts, label, columns, run, lenient)
        classes = Classes.empty() if label is None else find_classes(profile, label)
        if classes.set_aside:
            profile, offsets = _profile_parts(parts, label, _without_rare_classes(columns, classes), run, lenient)
    else:
        profile, offsets = _profile_parts(parts, label, _without_rare_classes(columns, classes), run, lenient)
    if not profile.rows:
        raise InputError("The data has no rows.")

    labelling = Labelling(label, tuple(classes.counts))
    sample_size = max(settings.sample_rows, SAMPLE_ROWS_PER_CLASS * len(classes.counts))
    positions = sample_positions(profile.rows, sample_size, stream(settings.seed, "sample"))
    sample = unify(take_rows(parts, offsets, labelling, positions, run), profile, label, columns)

    decisions = _decide_roles(profile, sample, labelling, columns, media)
    summary = _summarise(profile, label, classes, decisions)
    encoder = fit_encoder(summary.columns, profile, sample, columns)
    if media is None and not lenient:
        _check_some_feature_is_left(encoder, summary.left_out)

    return Dataset(
        parts=parts,
        offsets=offsets,
        labelling=labelling,
        encoder=encoder,
        sample=_drop_unusable_columns(sample, summary.left_out),
        sample_positions=positions,
        summary=summary,
        warnings=classes.warnings + _column_warnings(profile, decisions, encoder),
    )


def _profile_parts(
    parts: Sequence[Part], label: str | None, columns: ColumnSettings, run: Map, lenient: bool
) -> tuple[Profile, np.ndarray]:
    """Profile all parts as one. Also gives their offsets, as in `Dataset`."""
    merged = Profile()
    offsets = [0]
    for part, profile in zip(parts, run(profile_part, parts, label, columns), strict=True):
        if merged.columns and profile.columns and merged.columns.keys().isdisjoint(profile.columns):
            raise InputError(f"{part.name} shares no column with the shards before it. Does it lack its header row?")
        merged.merge(profile)
        offsets.append(merged.rows)
    if not lenient:
        _check_roles_exist(merged, columns)
    return merged, np.array(offsets)


def _check_roles_exist(profile: Profile, columns: ColumnSettings) -> None:
    for name in columns.roles:
        if name not in profile.columns:
            raise InputError(f"There is no column {name!r} to give a role. {suggest(name, profile.columns)}")


def _without_rare_classes(columns: ColumnSettings, classes: Classes) -> ColumnSettings:
    """Treat the classes that are set aside as missing labels: their rows must not shape the encoding either."""
    return columns.model_copy(update={"missing_labels": (*columns.missing_labels, *classes.set_aside)})


def _decide_roles(
    profile: Profile, sample: pa.Table, labelling: Labelling, columns: ColumnSettings, media: MediaColumn | None
) -> dict[str, Decision]:
    """Give every column its role. Beside images or text, a column is a feature only if the user gave it a role."""
    y = None if labelling.label is None else labelling.codes(sample)
    decisions = {}
    for name in profile.columns:
        if name == labelling.label:
            decisions[name] = Decision("label")
        elif media and name == media.column:
            decisions[name] = Decision(media.role)
        elif media and name not in columns.roles:
            decisions[name] = Decision.ignored(f"not named as a feature beside the {media.role}")
        else:
            decisions[name] = decide(name, profile, sample, y, columns)
    return decisions


def _summarise(profile: Profile, label: str | None, classes: Classes, decisions: dict[str, Decision]) -> DataSummary:
    rows_by_reason = {
        "no label": classes.unlabelled,
        f"class of under {MIN_CLASS_ROWS} rows": sum(classes.set_aside.values()),
    }
    left_out = LeftOut(
        columns={name: decision.reason for name, decision in decisions.items() if decision.reason},
        rows={reason: rows for reason, rows in rows_by_reason.items() if rows},
        classes=classes.set_aside,
    )
    return DataSummary(
        rows=profile.rows,
        label=label,
        classes=classes.counts,
        columns={name: decision.role for name, decision in decisions.items()},
        left_out=left_out,
        fingerprint=profile.digest,
    )


def _check_some_feature_is_left(encoder: Encoder, left_out: LeftOut) -> None:
    if encoder.columns:
        return
    reasons = [f"{name!r}: {reason}" for name, reason in left_out.columns.items()]
    detail = "; ".join(reasons[:_MAX_REASONS_QUOTED]) if reasons else "there are none"
    raise InputError(f"No feature column varies and can be used ({detail}).")


def _drop_unusable_columns(sample: pa.Table, left_out: LeftOut) -> pa.Table:
    """Drop identifiers and the like. A column that is only constant or empty stays, as it may vary in a later batch."""
    unusable = {name for name, reason in left_out.columns.items() if reason not in UNINFORMATIVE}
    return sample.select([name for name in sample.column_names if name not in unusable])


def _column_warnings(profile: Profile, decisions: dict[str, Decision], encoder: Encoder) -> list[str]:
    warnings = [decision.warning for decision in decisions.values() if decision.warning]
    warnings = warnings[:_MAX_COLUMN_WARNINGS]
    respelled = _respelled_columns(profile)
    if respelled:
        warnings.append(
            f"The columns {quote_names(respelled)} look like one that shards spell differently. They are kept apart."
        )
    capped = [column.name for column in encoder.columns if isinstance(column, CategoricalColumn) and column.capped]
    if capped:
        warnings.append(f"In {quote_names(capped)}, all but the {MAX_CATEGORIES - 1} commonest values count as one.")
    return warnings


def _respelled_columns(profile: Profile) -> list[str]:
    """The columns with gaps whose names differ only in case, padding or Unicode form."""
    with_gaps = [name for name, column in profile.columns.items() if column.present < profile.rows]
    spellings = Counter(normalise_name(name) for name in with_gaps)
    return [name for name in with_gaps if spellings[normalise_name(name)] > 1]
