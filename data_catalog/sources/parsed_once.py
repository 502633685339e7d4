"""Keep a part's tables in the scratch folder, where they are slow to parse and it has room for them."""

from collections.abc import Callable, Iterator
from itertools import islice

import pyarrow as pa

from data_catalog.storage.scratch import Scratch


def parsed_once(parse: Callable[[], Iterator[pa.Table]], scratch: Scratch | None, key: str) -> Iterator[pa.Table]:
    """Yield the tables that were kept under the key, and parse only the rest."""
    if scratch is None:
        yield from parse()
        return
    count = 0
    while kept := scratch.read(f"{key} {count}"):
        yield pa.ipc.open_stream(kept).read_all()
        count += 1
    if scratch.read(f"{key} ends at {count}"):
        return
    for table in islice(parse(), count, None):
        if scratch.has_room_for(table.nbytes):
            scratch.keep(f"{key} {count}", serialised(table))
        count += 1
        yield table
    scratch.keep(f"{key} ends at {count}", b"complete")


def serialised(table: pa.Table) -> memoryview:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return memoryview(sink.getvalue())
