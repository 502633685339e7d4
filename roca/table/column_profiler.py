"""Profile one column of one batch of rows, and add its content to the data's fingerprint."""

import hashlib
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.errors import InputError
from roca.limits import MAX_CELL_BYTES, MAX_VECTOR_LENGTH
from roca.settings import ColumnSettings
from roca.table.column_names import names_a_code
from roca.table.column_profile import MIN_CODES, ColumnProfile, NonNumber
from roca.table.durations import with_durations_in
from roca.table.moments import Moments
from roca.table.values import (
    CONTENT_DIGEST,
    ambiguous_amount,
    as_categories,
    as_text,
    kind_of,
    parse_numbers,
    plain_array,
    units_of,
)
from roca.table.vectors import may_spell_lists, parse_lists

# A text column that holds only numbers may still prove to be categories in a later shard, if it has this few values.
TRACKED_NUMBERS = 64
# The first rows of a batch stand for it in two cheap tests: whether text is numbers, and whether they are many.
_ROWS_TRIED_AS_NUMBERS = 32
_ROWS_SEARCHED_FOR_MANY_NUMBERS = 1024
# Longer values are prose, never categories; keeping them would carry whole rows back to the caller.
_LONGEST_CATEGORY = 500
_CODE = r"^\s*\pL.*\d"
_PADDED_NUMBER = r"^\s*0\d+\s*$"
_LEADING_ZERO = r"^\s*(0\d|\+)"


