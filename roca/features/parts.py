"""Data arrives in parts, each read as a stream of Arrow tables."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from roca.errors import InputError, quote_names, suggest
from roca.limits import MAX_COLUMNS


class Part(Protocol):
    @property
    def name(self) -> str: ...

    def tables(self) -> Iterator[pa.Table]: ...


def batch_rows(columns: int) -> int:
    """How many rows to read at a time, for batches of some tens of megabytes."""
    return int(np.clip(4_000_000 // max(columns, 1), 1024, 65_536))


@dataclass(frozen=True)
class MemoryPart:
    table: pa.Table
    name: str = "the data"

    def tables(self) -> Iterator[pa.Table]:
        step = batch_rows(self.table.num_columns)
        return (self.table.slice(start, step) for start in range(0, max(self.table.num_rows, 1), step))


def check_column_names(names: Sequence[str], where: str) -> None:
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{where} has {len(names):,} columns; the limit is {MAX_COLUMNS:,}.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{where} has more than one column named {quote_names(repeated)}. Rename or remove the copies."
        )


def normalise_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def columns_like(wanted: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if normalise_name(name) == normalise_name(wanted)]


def find_column(wanted: str, names: Sequence[str]) -> str:
    """The column that a user means, forgiving case and surrounding spaces where only one column fits."""
    if wanted in names:
        return wanted
    fits = columns_like(wanted, names)
    if len(fits) > 1:
        raise InputError(f"Column {wanted!r} could mean {quote_names(fits)}. Give its exact name.")
    if not fits:
        raise InputError(f"There is no column {wanted!r}. {suggest(wanted, names)}")
    return fits[0]


def without_views(table: pa.Table) -> pa.Table:
    """Polars writes text in Arrow's view types, which few of Arrow's own functions take."""
    plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    for number, kind in enumerate(table.schema.types):
        if pa.types.is_dictionary(kind) and kind.value_type in plain:
            table = table.set_column(
                number,
                table.field(number).name,
                table[number].cast(pa.dictionary(kind.index_type, plain[kind.value_type])),
            )
        elif kind in plain:
            table = table.set_column(number, table.field(number).name, table[number].cast(plain[kind]))
    return table


def without_dictionaries(table: pa.Table) -> pa.Table:
    """A few rows of a dictionary column still carry every value of the rows that they were taken from."""
    for number, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):
            plain = field.type.value_type
            table = table.set_column(number, field.with_type(plain), table[number].cast(plain))
    return table


def to_table(data: Any) -> pa.Table:
    """A DataFrame, an Arrow table or a two-dimensional array as an Arrow table, without any index."""
    if isinstance(data, pa.Table):
        return without_views(data)
    if hasattr(data, "toarray"):
        raise InputError("Sparse matrices are not supported. Pass X.toarray().")
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.DataFrame | pd.Series):
        return without_views(pa.table(data))
    try:
        frame = pd.DataFrame(data)
    except ValueError as error:
        raise InputError(f"The features must be a table or a two-dimensional array: {error}") from None
    names = [str(name) for name in frame.columns]
    check_column_names(names, "The data")
    return pa.Table.from_arrays([to_column(values) for _, values in frame.items()], names=names)


def to_column(values: Any) -> pa.Array:
    if not isinstance(values, pd.Series):
        if np.ndim(values) == 2 and np.shape(values)[1] == 1:
            values = np.asarray(values)[:, 0]
        if np.ndim(values) != 1:
            raise InputError(f"Expected one value per row, but got shape {np.shape(values)}.")
        values = pd.Series(values)
    if isinstance(values.dtype, pd.CategoricalDtype):
        # pandas' way to say that integer codes, or intervals, are categories.
        names = pa.array([value_text(name) for name in values.cat.categories], pa.string())
        return pa.DictionaryArray.from_arrays(pa.array(values.cat.codes, mask=values.isna().to_numpy()), names)
    try:
        return pa.array(values.infer_objects(), from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(values.map(value_text, na_action="ignore"), pa.string(), from_pandas=True)


def value_text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
