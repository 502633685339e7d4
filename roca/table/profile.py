"""Summaries of a part's columns that merge into a summary of the whole data set."""

import contextlib
import functools
import hashlib
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.errors import InputError
from roca.media.measuring import without_measures
from roca.settings import Case, ColumnSettings
from roca.table.canonical import by_key
from roca.table.column_profile import ColumnProfile, NonNumber
from roca.table.column_profiler import ColumnProfiler
from roca.table.joined_shards import JoinedShard, shard_at, shards_in
from roca.table.parts import Part, check_column_names, note_of
from roca.table.summary import LabelCut
from roca.table.target import class_names_in
from roca.table.values import UNITS_KEY, as_text, kind_of, parse_numbers, plain_array

_MAX_NOTES = 5
# Smaller shards can be alike by chance.
_MIN_CELLS_OF_A_COPY = 20


@dataclass(frozen=True)
class Outline:
    """What tells whether a shard fits the others."""

    name: str
    # Labelled or not.
    rows: int
    columns: frozenset[str]
    digest: str
    # Whether the digest covers several rows. It may leave out those without a label.
    is_digested: bool = True

    def __add__(self, later: "Outline") -> "Outline":
        """The outline of a shard that was read in two pieces."""
        is_digested = self.is_digested or later.is_digested
        rows = self.rows + later.rows
        return Outline(self.name, rows, self.columns | later.columns, self.digest + later.digest, is_digested)

    @property
    def may_be_a_copy(self) -> bool:
        """A shard without varying content, such as one of embeddings that are not there yet, is no copy."""
        width = len(self.columns)
        return self.is_digested and self.rows > 1 and width > 1 and self.rows * width >= _MIN_CELLS_OF_A_COPY


@dataclass
class Profile:
    """A summary of some rows, column by column."""

    # The rows that are described, and those that were dropped for having no label.
    rows: int = 0
    unlabelled: int = 0
    columns: dict[str, ColumnProfile] = field(default_factory=dict)
    # The columns in which pandas saved a DataFrame's index.
    saved_index: set[str] = field(default_factory=set)
    # The keys of names that are alike, such as "x" and "X", where a row fills both columns.
    filled_twice: set[str] = field(default_factory=set)
    # The fingerprint of the content, in the order in which it was read.
    digest: str = ""
    # The first few warnings of the readers.
    notes: list[str] = field(default_factory=list)
    # Of one part's shards. They are not merged.
    outlines: list[Outline] = field(default_factory=list)

    def merge(self, other: "Profile") -> None:
        """Take in the profile of the rows that follow."""
        self.rows += other.rows
        self.unlabelled += other.unlabelled
        for name, column in other.columns.items():
            self.columns.setdefault(name, ColumnProfile()).merge(column)
        self.saved_index |= other.saved_index
        self.filled_twice |= other.filled_twice
        self.notes = list(dict.fromkeys(self.notes + other.notes))[:_MAX_NOTES]
        self.digest = hashlib.sha256((self.digest + other.digest).encode()).hexdigest()


def profile_part(
    part: Part, label: str | None, settings: ColumnSettings, keep_unlabelled: bool = False, cut: LabelCut | None = None
) -> Profile:
    """Read a part once, a batch at a time, and summarise it."""
    profile = Profile()
    joined: list[Outline] = []
    units: set[str] = set()
    for table in part.tables():
        shards = shards_in(table)
        if cut and label and label in table.column_names:
            _check_label_column(table, label, part.name)
            # The fingerprint covers the numbers themselves, of which only the thirds are counted.
            profile.merge(Profile(digest=hashlib.sha256(parse_numbers(table, label).numbers.tobytes()).hexdigest()))
            units |= set((table.field(label).metadata or {}).get(UNITS_KEY, b"").decode().split())
            table = table.set_column(table.column_names.index(label), label, class_names_in(table, label, cut))
        if shards:
            profile.merge(_profile_joined(table, shards, label, settings, keep_unlabelled))
            columns = frozenset(table.column_names)
            joined += [Outline(name, rows, columns, digest) for name, rows, digest in shards]
        else:
            profile.merge(_profile_batch(table, part.name, label, settings, keep_unlabelled))
    if label and label in profile.columns:
        profile.columns[label].units |= units
    all_rows = profile.rows + profile.unlabelled
    whole = Outline(part.name, all_rows, frozenset(profile.columns), profile.digest, is_digested=profile.rows > 1)
    profile.outlines = joined or [whole]
    return profile


