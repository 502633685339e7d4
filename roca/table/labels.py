"""One class list for the whole data set."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from roca.errors import InputError, TooFewLabels, Untestable, quote_names
from roca.limits import MAX_CLASSES
from roca.settings import ColumnSettings
from roca.spelling import role_setting, spelt
from roca.table.column_profile import ColumnProfile
from roca.table.profile import Profile
from roca.table.summary import LabelCut
from roca.table.values import parse_numbers

# A smaller class is set aside.
MIN_CLASS_ROWS = 3
MIN_ROWS = 20
# With no more than this share of the rows outside the largest class, the others are rare.
RARE_SHARE = 0.02
# Up to this many different values pass for classes, whatever they look like.
MANY_VALUES = 20
# With a larger share of its rows in classes that are too small, a label does not group the rows.
_MAX_RARE_SHARE = 0.2
# More whole numbers than this may be a quantity, such as an age.
_MANY_NUMERIC_CLASSES = 50
_MAX_SPELLING_WARNINGS = 10
_QUOTED_CHARACTERS = 40
# Class names that often mean "no label".
_MISSING_LOOKALIKES = ("?", "na", "n/a", "#n/a", "nan", "null", "\\n")
_LIST = re.compile(r"\[.*\]|\{.*\}")
_LIST_SEPARATOR = re.compile("[,;|#]")
# A decimal mark or a negative exponent.
_FRACTION = re.compile(r"[.,]|e-")
# Its group is a decimal number without its final zeros: the "1.5" of "1.500".
_FINAL_ZEROS = re.compile(r"^(-?\d+[.,]\d+?)0+$")


@dataclass(frozen=True)
class Classes:
    """The label's classes, and the rows that belong to none of them."""

    # The rows of each class, in the natural order of their names, or from low to high if they were cut.
    counts: dict[str, int]
    unlabelled: int
    # The rows of each class that is too small to be audited.
    set_aside: dict[str, int]
    warnings: list[str]

    @classmethod
    def empty(cls) -> "Classes":
        """The classes of data without a label column."""
        return cls(counts={}, unlabelled=0, set_aside={}, warnings=[])

    @property
    def rows(self) -> int:
        return sum(self.counts.values())

    def led_by(self, names: Sequence[str]) -> "Classes":
        """The same classes, with these first."""
        leading = {name: self.counts[name] for name in names if name in self.counts}
        return replace(self, counts=leading | self.counts)


def natural_order(name: str) -> list[tuple[int, int | str]]:
    """A sort key that puts "2" before "10"."""
    # The first item of each pair keeps a number from being compared with text.
    key: list[tuple[int, int | str]] = []
    for piece in re.findall(r"[0-9]+|[^0-9]+", name):
        if piece.isascii() and piece.isdigit():
            key.append((0, int(piece)))
        else:
            key.append((1, piece))
    # This breaks ties, as between "1" and "01", and keeps a name ahead of the longer ones that start with it.
    key.append((-1, name))
    return key


def find_classes(
    profile: Profile, label: str, columns: ColumnSettings, cut: LabelCut | None = None, had_classes: bool = False
) -> Classes:
    """List the label's classes and set the rare ones aside. Refuse a label that cannot be audited.

    Under a cut, the words among the numbers are set aside too.
    """
    column = profile.columns[label]
    counts = {value: count for value, count in column.counts.items() if value is not None}
    rare = {value: count for value, count in counts.items() if count < MIN_CLASS_ROWS}
    if cut:
        rare |= {value: count for value, count in counts.items() if value not in cut.classes}
    is_declared = columns.roles.get(label) == "categorical" or (had_classes and is_numeric(column))
    _check_values_are_classes(profile, label, is_declared)
    kept = {value: counts[value] for value in sorted(counts.keys() - rare.keys(), key=natural_order)}
    classes = Classes(
        counts=kept,
        unlabelled=profile.unlabelled,
        set_aside=rare,
        warnings=_spelling_warnings(kept)
        + _meaning_warnings(kept, is_numeric(column))
        + _reading_warnings(label, counts.keys(), column.declared - set(columns.missing_labels)),
    )
    _check_size(classes, label, all_rows=profile.rows + profile.unlabelled)
    return classes


def count_classes(profile: Profile, label: str, missing_labels: Sequence[str]) -> Classes:
    """List the label's classes as they are, however few or small."""
    counts = profile.columns[label].counts
    names = [name for name in counts if name is not None and name not in missing_labels]
    in_order = {name: counts[name] for name in sorted(names, key=natural_order)}
    return Classes(counts=in_order, unlabelled=0, set_aside={}, warnings=[])


def has_too_many_classes(column: ColumnProfile) -> bool:
    """Whether a label is past the limit on classes. True of some of the rows only if it is true of all of them."""
    if not column.counts_complete:
        return True
    large_enough = sum(count >= MIN_CLASS_ROWS for count in column.counts.values())
    return large_enough > MAX_CLASSES


def is_numeric(column: ColumnProfile) -> bool:
    return column.numbers.count > 0 and not column.non_numbers


def has_fractions(column: ColumnProfile) -> bool:
    return is_numeric(column) and any(_FRACTION.search(value) for value in column.counts if value is not None)


def are_scattered(column: ColumnProfile) -> bool:
    """Whether the values fail to group the rows."""
    counts = [count for value, count in column.counts.items() if value is not None]
    in_rare_classes = sum(count for count in counts if count < MIN_CLASS_ROWS)
    return in_rare_classes > _MAX_RARE_SHARE * sum(counts) or not column.counts_complete


