"""Tables as the bytes of a Parquet file, which is how the store holds them."""

import pyarrow as pa
import pyarrow.parquet as pq


def parquet_bytes(table: pa.Table, use_dictionary: bool = True) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, use_dictionary=use_dictionary, write_page_checksum=True)
    return bytes(sink.getvalue())


def parse_parquet(stored: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(stored), page_checksum_verification=True).read(use_threads=False)
