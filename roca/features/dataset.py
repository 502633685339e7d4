"""Understand a data set from its parts: one class list, one role per column, one encoding, one sample."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa

from roca.errors import InputError, Untestable, suggest
from roca.executor import Map, map_here
from roca.features.column_profile import UnreadableColumn
from roca.features.column_warnings import column_warnings
from roca.features.cuts import CutPart, Cutter, find_cut
from roca.features.encoding import Encoder, fit_encoder
from roca.features.label_copies import one_hot_copies
from roca.features.labels import MIN_CLASS_ROWS, RARE_SHARE, Classes, Labelling, count_classes, find_classes
from roca.features.parts import Part
from roca.features.precedent import NO_PRECEDENT, Precedent
from roca.features.profile import Profile, profile_part
from roca.features.quantities import is_to_be_cut
from roca.features.roles import COPIES_LABEL, NOT_NAMED, ON_REQUEST, UNINFORMATIVE, Decision, decide, fits_role
from roca.features.sample import enlarged, sample_positions, take_rows, unify, without_missing_labels
from roca.features.shard_fit import ShardFit
from roca.features.summary import DataSummary, LabelCut, LeftOut
from roca.seeding import stream
from roca.settings import ANNOTATIONS, AuditSettings, ColumnSettings, RoleOverride

# With many classes, the sample grows until it has this many rows for each, on average.
SAMPLE_ROWS_PER_CLASS = 10
# Learners gain from more rows than the tests need, as far as so many cells allow.
_TRAINING_ROWS = 10_000
_TRAINING_CELLS = 8_000_000
# The calibrated test wants so many rows outside the largest class, within these bounds.
_MINORITY_ROWS = 60
_MOST_TEST_ROWS = 200_000
_MOST_TEST_CELLS = 16_000_000
# A table can have thousands of columns with the same problem.
_MAX_REASONS_QUOTED = 5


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
    # A uniform sample that holds the first, with its left-out columns too. It is never stored.
    training_sample: pa.Table
    training_positions: np.ndarray
    # The sample for the calibrated test. Where a class is rare, it is a larger uniform one that holds enough of it.
    test_sample: pa.Table
    summary: DataSummary
    warnings: list[str]
    # The user's corrections, with which it was read.
    column_settings: ColumnSettings
    # Why its direction cannot be tested. Then all rows count, whatever their label.
    untestable: str | None = None
    # What made classes of the stored labels, where those hold a quantity. The parts give the classes.
    cutter: Cutter | None = None

    @property
    def embedded_column(self) -> str | None:
        """The column that holds the vectors of images or text."""
        return next(iter(self.summary.columns_with("image") + self.summary.columns_with("text")), None)

    def cut_by(self, cutter: Cutter | None) -> "Dataset":
        if cutter is None:
            return self
        return replace(self, cutter=cutter, summary=self.summary.model_copy(update={"label_cut": cutter.cut}))

    def without_features(self, names: Collection[str]) -> "Dataset":
        kept = tuple(column for column in self.encoder.columns if column.name not in names)
        return replace(self, encoder=Encoder(kept))


@dataclass(frozen=True)
class DatasetReader:
    """Reads parts to profile them, then again to sample them. Nothing is written."""

    columns: ColumnSettings
    settings: AuditSettings
    run: Map = map_here
    media: MediaColumn | None = None
    precedent: Precedent = NO_PRECEDENT

    def for_audit(self, parts: Sequence[Part], label: str, classes: Classes | None = None) -> Dataset:
        """Read the rows that have a label. `classes` are the label's, where they have been counted already.

        Raises `Untestable` where `as_delivered` would still succeed.
        """
        cutter = self._known_cutter(label)
        if classes is None:
            profile, offsets = self._profile(_cut(parts, cutter), label)
            if cutter is None and is_to_be_cut(label, profile.columns[label], self.columns, self.precedent):
                cutter = self._cutter(label, find_cut(parts, offsets, label, self.columns, self.run))
                profile, offsets = self._profile(_cut(parts, cutter), label)
            parts = _cut(parts, cutter)
            classes = _from_low_to_high(find_classes(profile, label, self.columns), cutter)
            if classes.set_aside:
                profile, offsets = self._profile(parts, label, rare_classes=classes.set_aside)
        else:
            profile, offsets = self._profile(parts, label, rare_classes=classes.set_aside)
        self._check_roles_exist(profile)
        dataset = self._sample(parts, offsets, profile, label, classes, Labelling(label, tuple(classes.counts)))
        if self.media is None:
            _check_some_feature_is_left(dataset.encoder, dataset.summary.left_out)
        return dataset.cut_by(cutter)

    def as_delivered(self, parts: Sequence[Part], label: str | None, untestable: str | None = None) -> Dataset:
        """Read every row. There may be one class, few labels or none, and no column need vary."""
        cutter = None if label is None else self._known_cutter(label)
        parts = _cut(parts, cutter)
        profile, offsets = self._profile(parts, label, keep_unlabelled=True)
        classes = Classes.empty() if label is None else count_classes(profile, label, self.columns.missing_labels)
        classes = _from_low_to_high(classes, cutter)
        dataset = self._sample(parts, offsets, profile, label, classes, Labelling(None, ()))
        sample = dataset.sample if label is None else without_missing_labels(dataset.sample, label, self.columns)
        return replace(dataset, sample=sample, untestable=untestable).cut_by(cutter)

    def _known_cutter(self, label: str) -> Cutter | None:
        """The cut of the earlier deliveries, without which their classes would not compare."""
        cut = self.precedent.cuts.get(label)
        return None if cut is None or self.columns.roles.get(label) == "categorical" else self._cutter(label, cut)

    def _cutter(self, label: str, cut: LabelCut) -> Cutter:
        predictions = [name for name, role in self.columns.roles.items() if role == "prediction"]
        return Cutter(cut, [label, *predictions], self.columns.missing_labels)

    def _profile(
        self, parts: Sequence[Part], label: str | None, rare_classes: Iterable[str] = (), keep_unlabelled: bool = False
    ) -> tuple[Profile, np.ndarray]:
        """Profile all parts as one. Also gives their offsets, as in `Dataset`."""
        # Rare classes count as missing labels: their rows must not shape the encoding either.
        missing_labels = (*self.columns.missing_labels, *rare_classes)
        columns = self._with_roles(self._inheritable_roles(label)).model_copy(update={"missing_labels": missing_labels})
        merged = Profile()
        offsets = [0]
        fit = ShardFit(label)
        for profile in self.run(profile_part, parts, label, columns, keep_unlabelled):
            for outline in profile.outlines:
                fit.add(outline)
            merged.merge(profile)
            offsets.append(merged.rows)
        merged.notes += fit.warnings
        return merged, np.array(offsets)

    def _inheritable_roles(self, label: str | None) -> dict[str, RoleOverride]:
        if self.media:
            return {}
        settled = {label, *self.columns.roles}
        return {name: role for name, role in self.precedent.roles.items() if name not in settled}

    def _with_roles(self, inherited: dict[str, RoleOverride]) -> ColumnSettings:
        return self.columns.model_copy(update={"roles": inherited | self.columns.roles})

    def _check_roles_exist(self, profile: Profile) -> None:
        may_be_gone = [
            name
            for name, role in self.columns.roles.items()
            if name in self.precedent.columns and (self.precedent.tolerates_faults or role in ANNOTATIONS)
        ]
        check_roles_exist(self.columns, [*profile.columns, *may_be_gone])

    def _sample(
        self,
        parts: Sequence[Part],
        offsets: np.ndarray,
        profile: Profile,
        label: str | None,
        classes: Classes,
        labelling: Labelling,
    ) -> Dataset:
        """Draw the sample, and settle from it and from the profile each column's role and encoding."""
        if not profile.rows:
            raise InputError("The data has no rows.")
        inherited = {
            name: role
            for name, role in self._inheritable_roles(label).items()
            if name in profile.columns and fits_role(profile.columns[name], role)
        }
        sample_size = max(self.settings.sample_rows, SAMPLE_ROWS_PER_CLASS * len(labelling.classes))
        positions = sample_positions(profile.rows, sample_size, stream(self.settings.seed, "sample"))
        training_size = _training_size(profile) if labelling.classes else 0
        training_positions = enlarged(positions, profile.rows, training_size, stream(self.settings.seed, "training"))
        test_size = _size_for_a_rare_class(profile, classes) if labelling.classes else 0
        test_positions = enlarged(positions, profile.rows, test_size, stream(self.settings.seed, "rare class"))
        taken = np.union1d(training_positions, test_positions)
        rows = unify(take_rows(parts, offsets, labelling, taken, self.run), profile, label, self._with_roles(inherited))

        def rows_at(wanted: np.ndarray) -> pa.Table:
            return rows if len(wanted) == len(taken) else rows.take(np.searchsorted(taken, wanted))

        sample = rows_at(positions)

        y = None if labelling.label is None else labelling.codes(sample)
        decisions = {
            name: Decision("label") if name == label else self._decide(name, profile, sample, y, inherited.get(name))
            for name in profile.columns
        }
        if y is not None:
            decisions |= self._one_hot_copies(decisions, sample, y)
        summary = _summarise(profile, label, classes, decisions)
        encoder = fit_encoder(summary.columns, profile, sample, self.columns)
        return Dataset(
            parts=parts,
            offsets=offsets,
            labelling=labelling,
            encoder=encoder,
            sample=_drop_unusable_columns(sample, summary.left_out),
            sample_positions=positions,
            training_sample=rows_at(training_positions),
            training_positions=training_positions,
            test_sample=sample if len(test_positions) == len(positions) else rows_at(test_positions),
            summary=summary,
            warnings=profile.notes + classes.warnings + column_warnings(profile, decisions, encoder),
            column_settings=self.columns,
        )

    def _one_hot_copies(self, decisions: dict[str, Decision], sample: pa.Table, y: np.ndarray) -> dict[str, Decision]:
        features = [name for name, decision in decisions.items() if decision.role in ("numeric", "categorical")]
        copies = one_hot_copies(sample, features, y)
        return {name: Decision.ignored(COPIES_LABEL) for name in copies if name not in self.columns.roles}

    def _decide(
        self, name: str, profile: Profile, sample: pa.Table, y: np.ndarray | None, inherited: RoleOverride | None
    ) -> Decision:
        """Give a column its role. Beside images or text, it is a feature only if the user gave it a role."""
        if self.media and name == self.media.column:
            return Decision(self.media.role)
        if name not in self.columns.roles:
            if self.media:
                return Decision.ignored(f"{NOT_NAMED} beside the {self.media.role}")
            if any(self.columns.roles.get(parent) == "ignored" for parent in _parents(name)):
                return Decision.ignored(ON_REQUEST)
            if reason := self.precedent.why_left_out(name, profile.rows, has_classes=y is not None):
                return Decision.ignored(reason)
        try:
            return decide(name, profile, sample, y, self.columns, inherited)
        except UnreadableColumn as error:
            if self.precedent.tolerates_faults and name in self.precedent.columns:
                return Decision.ignored(error.holds, warning=str(error))
            raise


