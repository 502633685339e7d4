"""Parquet and Arrow IPC, with the class names that Hugging Face keeps in their metadata."""

import io
import json
from collections.abc import Collection, Iterator, Sequence
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from data_catalog.sources.readers.repeated_values import decoded_bytes, is_text, swelling_columns, with_short_texts
from data_catalog.storage.opening import expect
from data_catalog.storage.ranges import Range
from roca.errors import InputError
from roca.table.parts import batch_rows, check_column_names

# A fair piece of work for one task.
_PART_BYTES = 256 << 20
# What one batch may hold, so that memory stays bounded however wide the rows are.
_BATCH_BYTES = 32 << 20
_BATCH_VALUES = 24 << 20
# Below these, the fixed cost of each batch would outweigh its rows.
_MIN_PARQUET_BATCH_ROWS = 16
_MIN_IPC_SLICE_ROWS = 256
_READ_BUFFER_BYTES = 64 << 10
_READ_WHOLE_BYTES = 1 << 20
# An IPC file starts with this. An IPC stream does not.
_IPC_FILE_MAGIC = b"ARROW1"


def split_parquet(file: IO[bytes]) -> list[tuple[int, ...]]:
    """Divide the file's row groups into consecutive runs that each make a fair piece of work."""
    expect(file, [])
    metadata = pq.read_metadata(file)
    runs: list[list[int]] = [[]]
    run_bytes = 0
    for group in range(metadata.num_row_groups):
        if run_bytes >= _PART_BYTES:
            runs.append([])
            run_bytes = 0
        runs[-1].append(group)
        run_bytes += metadata.row_group(group).total_byte_size
    return [tuple(run) for run in runs]


