"""What is known of one column, in a form that merges across parts."""

from collections import Counter
from dataclasses import dataclass, field

from roca.errors import InputError
from roca.limits import MAX_CLASSES
from roca.spelling import role_setting
from roca.table.moments import Moments
from roca.table.values import Kind

# Above the class limit, so that a label's counts are exact whenever it can be audited.
TRACKED_VALUES = 5 * MAX_CLASSES
# So many different codes among whole numbers show that those are codes too.
MIN_CODES = 2
# Up to this many values, numbers in text pass for categories, such as "1", "2" and "more".
_FEW_VALUES = 20
# Whole numbers that all have this many digits, or more, name things.
_SERIAL_DIGITS = 7
_CODE_DIGITS = 3
# A pair is a place or an interval, which unit length would ruin.
_MIN_SPELT_LENGTH = 3
_NEAR_THE_START = 0.05
_DENSE = 0.5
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
    # Of the cells whose type says that they are durations.
    seconds: Moments = field(default_factory=Moments)
    # In order of first appearance, which does not depend on how the values are spelled.
    counts: Counter[str | None] = field(default_factory=Counter)
    # False once values have been left uncounted, for being too many or too long.
    counts_complete: bool = True
    # How many cells are neither numbers nor missing. A batch of text that was not parsed counts as one.
    non_numbers: int = 0
    first_non_number: NonNumber | None = None
    # The first few different ones that look like codes, such as "PC 17599".
    codes: set[str] = field(default_factory=set)
    # The lengths of its lists, other than empty ones, if it holds vectors or text that spells them.
    lengths: set[int] = field(default_factory=set)
    # How many cells of text spell a list of numbers, or a missing one.
    spelt_lists: int = 0
    # The currencies and percent signs of its numbers.
    units: set[str] = field(default_factory=set)
    ambiguous_amount: str | None = None
    has_fractions: bool = False
    # Whether its name, or a leading zero, says that whole numbers in text are no quantity.
    may_be_codes: bool = False
    # Whether both say so, which outweighs that a format without types makes numbers of all digits.
    is_padded_code: bool = False
    # Of a label: the classes that its type lists, whether or not a row has them.
    declared: set[str] = field(default_factory=set)
    # The room that its cells take in memory.
    size: int = 0
    # Whether text that parses as numbers has fractions or gaps, as measurements have and codes do not.
    looks_measured: bool = False

    def merge(self, other: "ColumnProfile") -> None:
        """Take in the profile of the rows that follow."""
        for kind, part in other.kinds.items():
            self.kinds.setdefault(kind, part)
        self.present += other.present
        self.numbers += other.numbers
        self.seconds += other.seconds
        self.counts.update(other.counts)
        self.counts_complete &= other.counts_complete
        self.non_numbers += other.non_numbers
        self.first_non_number = self.first_non_number or other.first_non_number
        self.lengths |= other.lengths
        self.looks_measured |= other.looks_measured
        if len(self.codes) < MIN_CODES:
            self.codes |= other.codes
        self.spelt_lists += other.spelt_lists
        self.units |= other.units
        self.ambiguous_amount = self.ambiguous_amount or other.ambiguous_amount
        self.has_fractions |= other.has_fractions
        self.may_be_codes |= other.may_be_codes
        self.is_padded_code |= other.is_padded_code
        self.declared |= other.declared
        self.size += other.size
        if len(self.counts) > TRACKED_VALUES:
            self.counts = Counter(dict(self.counts.most_common(TRACKED_VALUES)))
            self.counts_complete = False

    def is_numeric(self, rows: int) -> bool:
        """Whether the column is numeric unless the user says otherwise. `rows` counts the whole data set."""
        numeric_kinds = {"number"} if self.is_padded_code and not self.has_fractions else {"number", "untyped"}
        if self.looks_measured or self._is_quoted_quantity:
            numeric_kinds.add("text")
        is_sound = not self.non_numbers and not self.has_unclear_amounts
        return self.kinds.keys() <= numeric_kinds and is_sound and not self.is_flag(rows)

    def is_flag(self, rows: int) -> bool:
        """Whether each cell is 1 or missing."""
        return self.numbers.low == self.numbers.high == 1 and self.numbers.count < rows and not self.non_numbers

    @property
    def has_unclear_amounts(self) -> bool:
        return len(self.units) > 1 or self.ambiguous_amount is not None

    @property
    def _is_quoted_quantity(self) -> bool:
        """Whether whole numbers in quotes are too many for categories, and unlike codes."""
        if self.may_be_codes or not self.has_many_values or not self.numbers.count:
            return False
        return not self.is_numbered and self._common_digits < _SERIAL_DIGITS

    @property
    def is_numbered(self) -> bool:
        """Whether its values are like numbered categories: they fill a range from about 1, or recur at one width."""
        high = self.numbers.high
        fills_range = 0 <= self.numbers.low <= max(1, _NEAR_THE_START * high) and len(self.counts) >= _DENSE * high
        recurs = self.counts_complete and len(self.counts) < _DENSE * self.present
        return fills_range or (recurs and self._common_digits >= _CODE_DIGITS)

    @property
    def _common_digits(self) -> int:
        """How many digits each number has, or 0 if they differ."""
        lowest, highest = (len(f"{end:.0f}") for end in (self.numbers.low, self.numbers.high))
        return lowest if lowest == highest else 0

    @property
    def has_many_values(self) -> bool:
        return not self.counts_complete or len(self.counts) > _FEW_VALUES

    @property
    def spells_lists(self) -> bool:
        return bool(self.lengths) and self.spelt_lists == self.present

    @property
    def spells_vectors(self) -> bool:
        """Whether its text is vectors unless the user says otherwise. A few different lists are categories."""
        return self.spells_lists and self.has_many_values and max(self.lengths) >= _MIN_SPELT_LENGTH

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