class ColumnProfiler:
    """Reads a column in each way that its kind and role call for: as numbers, categories, vectors, images or times.

    Each way also feeds what it read to `digest`. Fingerprints are stored and compared between runs,
    so those bytes and their order must not change.
    """

    def __init__(
        self,
        table: pa.Table,
        name: str,
        *,
        part: str,
        is_label: bool,
        settings: ColumnSettings,
        digest: "hashlib._Hash",
    ) -> None:
        self._table = table
        self._name = name
        self._part = part
        self._is_label = is_label
        self._digest = digest
        self._column = table.column(name)
        self._kind = kind_of(table.field(name))
        self._role = settings.roles.get(name)
        self._known_categorical = is_label or self._role == "categorical"
        self._missing_values = settings.missing_values
        self._profile = ColumnProfile(kinds={self._kind: part}, present=len(self._column) - self._column.null_count)

    def profile(self) -> ColumnProfile:
        """Read the column. Call it once."""
        self._profile.size = self._column.nbytes
        numbers = None
        if self._may_be_numbers():
            numbers = self._read_numbers()
        elif self._kind == "text":
            # One stray is enough to settle that this is text.
            self._profile.non_numbers = 1

        if self._may_be_categories():
            if numbers is not None and self._too_many_numbers_to_count(numbers):
                self._profile.counts_complete = False
            else:
                self._count_categories()
                self._read_spelt_lists()
        elif self._kind == "vector":
            self._read_vectors()
        elif self._kind == "image":
            self._digest_images()
        elif self._kind == "time":
            self._digest.update(parse_numbers(self._table, self._name).numbers.tobytes())
        elif numbers is not None and self._holds_flags(numbers):
            # Other shards, or the gaps, may prove it to be categories.
            self._profile.counts = Counter(as_text(self._table, self._name).to_pylist())

        if self._is_label and pa.types.is_dictionary(self._column.type) and self._kind == "text":
            self._profile.declared = {name for chunk in self._column.chunks for name in chunk.dictionary.to_pylist()}

        if not self._profile.present:
            # The type of a column without values must not clash with its type in other parts.
            self._profile.kinds = {}
        return self._profile

    def _holds_flags(self, numbers: np.ndarray) -> bool:
        ends = {self._profile.numbers.low, self._profile.numbers.high}
        return ends <= {0, 1} and not ((numbers > 0) & (numbers < 1)).any()

    def _may_be_numbers(self) -> bool:
        if self._kind in ("number", "untyped"):
            return True
        if self._role == "numeric":
            return self._kind in ("text", "boolean", "time")
        if self._kind != "text" or pa.types.is_dictionary(self._column.type):
            return False
        # The first rows give most text away, so that it is never parsed in full.
        first_rows = parse_numbers(self._table[:_ROWS_TRIED_AS_NUMBERS], self._name, self._missing_values)
        return len(first_rows.non_numbers) == 0

    def _may_be_categories(self) -> bool:
        if self._kind in ("number", "time"):
            return self._known_categorical
        return self._kind in ("text", "untyped", "boolean")

    def _read_numbers(self) -> np.ndarray:
        """Record the moments, and the cells that are no number. Gives the numbers: (rows,)."""
        # A code such as -999 means "missing" only in a numeric column.
        missing_values = () if self._known_categorical else self._missing_values
        numbers, non_numbers = parse_numbers(self._table, self._name, missing_values)
        self._digest.update(np.ascontiguousarray(numbers).data)
        profile = self._profile
        profile.numbers = Moments.of(numbers)
        profile.non_numbers = len(non_numbers)
        if len(non_numbers):
            profile.first_non_number = NonNumber(text=non_numbers[0].as_py(), part=self._part)
            codes = non_numbers.filter(pc.match_substring_regex(non_numbers, _CODE))
            profile.codes = set(codes.unique()[:MIN_CODES].to_pylist())
        if self._kind in ("text", "untyped") and profile.numbers.count:
            profile.has_fractions = bool((numbers % 1 > 0).any())
            if not len(non_numbers):
                profile.units = units_of(plain_array(self._table, self._name))
            if profile.units - {"%"}:
                profile.ambiguous_amount = ambiguous_amount(self._table, self._name)
        if self._kind == "untyped" and names_a_code(self._name):
            padded = pc.match_substring_regex(plain_array(self._table, self._name), _PADDED_NUMBER)
            profile.is_padded_code = profile.may_be_codes = padded.true_count > 0
        if pa.types.is_duration(self._column.type):
            in_seconds = with_durations_in(self._table.select([self._name]), self._name, "s")
            profile.seconds = Moments.of(parse_numbers(in_seconds, self._name).numbers)
        if self._kind == "text":
            text = plain_array(self._table, self._name)
            profile.looks_measured = profile.has_fractions or profile.numbers.count < profile.present
            profile.looks_measured |= bool(profile.units)
            has_leading_zero = bool(pc.any(pc.match_substring_regex(text, _LEADING_ZERO)).as_py())
            profile.may_be_codes = has_leading_zero or names_a_code(self._name)
        if self._kind == "number":
            # NaN, infinity and the codes for "missing" are gaps too, though Arrow does not count them as null.
            profile.present = profile.numbers.count
        return numbers

    def _too_many_numbers_to_count(self, numbers: np.ndarray) -> bool:
        """Whether this is text that spells so many different numbers that it will not prove to be categories."""
        profile = self._profile
        if self._known_categorical or profile.non_numbers or profile.has_unclear_amounts or profile.is_padded_code:
            return False
        if self._kind != "untyped" and not self._profile.looks_measured:
            return False
        return len(np.unique(numbers[:_ROWS_SEARCHED_FOR_MANY_NUMBERS])) > TRACKED_NUMBERS

    def _count_categories(self) -> None:
        text = as_text(self._table, self._name) if self._is_label else as_categories(self._table, self._name)
        longest = pc.max(pc.binary_length(text)).as_py() or 0
        if longest > MAX_CELL_BYTES and self._role != "ignored":
            raise InputError(
                f"Column {self._name!r} of {self._part} has a cell of {longest:,} bytes; "
                f"the limit is {MAX_CELL_BYTES:,}."
            )
        encoded = text.dictionary_encode(null_encoding="encode")
        values = encoded.dictionary.to_pylist()
        codes = encoded.indices.to_numpy()
        self._digest.update(codes.tobytes() + repr(values).encode())
        counts = {
            value: count
            for value, count in zip(values, np.bincount(codes).tolist(), strict=True)
            if value is None or len(value) <= _LONGEST_CATEGORY
        }
        self._profile.present = len(text) - text.null_count
        self._profile.counts = Counter(counts)
        self._profile.counts_complete = len(counts) == len(values)

    def _read_spelt_lists(self) -> None:
        is_text = self._kind in ("text", "untyped") and not pa.types.is_dictionary(self._column.type)
        if self._is_label or self._role not in (None, "vector") or not is_text or not may_spell_lists(self._column):
            return
        lists, count = parse_lists(plain_array(self._table, self._name))
        lengths = _lengths_of(lists)
        if max(lengths, default=0) <= MAX_VECTOR_LENGTH:
            self._profile.lengths = lengths
            self._profile.spelt_lists = count

    def _read_vectors(self) -> None:
        lengths = _lengths_of(self._column)
        longest = max(lengths, default=0)
        if longest > MAX_VECTOR_LENGTH and self._role != "ignored":
            raise InputError(
                f"Column {self._name!r} of {self._part} holds lists of {longest:,} values; "
                f"the limit is {MAX_VECTOR_LENGTH:,}."
            )
        self._profile.lengths = lengths
        # Embeddings are known by what was embedded, as their last digits differ from one device to the next.
        metadata = self._table.field(self._name).metadata or {}
        if metadata.get(CONTENT_DIGEST):
            self._digest.update(metadata[CONTENT_DIGEST])
        else:
            values = pc.list_flatten(self._column).cast(pa.float64(), safe=False)
            self._digest.update(values.to_numpy().tobytes())

    def _digest_images(self) -> None:
        for cell in self._column.to_pylist():
            # A cell is the bytes themselves, or a struct that holds them.
            content = cell["bytes"] if isinstance(cell, dict) else cell
            if content:
                self._digest.update(content)


def _lengths_of(lists: pa.Array | pa.ChunkedArray) -> set[int]:
    """An empty list is a missing one."""
    return set(pc.unique(pc.list_value_length(lists)).drop_null().to_pylist()) - {0}