def read_parquet(file: IO[bytes], row_groups: Sequence[int] | None, without: Collection[str]) -> Iterator[pa.Table]:
    """Read the given row groups, or all for None, leaving out the columns in `without`."""
    expect(file, [])
    parquet = _open_parquet(file)
    metadata = parquet.metadata
    schema = parquet.schema_arrow
    check_column_names(schema.names, "it")
    columns = [name for name in schema.names if name not in without]
    if metadata.num_rows == 0:
        yield _with_class_names(schema.empty_table().select(columns))
        return
    if not columns:
        # A table without columns would lose its length, so one column of nulls stands in.
        yield pa.table({schema.names[0]: pa.nulls(_count_rows(metadata, row_groups))})
        return

    groups = row_groups or range(metadata.num_row_groups)
    rows = _parquet_batch_rows(metadata, row_groups, len(columns))
    expect(file, _ranges_by_batch(metadata, groups, rows, without))
    swelling = swelling_columns(file, metadata, groups, rows, _PART_BYTES)
    long_texts = [name for name in columns if name in swelling and is_text(schema.field(name).type)]
    if swelling:
        rows = max(_MIN_PARQUET_BATCH_ROWS, min(rows, _BATCH_BYTES // sum(swelling.values())))
        parquet = pq.ParquetFile(
            file, metadata=metadata, read_dictionary=long_texts, pre_buffer=False, buffer_size=_READ_BUFFER_BYTES
        )

    for batch in parquet.iter_batches(
        min(rows, metadata.num_rows), row_groups, columns if without else None, use_threads=False
    ):
        _validate(batch)
        table = pa.Table.from_batches([batch])
        if long_texts:
            table = with_short_texts(table).cast(pa.schema([schema.field(name) for name in table.column_names]))
        yield _with_class_names(table.replace_schema_metadata(schema.metadata))


def _open_parquet(file: IO[bytes]) -> pq.ParquetFile:
    if file.seek(0, io.SEEK_END) <= _READ_WHOLE_BYTES:
        # Otherwise Arrow would call back into Python for each column.
        file.seek(0)
        return pq.ParquetFile(pa.BufferReader(file.read()), pre_buffer=False)
    # Without pre-buffering, a large row group is streamed page by page.
    return pq.ParquetFile(file, pre_buffer=False, buffer_size=_READ_BUFFER_BYTES)


def _ranges_by_batch(
    metadata: pq.FileMetaData, row_groups: Sequence[int], rows: int, without: Collection[str]
) -> Iterator[list[Range]]:
    """Arrow fills a batch column by column, so the row groups that make up a batch are read side by side."""
    ranges: list[Range] = []
    rows_covered = 0
    for group in map(metadata.row_group, row_groups):
        ranges += _ranges_of(group, without)
        rows_covered += group.num_rows
        if rows_covered >= rows:
            yield ranges
            ranges = []
            rows_covered = 0
    yield ranges


def _ranges_of(group: pq.RowGroupMetaData, without: Collection[str]) -> list[Range]:
    """Where the wanted columns of a row group lie in the file."""
    unneeded = set(without)
    ranges = []
    for chunk in (group.column(number) for number in range(group.num_columns)):
        path = chunk.path_in_schema
        if path not in unneeded and path.partition(".")[0] not in unneeded:
            start = chunk.dictionary_page_offset or chunk.data_page_offset
            ranges.append(Range(start, start + chunk.total_compressed_size))
    return ranges


def _count_rows(metadata: pq.FileMetaData, row_groups: Sequence[int] | None) -> int:
    if row_groups is None:
        row_groups = range(metadata.num_row_groups)
    return sum(metadata.row_group(group).num_rows for group in row_groups)


def _parquet_batch_rows(metadata: pq.FileMetaData, row_groups: Sequence[int] | None, column_count: int) -> int:
    """How many rows to read at a time, so that a batch is bounded in cells, in stored bytes and in decoded values."""
    stored_bytes = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    rows_that_fit = _BATCH_BYTES * metadata.num_rows // max(stored_bytes, 1)

    # Sparse lists take far more room decoded than stored.
    first_group = metadata.row_group(row_groups[0] if row_groups else 0)
    value_count = sum(first_group.column(number).num_values for number in range(first_group.num_columns))
    if value_count:
        rows_that_fit = min(rows_that_fit, _BATCH_VALUES * first_group.num_rows // value_count)

    return min(batch_rows(column_count), max(_MIN_PARQUET_BATCH_ROWS, rows_that_fit))


def read_ipc(file: IO[bytes]) -> Iterator[pa.Table]:
    """Read an Arrow IPC file (Feather) or stream."""
    is_file_format = file.read(len(_IPC_FILE_MAGIC)) == _IPC_FILE_MAGIC
    file.seek(0)
    if is_file_format:
        reader = pa.ipc.open_file(file)
        batches = (reader.get_batch(number) for number in range(reader.num_record_batches))
    else:
        reader = pa.ipc.open_stream(file)
        batches = reader
    for batch in batches:
        _validate(batch)
        table = pa.Table.from_batches([batch], reader.schema)
        for piece in _slices(table):
            yield _with_class_names(piece)


def _validate(batch: pa.RecordBatch) -> None:
    """Arrow's readers trust a file's offsets and its UTF-8, and damaged ones would crash the process.

    Dates and decimals are let off, since common writers bend Arrow's rules for their values.
    """
    batch.validate()
    for column in batch.columns:
        if not pa.types.is_temporal(column.type) and not pa.types.is_decimal(column.type):
            column.validate(full=True)


def _slices(table: pa.Table) -> Iterator[pa.Table]:
    """Cut a huge IPC batch into slices. Any other batch, even an empty one, comes out as one slice.

    The writer chose the batch, which is read whole. Slices at least keep its decoded copies small.
    """
    if decoded_bytes(table) > _PART_BYTES:
        table = with_short_texts(table)
    size = max(table.nbytes, decoded_bytes(table))
    slice_rows = len(table)
    if size > _PART_BYTES:
        slice_rows = len(table) * _BATCH_BYTES // size
    slice_rows = max(_MIN_IPC_SLICE_ROWS, slice_rows)
    for start in range(0, max(len(table), 1), slice_rows):
        yield table.slice(start, slice_rows)


def _with_class_names(table: pa.Table) -> pa.Table:
    """Replace the class numbers in each Hugging Face ClassLabel column by the classes' names."""
    for column, class_names in _class_names_by_column(table.schema).items():
        if column not in table.column_names or not pa.types.is_integer(table.field(column).type):
            continue
        codes = table.column(column).combine_chunks().cast(pa.int32())
        highest_code = pc.max(codes).as_py()
        if highest_code is not None and highest_code >= len(class_names):
            raise InputError(f"Column {column!r} holds a class number that the file's metadata has no name for.")
        # Hugging Face marks a row without a label as -1.
        codes = pc.if_else(pc.less(codes, 0), None, codes)
        named = pa.DictionaryArray.from_arrays(codes, class_names)
        table = table.set_column(table.column_names.index(column), column, named)
    return table


def _class_names_by_column(schema: pa.Schema) -> dict[str, list[str]]:
    metadata = schema.metadata or {}
    description = json.loads(metadata.get(b"huggingface", b"{}"))
    features = description.get("info", {}).get("features") or {}
    return {
        column: feature["names"]
        for column, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and feature.get("names")
    }
