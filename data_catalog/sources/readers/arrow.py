"""Parquet and Arrow IPC, with the class names that Hugging Face keeps in their metadata."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from roca.errors import InputError
from roca.features.parts import batch_rows, check_column_names

_PART_BYTES = 256 << 20
_BATCH_BYTES = 32 << 20
_BATCH_VALUES = 24 << 20


def split_parquet(file: IO[bytes]) -> list[tuple[int, ...]]:
    """Runs of row groups that each make a fair piece of work."""
    metadata = pq.read_metadata(file)
    runs: list[list[int]] = [[]]
    size = 0
    for group in range(metadata.num_row_groups):
        if size >= _PART_BYTES:
            runs.append([])
            size = 0
        runs[-1].append(group)
        size += metadata.row_group(group).total_byte_size
    return [tuple(run) for run in runs]


def read_parquet(file: IO[bytes], row_groups: Sequence[int] | None, without: Collection[str]) -> Iterator[pa.Table]:
    # Without pre-buffering, a large row group is streamed page by page.
    parquet = pq.ParquetFile(file, pre_buffer=False, buffer_size=1 << 16)
    metadata, schema = parquet.metadata, parquet.schema_arrow
    check_column_names(schema.names, "it")
    columns = [name for name in schema.names if name not in without]
    if not metadata.num_rows:
        yield _named_classes(schema.empty_table().select(columns))
        return
    if not columns:
        # A table without columns would lose its length.
        groups = range(metadata.num_row_groups) if row_groups is None else row_groups
        yield pa.table({schema.names[0]: pa.nulls(sum(metadata.row_group(group).num_rows for group in groups))})
        return
    stored = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    rows = min(batch_rows(len(columns)), max(16, _BATCH_BYTES * metadata.num_rows // max(stored, 1)))
    # Sparse lists take far more room decoded than stored.
    first = metadata.row_group(row_groups[0] if row_groups else 0)
    values = sum(first.column(number).num_values for number in range(first.num_columns))
    rows = min(rows, max(16, _BATCH_VALUES * first.num_rows // values)) if values else rows
    for batch in parquet.iter_batches(rows, row_groups, columns if without else None, use_threads=False):
        yield _named_classes(pa.Table.from_batches([batch]).replace_schema_metadata(schema.metadata))


def read_ipc(file: IO[bytes]) -> Iterator[pa.Table]:
    has_footer = file.read(6) == b"ARROW1"
    file.seek(0)
    reader = pa.ipc.open_file(file) if has_footer else pa.ipc.open_stream(file)
    batches = (reader.get_batch(i) for i in range(reader.num_record_batches)) if has_footer else reader
    for batch in batches:
        table = pa.Table.from_batches([batch], reader.schema)
        # The writer chose the batch, which is read whole. Slices at least keep its decoded copies small.
        step = max(256, len(table) * _BATCH_BYTES // table.nbytes if table.nbytes > _PART_BYTES else len(table))
        for start in range(0, max(len(table), 1), step):
            yield _named_classes(table.slice(start, step))


def _named_classes(table: pa.Table) -> pa.Table:
    description = json.loads((table.schema.metadata or {}).get(b"huggingface", b"{}"))
    for name, feature in (description.get("info", {}).get("features") or {}).items():
        is_class = isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and feature.get("names")
        if is_class and name in table.column_names and pa.types.is_integer(table.field(name).type):
            codes = table.column(name).combine_chunks().cast(pa.int32())
            if (pc.max(codes).as_py() or 0) >= len(feature["names"]):
                raise InputError(f"Column {name!r} holds a class number that the file's metadata has no name for.")
            # Hugging Face marks a row without a label as -1.
            named = pa.DictionaryArray.from_arrays(pc.if_else(pc.less(codes, 0), None, codes), feature["names"])
            table = table.set_column(table.column_names.index(name), name, named)
    return table
