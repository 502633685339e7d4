"""A table may hold the rows of several small shards. It then says which, so that each row can still be traced."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

_KEY = b"roca.shards"


class JoinedShard(NamedTuple):
    name: str
    rows: int
    # Equal for shards with the same content.
    digest: str


def with_shards(table: pa.Table, shards: Sequence[JoinedShard]) -> pa.Table:
    return table.replace_schema_metadata({**(table.schema.metadata or {}), _KEY: json.dumps(shards).encode()})


def shards_in(table: pa.Table) -> list[JoinedShard]:
    """The shards in the order of their rows, or none if the table was not joined."""
    listed = (table.schema.metadata or {}).get(_KEY, b"[]")
    return [JoinedShard(*fields) for fields in json.loads(listed)]


def shard_at(shards: Sequence[JoinedShard], row: int) -> JoinedShard:
    for shard in shards[:-1]:
        row -= shard.rows
        if row < 0:
            return shard
    return shards[-1]


def without_shards(table: pa.Table) -> pa.Table:
    """A source may have anything under the key, and must not be believed."""
    metadata = table.schema.metadata or {}
    if _KEY not in metadata:
        return table
    return table.replace_schema_metadata({key: value for key, value in metadata.items() if key != _KEY})
