"""One class list for the whole data set."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from roca.errors import InputError, quote_names
from roca.features.parts import Part
from roca.features.profile import ColumnProfile, Profile
from roca.features.values import as_text, codes_of
from roca.limits import MAX_CLASSES

MIN_CLASS_ROWS = 3
MIN_ROWS = 20
_MANY_VALUES = 20


@dataclass(frozen=True)
class Classes:
    counts: dict[str, int]
    unlabelled: int
    set_aside: dict[str, int]
    warnings: list[str]

    @property
    def rows(self) -> int:
        return sum(self.counts.values())


def natural_order(name: str) -> list[tuple[int, int | str]]:
    """A sort key that puts "2" before "10"."""
    pieces = re.findall(r"[0-9]+|[^0-9]+", name)
    return [*((0, int(p)) if p.isascii() and p.isdigit() else (1, p) for p in pieces), (-1, name)]


def find_classes(profile: Profile, label: str) -> Classes:
    column = profile.columns[label]
    counts = {v: n for v, n in column.counts.items() if v is not None}
    numeric = bool(column.numbers.count) and not column.non_numbers
    fractional = numeric and any(re.search(r"[.,]|e-", value) for value in counts)
    rare = {value: count for value, count in counts.items() if count < MIN_CLASS_ROWS}
    scattered = sum(rare.values()) > 0.2 * sum(counts.values()) or not column.counts_complete
    if len(counts) > _MANY_VALUES and (fractional or scattered):
        amount = f"{len(counts):,}" if column.counts_complete else f"over {len(counts):,}"
        looks, remedy = ("continuous", "Cut it into classes first.") if numeric else ("like an ID or free text", "")
        raise InputError(
            f"The label {label!r} looks {looks}: {amount} different values in {profile.rows:,} rows. {remedy}".strip()
        )
    if not column.counts_complete:
        raise InputError(f"The label {label!r} holds text too long for a class name.")
    kept = {value: counts[value] for value in sorted(counts.keys() - rare.keys(), key=natural_order)}
    classes = Classes(kept, profile.unlabelled, rare, _label_warnings(kept, numeric))
    _check_size(classes, label, profile.rows + profile.unlabelled)
    return classes


def has_too_many_classes(column: ColumnProfile) -> bool:
    """True of some of the rows only if it is true of all of them."""
    return not column.counts_complete or sum(n >= MIN_CLASS_ROWS for n in column.counts.values()) > MAX_CLASSES


def _check_size(classes: Classes, label: str, all_rows: int) -> None:
    if len(classes.counts) > MAX_CLASSES:
        raise InputError(f"The label {label!r} has {len(classes.counts):,} classes; the limit is {MAX_CLASSES:,}.")
    if len(classes.counts) == 1 and classes.rows >= MIN_ROWS:
        besides = f" with {MIN_CLASS_ROWS} rows or more" if classes.set_aside else ""
        raise InputError(
            f"The label {label!r} has a single class{besides}, {quote_names(classes.counts)}. "
            "An audit needs at least two."
        )
    if classes.rows < MIN_ROWS:
        usable = f"{classes.rows} of {all_rows:,} have a usable label" if classes.rows < all_rows else classes.rows
        raise InputError(f"Too few rows: {usable}. An audit needs at least {MIN_ROWS}.")


def _label_warnings(counts: dict[str, int], numeric: bool) -> list[str]:
    spellings = defaultdict(list)
    for name in counts:
        spellings[re.sub(r"^(-?\d+[.,]\d+?)0+$", r"\1", "".join(name.split()).casefold())].append(name)
    warnings = [
        f"The labels {quote_names(names)} differ only in case, spaces or final zeros. "
        "They are kept as separate classes."
        for names in spellings.values()
        if len(names) > 1
    ][:10]
    suspects = [name for name in counts if name.strip().lower() in ("?", "na", "n/a", "#n/a", "nan", "null", "\\n")]
    if numeric and "-1" in counts and "0" in counts and "-2" not in counts:
        suspects.append("-1")
    if suspects:
        warnings.append(
            f"{quote_names(suspects)} counts as a class. If it means 'no label', say so with --missing-label."
        )
    if numeric and len(counts) > 50:
        warnings.append(f"The label's {len(counts):,} numbers are read as classes. If it is a quantity, cut it first.")
    return warnings


@dataclass(frozen=True)
class Labelling:
    """Which rows count, and the class of each. Without a label column, every row counts."""

    label: str | None
    classes: tuple[str, ...]

    def codes(self, table: pa.Table) -> np.ndarray:
        return (
            codes_of(as_text(table, self.label), self.classes)
            if self.label is not None
            else np.zeros(table.num_rows, int)
        )

    def tables(self, part: Part) -> Iterator[tuple[pa.Table, np.ndarray]]:
        for table in part.tables():
            y = self.codes(table)
            kept = y >= 0
            if kept.any():
                yield (table, y) if kept.all() else (table.filter(kept), y[kept])
