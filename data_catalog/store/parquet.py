"""Tables as the bytes of a Parquet file, which is how the store holds them."""

from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq


def parquet_bytes(table: pa.Table, compression: str = "snappy") -> bytes:
    sink = pa.BufferOutputStream()
    with parquet_writer(sink, table.schema, compression) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def parquet_writer(sink: IO[bytes], schema: pa.Schema, compression: str = "snappy") -> pq.ParquetWriter:
    # Measurements and hashes seldom repeat, and trying a dictionary on each takes seconds for a wide sample.
    repeating = [
        column.name for column in schema if not pa.types.is_floating(column.type) and column.type != pa.uint64()
    ]
    return pq.ParquetWriter(sink, schema, use_dictionary=repeating, compression=compression, write_page_checksum=True)


def parse_parquet(stored: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(stored), page_checksum_verification=True).read(use_threads=False)