def _check_values_are_classes(profile: Profile, label: str, is_declared: bool) -> None:
    """Refuse a label that holds identifiers or prose, or numbers that were not cut."""
    column = profile.columns[label]
    values = len(column.counts.keys() - {None})
    if not is_declared:
        _refuse_lists(label, [name for name in column.counts if name is not None])
    is_vouched_for = is_declared and column.counts_complete
    if values > MANY_VALUES and (has_fractions(column) or are_scattered(column)) and not is_vouched_for:
        amount = f"{values:,}" if column.counts_complete else f"over {values:,}"
        evidence = f"{amount} different values in {profile.rows:,} rows"
        if is_numeric(column):
            raise InputError(
                f"The label {label!r} looks continuous, but may hold ids or codes: {evidence}. Give it the role "
                "numeric if it is a number, or categorical if those are classes."
            )
        _, words = parse_numbers(pa.table({label: pa.array(list(column.counts), pa.string())}), label)
        if 0 < len(words) < values / 2:
            setting = spelt(flag="--missing-label", python="missing_labels=")
            raise InputError(
                f"The label {label!r} holds numbers, but also {words[0].as_py()[:_QUOTED_CHARACTERS]!r}. "
                f"If that means 'no label', say so with {setting}."
            )
        raise InputError(f"The label {label!r} looks like an ID or free text: {evidence}.")
    if not column.counts_complete:
        raise InputError(f"The label {label!r} holds text too long for a class name.")


def _refuse_lists(label: str, names: Sequence[str]) -> None:
    """Lists of one length, such as the interval "[0, 10]", can be the names of classes."""
    if not names or not all(_LIST.fullmatch(name) for name in names):
        return
    longest = max(names, key=lambda name: name.count(","))
    if len({name.count(",") for name in names}) > 1:
        raise InputError(
            f"The label {label!r} holds lists, such as {longest!r}. It must be one class per row. "
            f"To take each list as a class, use {role_setting(label, 'categorical')}."
        )


def _reading_warnings(label: str, names: Collection[str], declared: set[str]) -> list[str]:
    """Warn of classes that hint at a file that was not understood, or is not whole."""
    warnings = []
    if label in names:
        setting = spelt(flag="use --no-header", python="read it without one")
        warnings.append(f"One class is named {label!r}, as the column is. If the file has no header, {setting}.")
    combined = [name for name in names if _combines_others(name, names)]
    if combined:
        warnings.append(
            f"Labels such as {combined[0]!r} look like lists of classes. Each counts as one class of its own: "
            "multi-label data is better audited one label at a time."
        )
    absent = sorted(declared - set(names), key=natural_order)
    if absent:
        warnings.append(f"The label declares the classes {quote_names(absent)}, but no row has them.")
    return warnings


def _combines_others(name: str, names: Collection[str]) -> bool:
    pieces = [piece.strip() for piece in _LIST_SEPARATOR.split(name)]
    is_list_of_words = _LIST.fullmatch(name) and name[1] in "'\""
    return len(pieces) > 1 and bool(is_list_of_words or all(piece in names and not piece.isdigit() for piece in pieces))


def _check_size(classes: Classes, label: str, all_rows: int) -> None:
    """Refuse too many classes, a single class, or too few rows."""
    if len(classes.counts) > MAX_CLASSES:
        raise InputError(f"The label {label!r} has {len(classes.counts):,} classes; the limit is {MAX_CLASSES:,}.")
    if classes.rows < MIN_ROWS:
        usable = f"{classes.rows} of {all_rows:,} have a usable label" if classes.rows < all_rows else classes.rows
        error = Untestable if all_rows < MIN_ROWS else TooFewLabels
        raise error(f"Too few rows: {usable}. An audit needs at least {MIN_ROWS}.")
    if len(classes.counts) == 1:
        qualifier = f" with {MIN_CLASS_ROWS} rows or more" if classes.set_aside else ""
        raise TooFewLabels(
            f"The label {label!r} has a single class{qualifier}, {quote_names(classes.counts)}. "
            "An audit needs at least two."
        )


def _spelling_warnings(counts: dict[str, int]) -> list[str]:
    """Warn of classes that may be one class, spelled in several ways."""
    spellings = defaultdict(list)
    for name in counts:
        simplified = _FINAL_ZEROS.sub(r"\1", "".join(name.split()))
        spellings[simplified].append(name)
    lookalikes = [names for names in spellings.values() if len(names) > 1]
    return [
        f"The labels {quote_names(names)} differ only in inner spaces or final zeros. "
        "They are kept as separate classes."
        for names in lookalikes[:_MAX_SPELLING_WARNINGS]
    ]


def _meaning_warnings(counts: dict[str, int], numeric: bool) -> list[str]:
    """Warn of values that may not be meant as classes: marks for "no label", and quantities."""
    warnings = []
    suspects = [name for name in counts if name.strip().lower() in _MISSING_LOOKALIKES]
    # Beside classes that count from 0, a lone -1 often marks unlabelled rows. Beside -2, it is part of a scale.
    if numeric and "-1" in counts and "0" in counts and "-2" not in counts:
        suspects.append("-1")
    if suspects:
        setting = spelt(flag="--missing-label", python="missing_labels=")
        warnings.append(f"{quote_names(suspects)} counts as a class. If it means 'no label', say so with {setting}.")
    if numeric and len(counts) > _MANY_NUMERIC_CLASSES:
        warnings.append(
            f"The label's {len(counts):,} numbers are read as classes. If it is a quantity, give it the role numeric."
        )
    return warnings
