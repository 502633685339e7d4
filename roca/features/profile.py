"""Summaries of a part's columns that merge into a summary of the whole data set."""

import hashlib
import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.errors import InputError
from roca.features.parts import Part, check_column_names, columns_like
from roca.features.values import CONTENT_DIGEST, Kind, as_categories, as_text, kind_of, parse_numbers
from roca.limits import MAX_CELL_BYTES, MAX_CLASSES, MAX_VECTOR_LENGTH
from roca.settings import ColumnSettings

# Above the class limit, so that a label's counts are exact whenever it can be audited.
TRACKED_VALUES = 5 * MAX_CLASSES
# A text column that holds only numbers may still prove to be categories in a later shard, if it has this few values.
TRACKED_NUMBERS = 64
_KIND_NAMES = {"number": "numbers", "boolean": "booleans", "time": "timestamps", "vector": "lists", "image": "bytes"}


@dataclass(frozen=True)
class Moments:
    count: int = 0
    mean: float = 0.0
    deviation: float = 0.0
    low: float = math.inf
    high: float = -math.inf

    @classmethod
    def of(cls, numbers: np.ndarray) -> "Moments":
        absent = np.isnan(numbers)
        present = numbers[~absent] if absent.any() else numbers
        if not len(present):
            return cls()
        low, high = float(present.min()), float(present.max())
        unit = _unit(low, high)
        scaled = present / unit
        mean = scaled.mean()
        scaled -= mean
        return cls(len(present), mean * unit, math.sqrt(scaled @ scaled / len(present)) * unit, low, high)

    def __add__(self, other: "Moments") -> "Moments":
        if not (self.count and other.count):
            return self if self.count else other
        count, low, high = self.count + other.count, min(self.low, other.low), max(self.high, other.high)
        unit, share = _unit(low, high), other.count / count
        step = other.mean / unit - self.mean / unit
        within = (1 - share) * (self.deviation / unit) ** 2 + share * (other.deviation / unit) ** 2
        deviation = math.sqrt(within + share * (1 - share) * step**2)
        return Moments(count, (self.mean / unit + share * step) * unit, deviation * unit, low, high)

    @property
    def unit(self) -> float:
        return _unit(self.low, self.high)


def _unit(low: float, high: float) -> float:
    """A power of two near the largest magnitude. Dividing by it is exact, and keeps squares from overflowing."""
    return math.ldexp(1.0, math.frexp(max(abs(low), abs(high)))[1] - 1)


@dataclass
class ColumnProfile:
    # Each kind that the column was saved as, with the first part where it was.
    kinds: dict[Kind, str] = field(default_factory=dict)
    present: int = 0
    numbers: Moments = Moments()
    # In order of first appearance, which does not depend on how the values are spelled.
    counts: Counter[str | None] = field(default_factory=Counter)
    counts_complete: bool = True
    non_numbers: int = 0
    first_non_number: tuple[str, str] | None = None
    lengths: set[int] = field(default_factory=set)
    # Whether text that parses as numbers has fractions or gaps, as measurements have and codes do not.
    measured: bool = False

    def merge(self, other: "ColumnProfile") -> None:
        self.kinds |= {kind: part for kind, part in other.kinds.items() if kind not in self.kinds}
        self.present += other.present
        self.numbers += other.numbers
        self.counts.update(other.counts)
        self.counts_complete &= other.counts_complete
        self.non_numbers += other.non_numbers
        self.first_non_number = self.first_non_number or other.first_non_number
        self.lengths |= other.lengths
        self.measured |= other.measured
        if len(self.counts) > TRACKED_VALUES:
            self.counts, self.counts_complete = Counter(dict(self.counts.most_common(TRACKED_VALUES))), False

    @property
    def all_numbers(self) -> bool:
        """Whether the column is numeric unless the user says otherwise."""
        kinds = {"number", "untyped", "text"} if self.measured else {"number", "untyped"}
        return self.kinds.keys() <= kinds and not self.non_numbers

    def kind(self, name: str) -> Kind:
        """The one kind that all parts agree on. Untyped text goes along with any kind of single values."""
        typed = [kind for kind in self.kinds if kind != "untyped" or {"vector", "image"} & self.kinds.keys()]
        if len(typed) > 1:
            first, second = (f"{_KIND_NAMES.get(kind, 'text')} in {self.kinds[kind]}" for kind in typed[:2])
            raise InputError(
                f"Column {name!r} holds {first} but {second}. "
                f"Say which it is with --role {name}=numeric, =categorical or =ignored."
            )
        return typed[0] if typed else next(iter(self.kinds), "empty")


@dataclass
class Profile:
    # Rows that have a label. Only they are described.
    rows: int = 0
    unlabelled: int = 0
    columns: dict[str, ColumnProfile] = field(default_factory=dict)
    saved_index: set[str] = field(default_factory=set)
    digest: str = ""

    def merge(self, other: "Profile") -> None:
        self.rows += other.rows
        self.unlabelled += other.unlabelled
        for name, column in other.columns.items():
            self.columns.setdefault(name, ColumnProfile()).merge(column)
        self.saved_index |= other.saved_index
        self.digest = hashlib.sha256((self.digest + other.digest).encode()).hexdigest()


