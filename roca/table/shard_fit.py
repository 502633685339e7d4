"""Tell whether the parts of a source are shards of one table."""

import re
from dataclasses import dataclass, field

from roca.errors import InputError, quote_names
from roca.settings import Case
from roca.table.canonical import spelling_key
from roca.table.profile import Outline

_NUMBERING = re.compile(r"[0-9a-f]{8,}|[0-9a-f]*\d[0-9a-f]*")


def series_of(name: str) -> str:
    """The name without its numbers, which is the same for "part-1" and "part-2"."""
    return _NUMBERING.sub("0", name.lower())


@dataclass
class ShardFit:
    """Is shown each shard's outline in turn."""

    label: str | None
    case: Case | None
    # Pairs of shards that hold the very same rows.
    copies: list[tuple[str, str]] = field(default_factory=list)
    # The columns that only some shards have.
    partial_columns: set[str] = field(default_factory=set)
    # The first part that has rows, with its columns.
    _first: str | None = None
    _columns: frozenset[str] = frozenset()
    _part_by_digest: dict[str, str] = field(default_factory=dict)
    _unlike: list[str] = field(default_factory=list)
    _without_label: dict[str, None] = field(default_factory=dict)

    def add(self, outline: Outline) -> None:
        if not outline.rows:
            return
        part = outline.name
        columns = outline.columns
        if self.label and self.label not in columns:
            self._without_label[part] = None
        original = self._part_by_digest.setdefault(outline.digest, part)
        if original != part and outline.may_be_a_copy:
            self.copies.append((original, part))
        if self._first is None:
            self._first = part
            self._columns = columns
        elif columns != self._columns:
            self.partial_columns |= columns ^ self._columns
            self._check_columns(self._first, part, columns)

    def _check_columns(self, first: str, part: str, columns: frozenset[str]) -> None:
        advice = "If they are different tables, choose the files with a glob, such as 'train*.csv'."
        # Shards may spell a column's name in different ways.
        names = {spelling_key(name, self.case): name for name in self._columns}
        columns = frozenset(names.get(spelling_key(name, self.case), name) for name in columns)
        if columns.isdisjoint(self._columns):
            raise InputError(f"{part} shares no column with {first}. Does one lack its header row? {advice}")
        own = columns - {self.label}
        others = self._columns - {self.label}
        shared = len(own & others)
        most = max(len(own), len(others))
        if 2 * shared > most or not most:
            return
        if 2 * shared < most and series_of(part) != series_of(first):
            differing = quote_names(sorted(own ^ others), most=4)
            raise InputError(f"{first} and {part} differ in most of their columns: {differing}. {advice}")
        self._unlike.append(part)

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if self._unlike:
            warnings.append(
                f"The columns of {quote_names(self._unlike, most=3)} differ much from those of {self._first!r}. "
                "They were read as one table. If they are not, choose the files with a glob."
            )
        if self._without_label:
            warnings.append(
                f"There is no column {self.label!r} in {quote_names(self._without_label, most=3)}, "
                "so those rows have no label."
            )
        return warnings