def whole_outlines(pieces: Iterable[Outline]) -> Iterator[Outline]:
    """Join the outlines of each shard's consecutive pieces."""
    return (functools.reduce(operator.add, alike) for _, alike in groupby(pieces, key=lambda piece: piece.name))


def _profile_joined(
    table: pa.Table, shards: Sequence[JoinedShard], label: str | None, settings: ColumnSettings, keep_unlabelled: bool
) -> Profile:
    """Profile the rows of several shards at once, and still name the one that a fault is in."""
    try:
        profile = _profile_batch(table, shards[0].name, label, settings, keep_unlabelled)
    except InputError:
        start = 0
        for shard in shards:
            _profile_batch(table.slice(start, shard.rows), shard.name, label, settings, keep_unlabelled)
            start += shard.rows
        raise
    for name, column in profile.columns.items():
        if stray := column.first_non_number:
            row = pc.index(plain_array(table, name).cast(pa.string()), stray.text).as_py()
            column.first_non_number = NonNumber(stray.text, shard_at(shards, row).name)
    return profile


def _profile_batch(
    table: pa.Table, part: str, label: str | None, settings: ColumnSettings, keep_unlabelled: bool
) -> Profile:
    table = without_measures(table)
    check_column_names(table.column_names, part)
    all_rows = table.num_rows
    if label is not None:
        _check_label_column(table, label, part)
        if not keep_unlabelled:
            table = labelled_rows(table, label, settings)
    digest = hashlib.sha256(str(all_rows).encode())
    columns = {}
    for name in table.column_names:
        digest.update(name.encode())
        profiler = ColumnProfiler(table, name, part=part, is_label=name == label, settings=settings, digest=digest)
        columns[name] = profiler.profile()
    return Profile(
        rows=table.num_rows,
        unlabelled=all_rows - table.num_rows,
        columns=columns,
        saved_index=_saved_index(table),
        filled_twice=_filled_twice(table, settings.case),
        digest=digest.hexdigest(),
        notes=[note] if (note := note_of(table)) else [],
    )


def _filled_twice(table: pa.Table, case: Case | None) -> set[str]:
    return {
        key
        for key, names in by_key(table.column_names, case).items()
        if len(names) > 1 and np.any(sum(table[name].is_valid().to_numpy() for name in names) > 1)
    }


def _check_label_column(table: pa.Table, label: str, part: str) -> None:
    """A part may lack the label: its rows are then unlabelled."""
    if label in table.column_names and kind_of(table.field(label)) in ("vector", "image", "other"):
        raise InputError(f"The label {label!r} holds lists or nested values in {part}. It must be one class per row.")


def labelled_rows(table: pa.Table, label: str, settings: ColumnSettings) -> pa.Table:
    missing_labels = pa.array([None, *settings.missing_labels], pa.string())
    is_missing = pc.is_in(as_text(table, label), missing_labels)
    return table.filter(pc.invert(is_missing)) if is_missing.true_count else table


def _saved_index(table: pa.Table) -> set[str]:
    # The rows do not depend on pandas' note, so a damaged one is passed over.
    with contextlib.suppress(ValueError, AttributeError, TypeError):
        metadata = table.schema.pandas_metadata or {}
        # A RangeIndex has no column, and is listed as a dict.
        return {name for name in metadata.get("index_columns", []) if isinstance(name, str)}
    return set()
