"""Profile one column of one batch of rows, and add its content to the data's fingerprint."""

import hashlib
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.errors import InputError
from roca.features.column_profile import ColumnProfile, NonNumber
from roca.features.moments import Moments
from roca.features.values import CONTENT_DIGEST, as_categories, as_text, kind_of, parse_numbers
from roca.limits import MAX_CELL_BYTES, MAX_VECTOR_LENGTH
from roca.settings import ColumnSettings

# A text column that holds only numbers may still prove to be categories in a later shard, if it has this few values.
TRACKED_NUMBERS = 64
# The first rows of a batch stand for it in two cheap tests: whether text is numbers, and whether they are many.
_ROWS_TRIED_AS_NUMBERS = 32
_ROWS_SEARCHED_FOR_MANY_NUMBERS = 1024
# Longer values are prose, never categories; keeping them would carry whole rows back to the caller.
_LONGEST_CATEGORY = 500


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
        elif self._kind == "vector":
            self._read_vectors()
        elif self._kind == "image":
            self._digest_images()
        elif self._kind == "time":
            self._digest.update(parse_numbers(self._table, self._name).numbers.tobytes())

        if not self._profile.present:
            # The type of a column without values must not clash with its type in other parts.
            self._profile.kinds = {}
        return self._profile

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
        if self._kind == "text":
            whole_numbers = int((numbers % 1 == 0).sum())
            profile.looks_measured = whole_numbers < profile.present
        if self._kind == "number":
            # NaN, infinity and the codes for "missing" are gaps too, though Arrow does not count them as null.
            profile.present = profile.numbers.count
        return numbers

    def _too_many_numbers_to_count(self, numbers: np.ndarray) -> bool:
        """Whether this is text that spells so many different numbers that it will not prove to be categories."""
        if self._known_categorical or self._profile.non_numbers:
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

    def _read_vectors(self) -> None:
        lengths = set(pc.unique(pc.list_value_length(self._column)).drop_null().to_pylist())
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
