"""Understand a data set from its parts: one class list, one role per column, one encoding, one sample."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from roca.errors import InputError, Untestable, suggest
from roca.runtime.executor import Map, map_here
from roca.runtime.seeding import stream
from roca.settings import ANNOTATIONS, AuditSettings, ColumnSettings, RoleOverride
from roca.table.canonical import spelling_key
from roca.table.column_names import names_a_labeller
from roca.table.column_profile import UnreadableColumn
from roca.table.column_warnings import column_warnings
from roca.table.cuts import find_cut
from roca.table.dataset import Dataset, MediaColumn
from roca.table.encoding import Encoder, fit_encoder
from roca.table.exports import Tool, tool_of
from roca.table.items import Crowd
from roca.table.label_copies import one_hot_copies
from roca.table.labels import MIN_CLASS_ROWS, MIN_ROWS, Classes, count_classes, find_classes
from roca.table.parts import Part
from roca.table.precedent import NO_PRECEDENT, Precedent
from roca.table.profile import Profile
from roca.table.profiling import Profiled, Profiler
from roca.table.properties import properties_of_sample
from roca.table.quantities import is_a_number
from roca.table.respelling import Respelling
from roca.table.respelling_rules import ValueRules, describe_changes, known_names
from roca.table.roles import COPIES_LABEL, NOT_NAMED, ON_REQUEST, UNINFORMATIVE, Decision, decide, fits_role
from roca.table.sample import enlarged, sample_positions, take_rows, unify, without_missing_labels
from roca.table.sample_sizes import SAMPLE_ROWS_PER_CLASS, size_for_a_rare_class, size_for_training
from roca.table.summary import DataSummary, LabelCut, LeftOut
from roca.table.target import Target
from roca.table.values import as_text
from roca.table.vectors import as_vectors

# A table can have thousands of columns with the same problem.
_MAX_REASONS_QUOTED = 5
# An encoder's last digits depend on the batch that a row was in.
_SAME_VECTOR = 1e-4


@dataclass(frozen=True)
class DatasetReader:
    """Reads parts to profile them, then again to sample them. Nothing is written."""

    columns: ColumnSettings
    settings: AuditSettings
    run: Map = map_here
    media: MediaColumn | None = None
    precedent: Precedent = NO_PRECEDENT

    def for_audit(self, parts: Sequence[Part], label: str) -> Dataset:
        """Read the rows that have a label. Raises `Untestable` where `as_delivered` would still succeed."""
        return self._by_item(parts, lambda reader, own: reader._labelled_rows(own, label))

    def as_delivered(self, parts: Sequence[Part], label: str | None, untestable: str | None = None) -> Dataset:
        """Read every row. There may be one class, few labels or none, and no column need vary."""
        return self._by_item(parts, lambda reader, own: reader._all_rows(own, label, untestable))

    def _by_item(self, parts: Sequence[Part], read: Callable[["DatasetReader", Sequence[Part]], Dataset]) -> Dataset:
        """Where several rows answer one item, read once more, with one row for each."""
        by_answer = read(self, parts)
        summary = by_answer.summary
        if not summary.columns_with("item"):
            return by_answer
        crowd = Crowd.of(by_answer.parts, summary, self.columns.missing_labels, self.run)
        label = summary.label
        is_unsettled = label not in {*self.columns.roles, *self.precedent.cuts}
        if label and is_unsettled and (crowd.may_be_codes or crowd.may_be_ratings):
            roles = self.columns.roles | {label: "categorical" if summary.label_cut else "numeric"}
            return replace(self, columns=self.columns.model_copy(update={"roles": roles}))._by_item(parts, read)
        # The label of an item is not the work of the one whose row stands for it.
        roles = by_answer.column_settings.roles | dict.fromkeys(summary.columns_with("labeller"), "ignored")
        if summary.label and summary.label_cut:
            roles[summary.label] = "numeric"
        reader = replace(self, columns=self.columns.model_copy(update={"roles": roles}))
        by_item = read(reader, crowd.one_row_each(parts, summary.label))
        left_out = by_item.summary.left_out
        reasons = {name: why for name, why in left_out.columns.items() if summary.columns.get(name) != "labeller"}
        summary = by_item.summary.model_copy(
            update={"fingerprint": summary.fingerprint, "left_out": left_out.model_copy(update={"columns": reasons})}
        )
        return replace(by_item, summary=summary, crowd=crowd, by_answer=by_answer)

    def _labelled_rows(self, parts: Sequence[Part], label: str) -> Dataset:
        reader, respelling = self._in_known_names(label)
        label = respelling.name_of(label)
        profiler = reader._profiler(parts, label)
        profiled, classes = reader._find_classes(profiler, respelling, label)
        if classes.set_aside:
            profiled = profiler.without_classes(classes.set_aside).once(profiled.respelling, profiled.cut)
        reader._check_roles_exist(profiled.profile)
        dataset = reader._sample(profiled, classes, Target(label, tuple(classes.counts), profiled.cut))
        if self.media is None:
            _check_some_feature_is_left(dataset.encoder, dataset.summary.left_out)
        elif dataset.properties:
            _check_items_differ(dataset, self.media)
        return dataset

    def _all_rows(self, parts: Sequence[Part], label: str | None, untestable: str | None) -> Dataset:
        reader, respelling = self._in_known_names(label)
        label = respelling.label
        profiled = reader._profile(replace(reader._profiler(parts, label), keep_unlabelled=True), respelling)
        classes = Classes.empty()
        if label is not None:
            classes = _from_low_to_high(
                count_classes(profiled.profile, label, self.columns.missing_labels), profiled.cut
            )
        dataset = reader._sample(profiled, classes, Target(None, ()))
        if label is not None and profiled.cut is None:
            sample = without_missing_labels(dataset.sample, label, self.columns.missing_labels)
            dataset = replace(dataset, sample=sample)
        return replace(dataset, untestable=untestable)

    def check_label(self, parts: Sequence[Part], label: str) -> None:
        """Raise what `for_audit` would say of the label. The parts need no other column."""
        reader, respelling = self._in_known_names(label)
        label = respelling.name_of(label)
        reader._find_classes(reader._profiler(parts, label), respelling, label)

    def _in_known_names(self, label: str | None) -> tuple[Self, Respelling]:
        """The same reader, with the columns in its settings named as earlier deliveries had them."""
        case = self.columns.case
        given = [name for name in (label, self.media and self.media.column) if name]
        names = known_names(self.precedent, self.columns.roles, case) | known_names(self.precedent, given, case)
        name_of = Respelling(case, None, names).name_of
        roles = {name_of(name): role for name, role in self.columns.roles.items()}
        columns = self.columns.model_copy(update={"roles": roles})
        media = self.media and replace(self.media, column=name_of(self.media.column))
        return replace(self, columns=columns, media=media), Respelling(case, label and name_of(label), names)

    def _profiler(self, parts: Sequence[Part], label: str | None) -> Profiler:
        rules = ValueRules(self.columns, self.precedent, has_media=self.media is not None)
        return Profiler(parts, self._with_roles(self._inheritable_roles(label)), rules, self.run)

    def _profile(self, profiler: Profiler, respelling: Respelling, may_inherit_cut: bool = True) -> Profiled:
        """A number keeps the cut of the earlier deliveries, so that the shares of its thirds compare."""
        label = respelling.label
        if label is None:
            return profiler.canonical(respelling, None)
        is_inherited = may_inherit_cut and self.columns.roles.get(label) != "categorical"
        profiled = profiler.canonical(respelling, self.precedent.cuts.get(label) if is_inherited else None)
        column = profiled.profile.columns.get(label)
        if profiled.cut or column is None or not is_a_number(label, column, self.columns, self.precedent):
            return profiled
        cut = find_cut(profiled.parts, profiled.offsets, label, self.columns, profiler.keep_unlabelled, self.run)
        return profiler.once(profiled.respelling, cut)

    def _find_classes(self, profiler: Profiler, respelling: Respelling, label: str) -> tuple[Profiled, Classes]:
        profiled = self._profile(profiler, respelling)
        if profiled.cut and profiled.cut == self.precedent.cuts.get(label):
            counts = profiled.profile.columns[label].counts
            thirds = [counts[name] for name in profiled.cut.classes]
            # A trend, or other units, can take all labels to one side of the known cut.
            if sum(rows >= MIN_CLASS_ROWS for rows in thirds) < 2 and sum(thirds) >= MIN_ROWS:
                profiled = self._profile(profiler, respelling, may_inherit_cut=False)
        had_classes = label in self.precedent.cuts and not profiled.cut
        classes = find_classes(profiled.profile, label, self.columns, profiled.cut, had_classes)
        return profiled, _from_low_to_high(classes, profiled.cut)

    def _inheritable_roles(self, label: str | None) -> dict[str, RoleOverride]:
        if self.media:
            return {}
        settled = {label, *self.columns.roles}
        return {name: role for name, role in self.precedent.roles.items() if name not in settled}

    def _with_roles(self, inherited: dict[str, RoleOverride]) -> ColumnSettings:
        return self.columns.model_copy(update={"roles": inherited | self.columns.roles})

    def _check_roles_exist(self, profile: Profile) -> None:
        precedent = self.precedent
        may_be_gone = [*precedent.columns]
        for name, role in self.columns.roles.items():
            if name in precedent.elsewhere and (precedent.tolerates_faults or role in ANNOTATIONS):
                may_be_gone.append(name)
        check_roles_exist(self.columns, [*profile.columns, *may_be_gone])

    def _sample(self, profiled: Profiled, classes: Classes, target: Target) -> Dataset:
        """Draw the sample, and settle from it and from the profile each column's role and encoding."""
        parts = profiled.parts
        profile = profiled.profile
        label = profiled.respelling.label
        if not profile.rows:
            raise InputError("The data has no rows.")
        inherited = {
            name: role
            for name, role in self._inheritable_roles(label).items()
            if name in profile.columns and fits_role(profile.columns[name], role)
        }
        sample_size = max(self.settings.sample_rows, SAMPLE_ROWS_PER_CLASS * len(target.classes))
        positions = sample_positions(profile.rows, sample_size, stream(self.settings.seed, "sample"))
        training_size = size_for_training(profile) if target.classes else 0
        training_positions = enlarged(positions, profile.rows, training_size, stream(self.settings.seed, "training"))
        test_size = size_for_a_rare_class(profile, classes) if target.classes else 0
        test_positions = enlarged(positions, profile.rows, test_size, stream(self.settings.seed, "rare class"))
        taken = np.union1d(training_positions, test_positions)
        tables = take_rows(parts, profiled.offsets, target, taken, self.run)
        inherited |= self._implied_labeller(profile, tables, label)
        rows = unify(tables, profile, label, self._with_roles(inherited), is_number=profiled.cut is not None)

        def rows_at(wanted: np.ndarray) -> pa.Table:
            return rows if len(wanted) == len(taken) else rows.take(np.searchsorted(taken, wanted))

        sample = rows_at(positions)

        y = None if target.label is None else target.codes(sample)
        tool = tool_of(profile.columns)
        decisions = {
            name: Decision("label")
            if name == label
            else self._decide(name, profile, sample, y, inherited.get(name), tool)
            for name in profile.columns
        }
        if y is not None:
            decisions |= self._one_hot_copies(decisions, sample, y)
        summary = _summarise(profiled, classes, decisions)
        encoder = fit_encoder(summary.columns, profile, sample, self.columns)
        return Dataset(
            parts=parts,
            offsets=profiled.offsets,
            target=target,
            encoder=encoder,
            sample=_drop_unusable_columns(sample, summary.left_out),
            sample_positions=positions,
            training_sample=rows_at(training_positions),
            training_positions=training_positions,
            test_sample=sample if len(test_positions) == len(positions) else rows_at(test_positions),
            summary=summary,
            warnings=[
                *profile.notes,
                *describe_changes(profiled.respelling),
                *classes.warnings,
                *column_warnings(profile, decisions, encoder),
            ],
            column_settings=self.columns,
            rewrites=profiled.rewrites,
            copies=profiled.fit.copies,
            partial_columns=profiled.fit.partial_columns,
            properties=properties_of_sample(sample, tables, np.searchsorted(taken, positions), summary),
        )

    def _implied_labeller(
        self, profile: Profile, tables: Sequence[pa.Table], label: str | None
    ) -> dict[str, RoleOverride]:
        """A column that names who labelled each row is no feature: the next delivery may go to other people."""
        if "labeller" in self.columns.roles.values():
            return {}
        settled = {label, *self.columns.roles, *self.precedent.roles}
        for name, column in profile.columns.items():
            if name not in settled and names_a_labeller(name) and fits_role(column, "labeller"):
                names = pa.chunked_array([as_text(table, name) for table in tables]).drop_null()
                if 0 < len(names.unique()) <= len(names) / 2:
                    return {name: "labeller"}
        return {}

    def _one_hot_copies(self, decisions: dict[str, Decision], sample: pa.Table, y: np.ndarray) -> dict[str, Decision]:
        features = [name for name, decision in decisions.items() if decision.role in ("numeric", "categorical")]
        copies = one_hot_copies(sample, features, y)
        return {name: Decision.ignored(COPIES_LABEL) for name in copies if name not in self.columns.roles}

    def _decide(
        self,
        name: str,
        profile: Profile,
        sample: pa.Table,
        y: np.ndarray | None,
        inherited: RoleOverride | None,
        tool: Tool | None,
    ) -> Decision:
        """Give a column its role. Beside images or text, it is a feature only if the user gave it a role."""
        if self.media and name == self.media.column:
            return Decision(self.media.role)
        if name not in self.columns.roles and inherited != "labeller":
            if self.media:
                return Decision.ignored(f"{NOT_NAMED} beside the {self.media.role}")
            if any(self.columns.roles.get(parent) == "ignored" for parent in _parents(name)):
                return Decision.ignored(ON_REQUEST)
            if tool and not inherited and (reason := tool.why_left_out(name)):
                return Decision.ignored(reason)
            if reason := self.precedent.why_left_out(name, profile.rows, has_classes=y is not None):
                return Decision.ignored(reason)
        try:
            return decide(name, profile, sample, y, self.columns, inherited)
        except UnreadableColumn as error:
            if self.precedent.tolerates_faults and name in self.precedent.columns:
                return Decision.ignored(error.holds, warning=str(error))
            raise


