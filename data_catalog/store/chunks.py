"""One file of the embedding cache: for each input its vector, properties and signature, or why it has none."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from data_catalog.sources.contents import Content
from roca.media.measuring import PROPERTY_TYPES, MediaKind, measure

if TYPE_CHECKING:
    from roca.embeddings.batches import Encoded

CHUNK_ROWS = 256
VECTOR_TYPE = pa.list_(pa.float32())


def chunk_table(kind: MediaKind, outcomes: Sequence["Encoded | str"]) -> pa.Table:
    problems = [outcome if isinstance(outcome, str) else None for outcome in outcomes]
    vectors = [None if isinstance(outcome, str) else outcome.vector for outcome in outcomes]
    table = pa.table({"vector": pa.array(vectors, VECTOR_TYPE), "problem": pa.array(problems, pa.string())})
    return _with_measures(table, kind, [None if isinstance(outcome, str) else outcome.glimpse for outcome in outcomes])


def is_measured(chunk: pa.Table, kind: MediaKind) -> bool:
    return "properties" in chunk.column_names and chunk["properties"].type == PROPERTY_TYPES[kind]


def measured_again(chunk: pa.Table, kind: MediaKind, contents: Sequence[Content]) -> pa.Table:
    """Its vectors stay, so the inputs are only decoded."""
    has_vector = chunk["vector"].is_valid().to_pylist()
    glimpses = [_glimpse(content) if has else None for content, has in zip(contents, has_vector, strict=True)]
    return _with_measures(chunk.select(["vector", "problem"]), kind, glimpses)


def _glimpse(content: Content) -> object:
    if not isinstance(content.value, bytes):
        return content.value
    # These need the embeddings extra.
    from roca.embeddings.images import decode
    from roca.media.glimpse import Glimpse

    return Glimpse.of(decode(content.value), len(content.value))


def _with_measures(table: pa.Table, kind: MediaKind, glimpses: Sequence[object]) -> pa.Table:
    properties, signatures = measure(kind, glimpses)
    return table.append_column("properties", properties).append_column("signature", signatures)
