"""Data arrives in parts, each read as a stream of Arrow tables."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from roca.errors import InputError, quote_names, suggest
from roca.limits import MAX_COLUMNS

# Some tens of megabytes, at eight bytes a cell.
_BATCH_CELLS = 4_000_000
_MIN_BATCH_ROWS = 1024
_MAX_BATCH_ROWS = 65_536
_PLAIN_TYPE_OF_VIEW = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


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


def normalise_name(name: str) -> str:
    """The name without differences of case, surrounding spaces or Unicode form."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def columns_like(wanted: str, names: Sequence[str]) -> list[str]:
    """The names that equal the wanted one once both are normalised."""
    return [name for name in names if normalise_name(name) == normalise_name(wanted)]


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


def without_views(table: pa.Table) -> pa.Table:
    """Cast Arrow's view types to plain ones. Polars writes text in them, but few of Arrow's own functions take them."""
    for number, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type) and field.type.value_type in _PLAIN_TYPE_OF_VIEW:
            plain = pa.dictionary(field.type.index_type, _PLAIN_TYPE_OF_VIEW[field.type.value_type])
        elif field.type in _PLAIN_TYPE_OF_VIEW:
            plain = _PLAIN_TYPE_OF_VIEW[field.type]
        else:
            continue
        table = table.set_column(number, field.name, table[number].cast(plain))
    return table


def without_dictionaries(table: pa.Table) -> pa.Table:
    """Decode dictionary columns. A few rows of one still carry every value of the rows that they were taken from."""
    for number, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):
            plain = field.type.value_type
            table = table.set_column(number, field.with_type(plain), table[number].cast(plain))
    return table


def to_table(data: pd.DataFrame | pa.Table | ArrayLike) -> pa.Table:
    """A DataFrame, an Arrow table or a two-dimensional array as an Arrow table, without any index."""
    if isinstance(data, pa.Table):
        return without_views(data)
    if hasattr(data, "toarray"):
        raise InputError("Sparse matrices are not supported. Pass X.toarray().")
    # Polars and the like export themselves. pandas could too, but it would bring its index and refuse mixed columns.
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.DataFrame | pd.Series):
        return without_views(pa.table(data))
    try:
        frame = pd.DataFrame(data)
    except ValueError as error:
        raise InputError(f"The features must be a table or a two-dimensional array: {error}") from None
    names = [str(name) for name in frame.columns]
    check_column_names(names, "The data")
    return pa.Table.from_arrays([to_column(values) for _, values in frame.items()], names=names)


def to_column(values: pd.Series | ArrayLike) -> pa.Array:
    """One value per row as an Arrow array. Values that fit no single Arrow type become text."""
    series = to_series(values)
    if isinstance(series.dtype, pd.CategoricalDtype):
        # pandas' way to say that integer codes, or intervals, are categories.
        names = pa.array([value_text(name) for name in series.cat.categories], pa.string())
        codes = pa.array(series.cat.codes, mask=series.isna().to_numpy())
        return pa.DictionaryArray.from_arrays(codes, names)
    try:
        return pa.array(series.infer_objects(), from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(series.map(value_text, na_action="ignore"), pa.string(), from_pandas=True)


def to_series(values: pd.Series | ArrayLike) -> pd.Series:
    """Values of the shape (rows,) or (rows, 1) as a Series."""
    if isinstance(values, pd.Series):
        return values
    if np.ndim(values) == 2 and np.shape(values)[1] == 1:
        values = np.asarray(values)[:, 0]
    if np.ndim(values) != 1:
        raise InputError(f"Expected one value per row, but got shape {np.shape(values)}.")
    return pd.Series(values)


def value_text(value: object) -> str:
    """A Python value as the name of a class or category: True is "true", and 1.0 is "1"."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
