"""Long values that many rows share. A file stores each once, so its size says nothing about the memory they take."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from roca.limits import MAX_CELL_BYTES

# As many as an encoder is ever given.
_KEPT_CHARACTERS = 10_240
_DIGEST_CHARACTERS = 16
# A column chunk is read whole to be measured. One that is larger stores most of its values row by row anyway.
_MAX_MEASURED_BYTES = 64 << 20
_READ_BUFFER_BYTES = 64 << 10


def swelling_columns(
    file: IO[bytes], metadata: pq.FileMetaData, row_groups: Sequence[int], rows: int, max_bytes: int
) -> dict[str, int]:
    """Find the Parquet columns of which so many rows pass `max_bytes`. Gives the longest value's size, by path."""
    swelling: dict[str, int] = {}
    for group in row_groups:
        described = metadata.row_group(group)
        rows_here = min(rows, described.num_rows)
        for chunk in (described.column(number) for number in range(described.num_columns)):
            is_coded = chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
            if not is_coded or not max_bytes / max(rows_here, 1) < chunk.total_uncompressed_size <= _MAX_MEASURED_BYTES:
                continue
            path = chunk.path_in_schema
            coded = pq.ParquetFile(
                file, metadata=metadata, read_dictionary=[path], pre_buffer=False, buffer_size=_READ_BUFFER_BYTES
            )
            # The first row comes with the whole dictionary.
            first = next(coded.iter_batches(1, [group], [path], use_threads=False))
            longest = longest_value(pa.Table.from_batches([first]))
            if longest * rows_here <= max_bytes:
                continue
            whole = coded.read_row_group(group, [path], use_threads=False)
            if decoded_bytes(whole) * rows_here > max_bytes * described.num_rows:
                swelling[path] = max(longest, swelling.get(path, 0))
    return swelling


def longest_value(table: pa.Table) -> int:
    return max((pc.max(pc.binary_length(each.dictionary)).as_py() or 0 for each in _coded_arrays(table)), default=0)


def decoded_bytes(table: pa.Table) -> int:
    """What its dictionary columns take once each row holds its own value."""
    sizes = (pc.binary_length(each.dictionary).take(each.indices) for each in _coded_arrays(table))
    return sum(pc.sum(size).as_py() or 0 for size in sizes)


def _coded_arrays(table: pa.Table) -> Iterator[pa.DictionaryArray]:
    arrays = [chunk for column in table.columns for chunk in column.chunks]
    while arrays:
        array = arrays.pop()
        if pa.types.is_struct(array.type):
            arrays += array.flatten()
        elif isinstance(array, pa.ListArray | pa.LargeListArray):
            arrays.append(array.flatten())
        elif pa.types.is_dictionary(array.type) and (is_text(array.type) or pa.types.is_binary(array.type.value_type)):
            yield array


def is_text(kind: pa.DataType) -> bool:
    plain = kind.value_type if pa.types.is_dictionary(kind) else kind
    return bool(pa.types.is_string(plain) or pa.types.is_large_string(plain))


def with_short_texts(table: pa.Table) -> pa.Table:
    """Cut the long texts of each dictionary column, and add a digest, so that those that differed still do."""
    for number, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type) and is_text(field.type):
            chunks = [_shortened(chunk) for chunk in table[number].chunks]
            table = table.set_column(number, field, pa.chunked_array(chunks, field.type))
    return table


def _shortened(array: pa.DictionaryArray) -> pa.DictionaryArray:
    texts = [text and _short_text(text) for text in array.dictionary.to_pylist()]
    return pa.DictionaryArray.from_arrays(
        array.indices, pa.array(texts, array.type.value_type), ordered=array.type.ordered
    )


def _short_text(text: str) -> str:
    content = text.encode()
    # One past the limit stays as it is, to be refused.
    if len(text) <= _KEPT_CHARACTERS + _DIGEST_CHARACTERS or len(content) > MAX_CELL_BYTES:
        return text
    return text[:_KEPT_CHARACTERS] + hashlib.sha256(content).hexdigest()[:_DIGEST_CHARACTERS]
