"""What is known of one column, in a form that merges across parts."""

from collections import Counter
from dataclasses import dataclass, field

from roca.errors import InputError
from roca.features.moments import Moments
from roca.features.values import Kind
from roca.limits import MAX_CLASSES
from roca.spelling import role_setting

# Above the class limit, so that a label's counts are exact whenever it can be audited.
TRACKED_VALUES = 5 * MAX_CLASSES
# What messages call each kind. Any other is "text".
_KIND_NAMES = {"number": "numbers", "boolean": "booleans", "time": "timestamps", "vector": "lists", "image": "bytes"}


class UnreadableColumn(InputError):
    """A column whose cells fit no one role. `holds` says what is in it, as the reason to leave it out."""

    def __init__(self, message: str, holds: str = "values of several types") -> None:
        super().__init__(message)
        self.holds = holds


@dataclass(frozen=True)
class NonNumber:
    """A cell that could not be read as a number, and the part that holds it."""

    text: str
    part: str


@dataclass
class ColumnProfile:
    """A summary of a column both as numbers and as categories: which it is depends on every part."""

    # Each kind that the column was saved as, with the first part where it was.
    kinds: dict[Kind, str] = field(default_factory=dict)
    # How many cells are not missing.
    present: int = 0
    numbers: Moments = field(default_factory=Moments)
    # In order of first appearance, which does not depend on how the values are spelled.
    counts: Counter[str | None] = field(default_factory=Counter)
    # False once values have been left uncounted, for being too many or too long.
    counts_complete: bool = True
    # How many cells are neither numbers nor missing. A batch of text that was not parsed counts as one.
    non_numbers: int = 0
    first_non_number: NonNumber | None = None
    # The lengths of its lists, if it holds vectors.
    lengths: set[int] = field(default_factory=set)
    # Whether text that parses as numbers has fractions or gaps, as measurements have and codes do not.
    looks_measured: bool = False

    def merge(self, other: "ColumnProfile") -> None:
        """Take in the profile of the rows that follow."""
        for kind, part in other.kinds.items():
            self.kinds.setdefault(kind, part)
        self.present += other.present
        self.numbers += other.numbers
        self.counts.update(other.counts)
        self.counts_complete &= other.counts_complete
        self.non_numbers += other.non_numbers
        self.first_non_number = self.first_non_number or other.first_non_number
        self.lengths |= other.lengths
        self.looks_measured |= other.looks_measured
        if len(self.counts) > TRACKED_VALUES:
            self.counts = Counter(dict(self.counts.most_common(TRACKED_VALUES)))
            self.counts_complete = False

    @property
    def all_numbers(self) -> bool:
        """Whether the column is numeric unless the user says otherwise."""
        numeric_kinds = {"number", "untyped"}
        if self.looks_measured:
            numeric_kinds.add("text")
        return self.kinds.keys() <= numeric_kinds and not self.non_numbers

    def kind(self, name: str) -> Kind:
        """The one kind that all parts agree on. Untyped text goes along with any kind of single values."""
        kinds = list(self.kinds)
        holds_single_values = "vector" not in kinds and "image" not in kinds
        if len(kinds) > 1 and "untyped" in kinds and holds_single_values:
            kinds.remove("untyped")
        if len(kinds) > 1:
            first, second = (f"{_KIND_NAMES.get(kind, 'text')} in {self.kinds[kind]}" for kind in kinds[:2])
            raise UnreadableColumn(
                f"Column {name!r} holds {first} but {second}. "
                f"Say which it is with {role_setting(name, 'numeric')}, or with the role categorical or ignored."
            )
        return kinds[0] if kinds else "empty"