def profile_part(part: Part, label: str | None, settings: ColumnSettings) -> Profile:
    profile = Profile()
    for table in part.tables():
        check_column_names(table.column_names, part.name)
        all_rows = table.num_rows
        if label is not None:
            table = _labelled(table, label, part.name, settings)
        digest = hashlib.sha256(str(all_rows).encode())
        columns = {}
        for name in table.column_names:
            digest.update(name.encode())
            columns[name] = _profile_column(table, name, part.name, name == label, settings, digest)
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        saved_index = {name for name in index if isinstance(name, str)}
        profile.merge(Profile(table.num_rows, all_rows - table.num_rows, columns, saved_index, digest.hexdigest()))
    return profile


def _labelled(table: pa.Table, label: str, part: str, settings: ColumnSettings) -> pa.Table:
    if label in table.column_names and kind_of(table.field(label)) in ("vector", "image", "other"):
        raise InputError(f"The label {label!r} holds lists or nested values in {part}. It must be one class per row.")
    if label not in table.column_names and (similar := columns_like(label, table.column_names)):
        raise InputError(f"The label column is {label!r}, but {part} calls it {similar[0]!r}. Give it one name.")
    missing = pc.is_in(as_text(table, label), pa.array([None, *settings.missing_labels], pa.string()))
    return table.filter(pc.invert(missing)) if missing.true_count else table


def _profile_column(
    table: pa.Table, name: str, part: str, is_label: bool, settings: ColumnSettings, digest: "hashlib._Hash"
) -> ColumnProfile:
    column, kind = table.column(name), kind_of(table.field(name))
    profile = ColumnProfile({kind: part}, present=len(column) - column.null_count)
    role = settings.roles.get(name)
    counted = is_label or role == "categorical"
    parsed = kind in ("number", "untyped") or (role == "numeric" and kind in ("text", "boolean", "time"))
    if kind == "text" and not parsed:
        # One stray is enough to settle that this is text, so most text is never parsed in full.
        parsed = not pa.types.is_dictionary(column.type) and not len(
            parse_numbers(table[:32], name, settings.missing_values)[1]
        )
        profile.non_numbers = int(not parsed)
    if parsed:
        numbers, non_numbers = parse_numbers(table, name, () if counted else settings.missing_values)
        digest.update(np.ascontiguousarray(numbers).data)
        profile.numbers, profile.non_numbers = Moments.of(numbers), len(non_numbers)
        profile.first_non_number = (non_numbers[0].as_py(), part) if len(non_numbers) else None
        profile.measured = kind == "text" and int((numbers % 1 == 0).sum()) < profile.present
        if kind == "number":
            profile.present = profile.numbers.count
    if kind in ("text", "untyped", "boolean") or (counted and kind in ("number", "time")):
        many_numbers = (kind == "untyped" or profile.measured) and not (counted or profile.non_numbers)
        if many_numbers and len(np.unique(numbers[:1024])) > TRACKED_NUMBERS:
            profile.counts_complete = False
        else:
            _count_values(
                (as_text if is_label else as_categories)(table, name),
                profile,
                digest,
                f"Column {name!r} of {part}",
                role == "ignored",
            )
    elif kind == "vector":
        profile.lengths = set(pc.unique(pc.list_value_length(column)).drop_null().to_pylist())
        if max(profile.lengths, default=0) > MAX_VECTOR_LENGTH and role != "ignored":
            raise InputError(
                f"Column {name!r} of {part} holds lists of {max(profile.lengths):,} values; "
                f"the limit is {MAX_VECTOR_LENGTH:,}."
            )
        content = (table.field(name).metadata or {}).get(CONTENT_DIGEST)
        digest.update(content or pc.list_flatten(column).cast(pa.float64(), safe=False).to_numpy().tobytes())
    elif kind == "image":
        for cell in column.to_pylist():
            digest.update((cell["bytes"] if isinstance(cell, dict) else cell) or b"")
    elif kind == "time":
        digest.update(parse_numbers(table, name)[0].tobytes())
    if not profile.present:
        profile.kinds = {}
    return profile


def _count_values(text: pa.Array, profile: ColumnProfile, digest: "hashlib._Hash", where: str, ignored: bool) -> None:
    longest = pc.max(pc.binary_length(text)).as_py() or 0
    if longest > MAX_CELL_BYTES and not ignored:
        raise InputError(f"{where} has a cell of {longest:,} bytes; the limit is {MAX_CELL_BYTES:,}.")
    coded = text.dictionary_encode(null_encoding="encode")
    values, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy()
    digest.update(codes.tobytes() + repr(values).encode())
    profile.present = len(text) - text.null_count
    # Long values are prose, never categories; keeping them would carry whole rows back to the caller.
    tallies = zip(values, np.bincount(codes).tolist(), strict=True)
    profile.counts = Counter({value: count for value, count in tallies if value is None or len(value) <= 500})
    profile.counts_complete = len(profile.counts) == len(values)
