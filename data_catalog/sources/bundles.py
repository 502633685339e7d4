"""Small shards share a part, and their rows share tables, since each task and each column of a table costs time."""

import hashlib
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice

import pyarrow as pa

from data_catalog.sources.parsed_once import parsed_once, serialised
from data_catalog.sources.protocol import StoredPart
from data_catalog.sources.readers.repeated_values import decoded_bytes
from data_catalog.storage.drivers import ONE_AT_A_TIME
from roca.runtime.executor import results_in_order
from roca.table.joined_shards import JoinedShard, with_shards
from roca.table.parts import Part, batch_rows, note_of

# Up to so many small shards cost too little to be worth it.
FEW_SHARDS = 32
_SMALL_BYTES = 1 << 20
_BUNDLE_SHARDS = 128
_BUNDLE_BYTES = 16 << 20
_TABLE_BYTES = 32 << 20
_FETCHED_AHEAD = 8


def bundled(parts: Sequence[StoredPart], sizes: Sequence[int]) -> Sequence[Part]:
    """Put each run of small parts into bundles. `sizes` are the parts' stored bytes, where they are known."""
    if sum(map(_is_small, sizes)) <= FEW_SHARDS:
        return parts
    runs: list[StoredPart | list[StoredPart]] = []
    room = 0
    for part, size in zip(parts, sizes, strict=True):
        last = runs[-1] if runs else None
        if not _is_small(size):
            runs.append(part)
        elif isinstance(last, list) and size < room and len(last) < _BUNDLE_SHARDS:
            last.append(part)
            room -= size
        else:
            runs.append([part])
            room = _BUNDLE_BYTES - size
    # Even a lone small part becomes a bundle, so that its digest compares with those of the others.
    return [Bundle(tuple(run)) if isinstance(run, list) else run for run in runs]


def _is_small(size: int) -> bool:
    return 0 <= size <= _SMALL_BYTES


@dataclass(frozen=True)
class Bundle:
    """Its shards are parsed in the first pass only, if the scratch folder has room for their tables."""

    shards: tuple[StoredPart, ...]
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def name(self) -> str:
        return self.shards[0].name

    def tables(self) -> Iterator[pa.Table]:
        return parsed_once(self._parse, self.shards[0].folder.scratch, self.key)

    def _parse(self) -> Iterator[pa.Table]:
        joiner = _Joiner()
        for shard, tables in zip(self.shards, self._opened(), strict=True):
            for table in tables:
                if not joiner.can_take(table):
                    yield from joiner.finish()
                    joiner = _Joiner()
                joiner.add(shard.name, table)
        yield from joiner.finish()

    def _opened(self) -> Iterator[Iterator[pa.Table]]:
        """Each shard's tables. Remote shards are begun ahead, so that their requests overlap."""
        folder = self.shards[0].folder
        if folder.is_local or folder.protocol in ONE_AT_A_TIME:
            yield from (shard.tables() for shard in self.shards)
            return
        with ThreadPoolExecutor(_FETCHED_AHEAD) as pool:
            yield from results_in_order((pool.submit(_begun, shard) for shard in self.shards), lambda: _FETCHED_AHEAD)


def _begun(shard: StoredPart) -> Iterator[pa.Table]:
    tables = shard.tables()
    return chain(list(islice(tables, 1)), tables)


class _Joiner:
    """Gathers consecutive tables that have the same columns."""

    def __init__(self) -> None:
        self._tables: list[pa.Table] = []
        self._shards: list[JoinedShard] = []
        self._rows = 0
        self._bytes = 0

    def can_take(self, table: pa.Table) -> bool:
        if not self._tables:
            return True
        first = self._tables[0]
        has_room = self._rows + table.num_rows <= batch_rows(table.num_columns) and self._bytes < _TABLE_BYTES
        # pandas' note on a file tells its length, so only the fields' own notes are compared.
        is_alike = table.schema.remove_metadata().equals(first.schema.remove_metadata(), check_metadata=True)
        return has_room and is_alike and table.num_columns > 0 and note_of(table) == note_of(first)

    def add(self, name: str, table: pa.Table) -> None:
        content = serialised(table.replace_schema_metadata())
        self._tables.append(table)
        self._shards.append(JoinedShard(name, table.num_rows, hashlib.sha256(content).hexdigest()))
        self._rows += table.num_rows
        self._bytes += len(content)
        if any(map(pa.types.is_dictionary, set(table.schema.types))):
            self._bytes += decoded_bytes(table)

    def finish(self) -> Iterator[pa.Table]:
        if len(self._tables) > 1:
            try:
                joined = pa.concat_tables(self._tables).combine_chunks()
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError):
                # Arrow cannot unite some dictionaries: ordered ones that differ, or more values than their codes allow.
                pass
            else:
                yield with_shards(joined, self._shards)
                return
        for table, shard in zip(self._tables, self._shards, strict=True):
            yield with_shards(table, [shard])
