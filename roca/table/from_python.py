"""Python's tables, arrays and lists as Arrow's."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from roca.errors import InputError
from roca.limits import MAX_DENSE_CELLS
from roca.table.parts import check_column_names
from roca.table.plain_types import MAX_NESTED_FIELDS, plain_table

_MAX_NESTING = 32


def to_table(data: pd.DataFrame | pa.Table | ArrayLike) -> pa.Table:
    """A DataFrame, an Arrow table or a two-dimensional array as an Arrow table of plain types, without any index."""
    if isinstance(data, pa.Table):
        return plain_table(data)
    if hasattr(data, "toarray"):
        _check_fits_dense(np.shape(data))
        data = data.toarray()
    # Polars and the like export themselves. pandas could too, but it would bring its index and refuse mixed columns.
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.DataFrame | pd.Series):
        return plain_table(pa.table(data))
    try:
        frame = pd.DataFrame(data)
    except ValueError as error:
        raise InputError(f"The features must be a table or a two-dimensional array: {error}") from None
    return plain_table(from_frame(frame))


def from_frame(frame: pd.DataFrame) -> pa.Table:
    check_column_names([str(name) for name in frame.columns], "The data")
    _check_fits_dense((len(frame), sum(isinstance(dtype, pd.SparseDtype) for dtype in frame.dtypes)))
    return pa.Table.from_arrays([to_column(values) for _, values in frame.items()], list(map(str, frame.columns)))


def _check_fits_dense(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_DENSE_CELLS:
        raise InputError(
            f"The sparse data has {math.prod(shape):,} cells once it is dense; the limit is {MAX_DENSE_CELLS:,}. "
            "Pass a sample of its rows, or reduce its columns, as with TruncatedSVD."
        )


def to_column(values: pd.Series | ArrayLike, depth: int = 0) -> pa.Array:
    """One value per row as an Arrow array. Values that fit no single Arrow type become text."""
    series = to_series(values)
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    if isinstance(series.dtype, pd.CategoricalDtype):
        # pandas' way to say that integer codes, or intervals, are categories.
        names = pa.array([value_text(name) for name in series.cat.categories], pa.string())
        codes = pa.array(series.cat.codes, mask=series.isna().to_numpy())
        return pa.DictionaryArray.from_arrays(codes, names)
    try:
        # pandas would make floats of whole numbers that have a gap, and round the large ones.
        is_whole = series.dtype == object and pd.api.types.infer_dtype(series) == "integer"
        return pa.array(series if is_whole else series.infer_objects(), from_pandas=True)
    except (pa.ArrowException, OverflowError):
        fields = dict(_fields(series, depth))
    if fields:
        return pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return pa.array(series.map(value_text, na_action="ignore"), pa.string(), from_pandas=True)


def _fields(series: pd.Series, depth: int) -> Iterator[tuple[str, pa.Array]]:
    """The fields of a column of dicts, so that one field of mixed types does not make text of them all."""
    records = series.dropna()
    if depth >= _MAX_NESTING or not all(isinstance(record, dict) for record in records):
        return
    names = list(dict.fromkeys(name for record in records for name in record))
    if len(names) > MAX_NESTED_FIELDS:
        return
    for name in names:
        values = [record.get(name) if isinstance(record, dict) else None for record in series]
        yield str(name), to_column(pd.Series(values, dtype=object), depth + 1)


def to_series(values: pd.Series | ArrayLike) -> pd.Series:
    """Values of the shape (rows,) or (rows, 1) as a Series."""
    if isinstance(values, pd.Series):
        return values
    try:
        shape = np.shape(values)
    except ValueError:
        raise InputError("Expected one label per row, but got lists of labels. Audit each label on its own.") from None
    if len(shape) == 2 and shape[1] == 1:
        return pd.Series(np.asarray(values.toarray() if hasattr(values, "toarray") else values)[:, 0])
    if len(shape) != 1:
        raise InputError(
            f"Expected one label per row, but got shape {shape}. "
            "Of one-hot labels, pass argmax(axis=1). Of several labels, audit each on its own."
        )
    return pd.Series(values)


def value_text(value: object) -> str:
    """A Python value as the name of a class or category: True is "true", and 1.0 is "1"."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def check_same_index(features: object, labels: object, names: tuple[str, str] = ("X", "y")) -> None:
    """Raise where pandas would pair the rows otherwise than their positions do. Only the user knows which is meant."""
    if not isinstance(features, pd.DataFrame | pd.Series) or not isinstance(labels, pd.DataFrame | pd.Series):
        return
    if len(features) == len(labels) and not features.index.equals(labels.index):
        first, second = names
        raise InputError(
            f"{first} and {second} have different indexes. To pair their rows by index, pass "
            f"{second}.loc[{first}.index]. To pair them by position, pass {second}.to_numpy()."
        )
