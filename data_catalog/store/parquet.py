"""Tables as the bytes of a Parquet file, which is how the store holds them."""

import pyarrow as pa
import pyarrow.parquet as pq


def parquet_bytes(table: pa.Table, compression: str = "snappy") -> bytes:
    sink = pa.BufferOutputStream()
    # Measurements seldom repeat, and trying a dictionary on each takes seconds for a wide sample.
    repeating = [column.name for column in table.schema if not pa.types.is_floating(column.type)]
    pq.write_table(table, sink, use_dictionary=repeating, compression=compression, write_page_checksum=True)
    return bytes(sink.getvalue())


def parse_parquet(stored: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(stored), page_checksum_verification=True).read(use_threads=False)
