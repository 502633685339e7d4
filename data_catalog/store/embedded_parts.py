"""Read a part together with its cached vectors."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa

from data_catalog.sources.parts import ImageFolderPart
from data_catalog.sources.protocol import StoredPart
from data_catalog.store.chunks import CHUNK_ROWS, VECTOR_TYPE
from data_catalog.store.embeddings import EmbeddingJob
from data_catalog.store.parquet import parse_parquet
from roca.errors import InputError
from roca.media.measuring import CARRIED, PATHS, PROPERTIES, SIGNATURES
from roca.table.values import CONTENT_DIGEST, as_text, column_kind

_BATCH_ROWS = 16 * CHUNK_ROWS


@dataclass(frozen=True)
class EmbeddedPart:
    """A part with vectors in place of its images or text, and without the rows that have none."""

    part: StoredPart
    job: EmbeddingJob
    # The content digest of each chunk, in order.
    chunks: Sequence[str]

    @property
    def name(self) -> str:
        return self.part.name

    def tables(self) -> Iterator[pa.Table]:
        return (table for table, _ in self.tables_with_masks())

    def own_file(self, row: int) -> str | None:
        return self.part.paths[row] if isinstance(self.part, ImageFolderPart) else None

    def tables_with_masks(self) -> Iterator[tuple[pa.Table, np.ndarray]]:
        # The fingerprint follows the content, and not an encoder's last digits.
        digest = hashlib.sha256("".join(self.chunks).encode()).hexdigest()
        field = pa.field(self.job.media.column, VECTOR_TYPE, metadata={CONTENT_DIGEST: digest})
        for others, cached in self._beside_cache():
            table = others.append_column(field, cached["vector"].cast(VECTOR_TYPE))
            table = table.append_column(PROPERTIES, cached["properties"]).append_column(SIGNATURES, cached["signature"])
            has_vector = cached["vector"].is_valid().to_numpy()
            yield table.filter(has_vector), has_vector

    def _beside_cache(self) -> Iterator[tuple[pa.Table, pa.Table]]:
        """Yield batches of the part's other columns, each with its rows of the cache."""
        column = self.job.media.column
        chunks = (parse_parquet(self.job.chunk_file(digest).read()) for digest in self.chunks)
        unused: list[pa.Table] = []
        for whole in self.part.without([] if self.job.names_files else [column]).tables():
            for start in range(0, whole.num_rows, _BATCH_ROWS):
                table = whole.slice(start, _BATCH_ROWS)
                missing_rows = max(0, table.num_rows - sum(map(len, unused)))
                unused += islice(chunks, math.ceil(missing_rows / CHUNK_ROWS))
                if sum(map(len, unused)) < table.num_rows:
                    raise InputError(f"{self.name} changed while it was being audited.")
                cached = pa.concat_tables(unused).combine_chunks()
                others = table.select([name for name in table.column_names if name not in (column, *CARRIED)])
                if self.job.names_files and column_kind(table, column) in ("text", "untyped"):
                    others = others.append_column(PATHS, as_text(table, column))
                yield others, cached[: table.num_rows]
                unused = [cached[table.num_rows :]]


class UnembeddedPart(EmbeddedPart):
    """Only the rows that have no vector, with the reason in place of their images or text."""

    def tables_with_masks(self) -> Iterator[tuple[pa.Table, np.ndarray]]:
        for others, cached in self._beside_cache():
            has_none = cached["vector"].is_null().to_numpy()
            yield others.append_column(self.job.media.column, cached["problem"]).filter(has_none), has_none