def _cut(parts: Sequence[Part], cutter: Cutter | None) -> Sequence[Part]:
    return parts if cutter is None else [CutPart(part, cutter) for part in parts]


def _parents(name: str) -> list[str]:
    """The nested fields that a dotted column may have come from: "a" and "a.b" for "a.b.c"."""
    return [name[:position] for position, character in enumerate(name) if character == "."]


def check_roles_exist(columns: ColumnSettings, names: Collection[str]) -> None:
    parents = {parent for name in names for parent in _parents(name)}
    for name, role in columns.roles.items():
        if name not in names and not (role == "ignored" and name in parents):
            raise InputError(f"There is no column {name!r} to give a role. {suggest(name, names)}")


def _cells_per_row(profile: Profile) -> int:
    return sum(max(column.lengths, default=1) for column in profile.columns.values())


def _training_size(profile: Profile) -> int:
    return min(_TRAINING_ROWS, _TRAINING_CELLS // _cells_per_row(profile))


def _from_low_to_high(classes: Classes, cutter: Cutter | None) -> Classes:
    return classes.led_by(cutter.cut.classes) if cutter else classes


def _size_for_a_rare_class(profile: Profile, classes: Classes) -> int:
    """Keeping all rows of the rare class would be cheaper, but choosing rows by their label leaves a false trace."""
    minority_share = 1 - max(classes.counts.values()) / classes.rows
    if minority_share > RARE_SHARE:
        return 0
    wanted = round(_MINORITY_ROWS / minority_share)
    return min(wanted, _MOST_TEST_ROWS, _MOST_TEST_CELLS // _cells_per_row(profile))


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
    numeric = [name for name, decision in decisions.items() if decision.role == "numeric"]
    return DataSummary(
        rows=profile.rows,
        label=label,
        classes=classes.counts,
        columns={name: decision.role for name, decision in decisions.items()},
        units={name: " and ".join(sorted(units)) for name in numeric if (units := profile.columns[name].units)},
        left_out=left_out,
        fingerprint=profile.digest,
    )


def _check_some_feature_is_left(encoder: Encoder, left_out: LeftOut) -> None:
    if encoder.columns:
        return
    reasons = [f"{name!r}: {reason}" for name, reason in left_out.columns.items()]
    detail = "; ".join(reasons[:_MAX_REASONS_QUOTED]) if reasons else "there are none"
    raise Untestable(f"No feature column varies and can be used ({detail}).")


def _drop_unusable_columns(sample: pa.Table, left_out: LeftOut) -> pa.Table:
    """Drop identifiers and the like. A column that is only constant or empty stays, as it may vary in a later batch."""
    unusable = {name for name, reason in left_out.columns.items() if reason not in UNINFORMATIVE}
    return sample.select([name for name in sample.column_names if name not in unusable])
