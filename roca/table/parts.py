"""Data arrives in parts, each read as a stream of Arrow tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa

from roca.errors import InputError, quote_names, suggest
from roca.limits import MAX_COLUMNS
from roca.table.canonical import spelling_key

# Some tens of megabytes, at eight bytes a cell.
_BATCH_CELLS = 4_000_000
_MIN_BATCH_ROWS = 1024
_MAX_BATCH_ROWS = 65_536
# A reader leaves a warning for the user under this key of a table's metadata.
_NOTE = b"roca.note"


class Part(Protocol):
    """Rows that one worker can read on its own, as often as needed."""

    @property
    def name(self) -> str:
        """What messages call the part."""

    def tables(self) -> Iterator[pa.Table]:
        """Yield the rows in batches, in the same order every time."""


def batch_rows(columns: int) -> int:
    """How many rows to read at a time, for batches of some tens of megabytes."""
    return int(np.clip(_BATCH_CELLS // max(columns, 1), _MIN_BATCH_ROWS, _MAX_BATCH_ROWS))


@dataclass(frozen=True)
class MemoryPart:
    """A table in memory, as a part."""

    table: pa.Table
    name: str = "the data"

    def tables(self) -> Iterator[pa.Table]:
        step = batch_rows(self.table.num_columns)
        # A table without rows still gives one batch, which shows its columns.
        for start in range(0, max(self.table.num_rows, 1), step):
            yield self.table.slice(start, step)


def check_column_names(names: Sequence[str], where: str) -> None:
    """Refuse too many columns, or a name that is used twice. `where` is what the message calls the table."""
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{where} has {len(names):,} columns; the limit is {MAX_COLUMNS:,}.")
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(
            f"{where} has more than one column named {quote_names(repeated)}. Rename or remove the copies."
        )


def columns_like(wanted: str, names: Sequence[str]) -> list[str]:
    """The names that equal the wanted one but for case, spaces and Unicode forms."""
    return [name for name in names if spelling_key(name) == spelling_key(wanted)]


def name_in(table: pa.Table, wanted: str) -> str:
    """A shard may spell the column's name in another way. If it lacks the column, the name stays."""
    return wanted if wanted in table.column_names else next(iter(columns_like(wanted, table.column_names)), wanted)


def find_column(wanted: str, names: Sequence[str]) -> str:
    """The column that a user means, forgiving case and surrounding spaces where only one column fits."""
    if wanted in names:
        return wanted
    matches = columns_like(wanted, names)
    if len(matches) > 1:
        raise InputError(f"Column {wanted!r} could mean {quote_names(matches)}. Give its exact name.")
    if not matches:
        raise InputError(f"There is no column {wanted!r}. {suggest(wanted, names)}")
    return matches[0]


def without_dictionaries(table: pa.Table) -> pa.Table:
    """Decode dictionary columns. A few rows of one still carry every value of the rows that they were taken from."""
    for number, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):
            plain = field.type.value_type
            table = table.set_column(number, field.with_type(plain), table[number].cast(plain))
    return table


def with_note(table: pa.Table, sentence: str) -> pa.Table:
    """Attach a warning about how the rows were read, after any that the table has."""
    sentence = f"{note_of(table) or ''} {sentence}".strip()
    return table.replace_schema_metadata({**(table.schema.metadata or {}), _NOTE: sentence.encode()})


def note_of(table: pa.Table) -> str | None:
    note = (table.schema.metadata or {}).get(_NOTE)
    return note.decode(errors="replace") if note else None
