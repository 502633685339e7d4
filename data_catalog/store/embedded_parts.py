"""Read a part together with its cached vectors."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa

from data_catalog.sources.parts import ImageFolderPart
from data_catalog.sources.protocol import StoredPart
from data_catalog.store.embeddings import CHUNK_ROWS, VECTOR_TYPE, EmbeddingJob
from data_catalog.store.parquet import parse_parquet
from roca.errors import InputError
from roca.table.values import CONTENT_DIGEST

_BATCH_ROWS = 16 * CHUNK_ROWS


@dataclass(frozen=True)
class EmbeddedPart:
    """A part with vectors in place of its images or text, and without the rows that have none."""

    part: StoredPart
    job: EmbeddingJob
    # The content digest of each chunk, in order.
    chunks: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.part.name

    def tables(self) -> Iterator[pa.Table]:
        return (table for table, _ in self.tables_with_masks())

    def own_file(self, row: int) -> str | None:
        return self.part.paths[row] if isinstance(self.part, ImageFolderPart) else None

    def tables_with_masks(self) -> Iterator[tuple[pa.Table, np.ndarray]]:
        column = self.job.media.column
        # The fingerprint follows the content, and not an encoder's last digits.
        digest = hashlib.sha256("".join(self.chunks).encode()).hexdigest()
        field = pa.field(column, VECTOR_TYPE, metadata={CONTENT_DIGEST: digest})
        for table, vectors in self.beside_vectors(self.part.without([column])):
            others = table.select([name for name in table.column_names if name != column])
            has_vector = vectors.is_valid().to_numpy(zero_copy_only=False)
            yield others.append_column(field, vectors).filter(has_vector), has_vector

    def beside_vectors(self, part: StoredPart) -> Iterator[tuple[pa.Table, pa.Array]]:
        """Yield batches of the part, each with a vector per row. It is null where the input could not be embedded."""
        chunks = (self._read_vectors(digest) for digest in self.chunks)
        unused = pa.array([], VECTOR_TYPE)
        for whole in part.tables():
            for start in range(0, whole.num_rows, _BATCH_ROWS):
                table = whole.slice(start, _BATCH_ROWS)
                missing_rows = max(0, table.num_rows - len(unused))
                unused = pa.concat_arrays([unused, *islice(chunks, math.ceil(missing_rows / CHUNK_ROWS))])
                if len(unused) < table.num_rows:
                    raise InputError(f"{self.name} changed while it was being audited.")
                yield table, unused[: table.num_rows]
                unused = unused[table.num_rows :]

    def _read_vectors(self, digest: str) -> pa.Array:
        chunk = parse_parquet(self.job.chunk_file(digest).read())
        return chunk["vector"].combine_chunks().cast(VECTOR_TYPE)
