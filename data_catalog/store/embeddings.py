"""Embeddings, cached as Parquet under the store.

A part is embedded in chunks, each keyed by its own content and the encoder. So a killed run loses one chunk, and
neither a new label column nor a renamed shard embeds anything again.
"""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from data_catalog.locations import Location
from data_catalog.sources.contents import Content, contents
from data_catalog.sources.parts import StoredPart
from roca.embeddings.settings import EmbeddingSettings, EncoderIdentity
from roca.errors import InputError
from roca.features.dataset import MediaColumn
from roca.features.values import CONTENT_DIGEST

CHUNK_ROWS = 256
# Raised when the same inputs and encoder would give other vectors, so that older caches are not mixed in.
_RECIPE = 1
_NAMED_PROBLEMS = 100


@dataclass(frozen=True)
class EmbeddingJob:
    media: MediaColumn
    identity: EncoderIdentity
    settings: EmbeddingSettings
    cache: Location

    def chunk_file(self, digest: str) -> Location:
        encoder = self.identity.model_dump_json(exclude={"model"}) + str(_RECIPE)
        return self.cache / hashlib.sha256(encoder.encode()).hexdigest()[:16] / f"{digest}.parquet"


@dataclass
class Embedded:
    # Each chunk's content digest, by its number in the part.
    chunks: dict[int, str] = field(default_factory=dict)
    computed: int = 0
    cached: int = 0
    unreadable: int = 0
    problems: dict[str, str] = field(default_factory=dict)

    def note(self, names: Sequence[str], problems: Sequence[str | None]) -> None:
        for name, problem in zip(names, problems, strict=True):
            self.unreadable += problem is not None
            if problem is not None and len(self.problems) < _NAMED_PROBLEMS:
                self.problems[name] = problem


@dataclass(frozen=True)
class Announcer:
    """Sends a worker's progress to whoever listens to this topic of the Dask cluster."""

    topic: str

    def __call__(self, computed: int, cached: int) -> None:
        from distributed import get_worker

        get_worker().log_event(self.topic, (computed, cached))


def count_rows(part: StoredPart, column: str) -> int:
    return sum(table.num_rows for table in replace(part, unneeded=(column,)).tables())


def embed_part(share: tuple[StoredPart, int, int], job: EmbeddingJob, progress: Callable[[int, int], None]) -> Embedded:
    """Embed every `stripes`-th chunk of a part, from chunk `stripe` on. `progress` is told (computed, cached)."""
    part, stripe, stripes = share
    done = Embedded()
    waiting: deque[tuple[str, list[str]]] = deque()

    def uncached() -> Iterator[bytes | str | None]:
        for number, chunk in _chunks(part, job.media, stripe, stripes):
            digest = done.chunks[number] = _digest(chunk)
            names = [content.name for content in chunk]
            if (stored := job.chunk_file(digest).read_if_present()) is None:
                waiting.append((digest, names))
                yield from (content.value for content in chunk)
            else:
                done.note(names, _parse(stored)["problem"].to_pylist())
                done.cached += len(chunk)
                progress(0, len(chunk))

    outcomes: list[np.ndarray | str] = []
    for outcome in _embed_lazily(uncached(), job):
        outcomes.append(outcome)
        if len(outcomes) == len(waiting[0][1]):
            digest, names = waiting.popleft()
            done.note(names, _store(job.chunk_file(digest), outcomes))
            done.computed += len(outcomes)
            progress(len(outcomes), 0)
            outcomes = []
    return done


def _embed_lazily(values: Iterator[bytes | str | None], job: EmbeddingJob) -> Iterator[np.ndarray | str]:
    """Loads neither torch nor the model unless there is something to embed."""
    for first in values:
        from roca.embeddings.batches import embed_all
        from roca.embeddings.encoders import load_encoder

        encoder = load_encoder(job.identity, job.settings.device)
        yield from embed_all(encoder, chain([first], values), job.settings.batch_size)


def _chunks(part: StoredPart, media: MediaColumn, stripe: int, stripes: int) -> Iterator[tuple[int, list[Content]]]:
    row = 0
    chunk: list[Content] = []
    for table in part.tables():
        while table.num_rows:
            number, used = divmod(row, CHUNK_ROWS)
            piece, table = table[: CHUNK_ROWS - used], table[min(table.num_rows, CHUNK_ROWS - used) :]
            if number % stripes == stripe:
                chunk += contents(part, piece, media, row)
            row += piece.num_rows
            if len(chunk) == CHUNK_ROWS:
                yield number, chunk
                chunk = []
    if chunk:
        yield row // CHUNK_ROWS, chunk


def _digest(chunk: Iterable[Content]) -> str:
    digest = hashlib.sha256()
    for content in chunk:
        value = content.value.encode() if isinstance(content.value, str) else content.value or b""
        digest.update(len(value).to_bytes(8))
        digest.update(value)
    return digest.hexdigest()


def _store(file: Location, outcomes: Sequence[np.ndarray | str]) -> list[str | None]:
    problems = [outcome if isinstance(outcome, str) else None for outcome in outcomes]
    vectors = pa.array([None if isinstance(o, str) else o for o in outcomes], pa.list_(pa.float32()))
    sink = pa.BufferOutputStream()
    pq.write_table(
        pa.table({"vector": vectors, "problem": pa.array(problems, pa.string())}), sink, use_dictionary=False
    )
    file.write(sink.getvalue().to_pybytes())
    return problems


def _parse(stored: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(stored)).read(use_threads=False)


@dataclass(frozen=True)
class EmbeddedPart:
    """A part with vectors in place of its images or text, and without the rows that have none."""

    part: StoredPart
    job: EmbeddingJob
    chunks: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.part.name

    def tables(self) -> Iterator[pa.Table]:
        column, content = self.job.media.column, hashlib.sha256("".join(self.chunks).encode()).hexdigest()
        for table, vectors in self.beside_vectors(replace(self.part, unneeded=(column,))):
            others = table.select([name for name in table.column_names if name != column])
            # The fingerprint follows the content, and not an encoder's last digits.
            described = pa.field(column, vectors.type, metadata={CONTENT_DIGEST: content})
            yield others.append_column(described, vectors).filter(vectors.is_valid())

    def beside_vectors(self, part: StoredPart) -> Iterator[tuple[pa.Table, pa.Array]]:
        stored = (_parse(self.job.chunk_file(digest).read())["vector"].combine_chunks() for digest in self.chunks)
        spare = pa.array([], pa.list_(pa.float32()))
        for whole in part.tables():
            for start in range(0, whole.num_rows, 16 * CHUNK_ROWS):
                table = whole.slice(start, 16 * CHUNK_ROWS)
                missing = max(0, -(-(table.num_rows - len(spare)) // CHUNK_ROWS))
                spare = pa.concat_arrays([spare, *(chunk.cast(spare.type) for chunk in islice(stored, missing))])
                if len(spare) < table.num_rows:
                    raise InputError(f"{self.name} changed while it was being audited.")
                yield table, spare[: table.num_rows]
                spare = spare[table.num_rows :]