def _parents(name: str) -> list[str]:
    """The nested fields that a dotted column may have come from: "a" and "a.b" for "a.b.c"."""
    return [name[:position] for position, character in enumerate(name) if character == "."]


def check_roles_exist(columns: ColumnSettings, names: Collection[str]) -> None:
    parents = {parent for name in names for parent in _parents(name)}
    keys = {spelling_key(name, columns.case) for name in names}
    for name, role in columns.roles.items():
        if spelling_key(name, columns.case) not in keys and not (role == "ignored" and name in parents):
            raise InputError(f"There is no column {name!r} to give a role. {suggest(name, names)}")


def _from_low_to_high(classes: Classes, cut: LabelCut | None) -> Classes:
    return classes.led_by(cut.classes) if cut else classes


def _summarise(profiled: Profiled, classes: Classes, decisions: dict[str, Decision]) -> DataSummary:
    profile = profiled.profile
    thirds = profiled.cut.classes if profiled.cut else classes.set_aside
    with_words = sum(rows for name, rows in classes.set_aside.items() if name not in thirds)
    rows_by_reason = {
        "no label": classes.unlabelled,
        f"class of under {MIN_CLASS_ROWS} rows": sum(classes.set_aside.values()) - with_words,
        "label is not a number": with_words,
    }
    left_out = LeftOut(
        columns={name: decision.reason for name, decision in decisions.items() if decision.reason},
        rows={reason: rows for reason, rows in rows_by_reason.items() if rows},
        classes=classes.set_aside,
    )
    numeric = [name for name, decision in decisions.items() if decision.role == "numeric"]
    numeric += [profiled.respelling.label] if profiled.cut and profiled.respelling.label else []
    return DataSummary(
        rows=profile.rows,
        label=profiled.respelling.label,
        label_cut=profiled.cut,
        classes=classes.counts,
        columns={name: decision.role for name, decision in decisions.items()},
        units={name: " and ".join(sorted(units)) for name in numeric if (units := profile.columns[name].units)},
        durations=dict(profiled.respelling.durations),
        left_out=left_out,
        fingerprint=profile.digest,
    )


def _check_some_feature_is_left(encoder: Encoder, left_out: LeftOut) -> None:
    if encoder.columns:
        return
    reasons = [f"{name!r}: {reason}" for name, reason in left_out.columns.items()]
    detail = "; ".join(reasons[:_MAX_REASONS_QUOTED]) if reasons else "there are none"
    raise Untestable(f"No feature column varies and can be used ({detail}).")


def _check_items_differ(dataset: Dataset, media: MediaColumn) -> None:
    vectors = as_vectors(dataset.test_sample, media.column)
    if np.allclose(vectors, vectors[0], atol=_SAME_VECTOR):
        raise Untestable(f"All the {media.role}s are the same to the encoder. Are they blank, or placeholders?")


def _drop_unusable_columns(sample: pa.Table, left_out: LeftOut) -> pa.Table:
    """Drop identifiers and the like. A column that is only constant or empty stays, as it may vary in a later batch."""
    unusable = {name for name, reason in left_out.columns.items() if reason not in UNINFORMATIVE}
    kept = [name for name in sample.column_names if name not in unusable]
    # One and the same table is sent to a worker only once.
    return sample if len(kept) == sample.num_columns else sample.select(kept)
