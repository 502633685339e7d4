"""Embeddings, cached as Parquet under the store.

A part is embedded in chunks, each keyed by its own content and the encoder. So a killed run loses one chunk, and
neither a new label column nor a renamed shard embeds anything again.
"""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pyarrow as pa

from data_catalog.locations import Location
from data_catalog.sources.contents import Content, contents
from data_catalog.sources.protocol import StoredPart
from data_catalog.storage_errors import Damaged
from data_catalog.store.files import read_table
from data_catalog.store.parquet import parquet_bytes
from roca.devices import Device
from roca.embeddings.settings import EmbeddingSettings, EncoderIdentity
from roca.features.dataset import MediaColumn

CHUNK_ROWS = 256
VECTOR_TYPE = pa.list_(pa.float32())
# Release 0.2.0 cached this as an input's problem, though it came of half precision.
_OVERFLOW = "the encoder gave no finite vector"
_NAMED_PROBLEMS = 100
# An input's vector, or the reason why it has none.
_VectorOrProblem = np.ndarray | str


@dataclass(frozen=True)
class EmbeddingJob:
    media: MediaColumn
    identity: EncoderIdentity
    settings: EmbeddingSettings
    cache: Location

    def chunk_file(self, digest: str) -> Location:
        space = hashlib.sha256(self.identity.vector_space.encode()).hexdigest()[:16]
        return self.cache / space / f"{digest}.parquet"


@dataclass(frozen=True)
class Stripe:
    """Every `count`-th chunk of a part, from chunk `number` on. Stripes let several workers share one part."""

    part: StoredPart
    number: int
    count: int


@dataclass
class EmbeddedStripe:
    # Each chunk's content digest, by its number in the part.
    chunks: dict[int, str] = field(default_factory=dict)
    computed: int = 0
    cached: int = 0
    unreadable: int = 0
    # The first few unreadable inputs, with the reasons.
    problems: dict[str, str] = field(default_factory=dict)
    # A sentence for each cached chunk that was damaged, and so was computed again.
    damage: list[str] = field(default_factory=list)

    def note_problems(self, names: Sequence[str], problems: Sequence[str | None]) -> None:
        for name, problem in zip(names, problems, strict=True):
            if problem is None:
                continue
            self.unreadable += 1
            if len(self.problems) < _NAMED_PROBLEMS:
                self.problems[name] = problem


@dataclass(frozen=True)
class _StartedChunk:
    """A chunk whose inputs have gone to the encoder, which reads ahead."""

    file: Location
    names: list[str]


def try_encoder(identity: EncoderIdentity, device: Device, report: Callable[..., None]) -> None:
    """Raise unless the model gives vectors. It stays loaded, for the embedding."""
    from roca.embeddings.encoders import load_encoder

    load_encoder(identity, device)


def count_rows(part: StoredPart, column: str) -> int:
    return sum(table.num_rows for table in part.without([column]).tables())


def embed_stripe(stripe: Stripe, job: EmbeddingJob, report: Callable[[int, int], None]) -> EmbeddedStripe:
    """Embed the chunks that are not cached. After each chunk, `report` is told the inputs computed and cached."""
    done = EmbeddedStripe()
    started: deque[_StartedChunk] = deque()

    def uncached_inputs() -> Iterator[bytes | str | None]:
        for number, chunk in _chunks(stripe, job.media):
            digest = _digest(chunk)
            done.chunks[number] = digest
            names = [content.name for content in chunk]
            file = job.chunk_file(digest)
            stored = _cached_chunk(file, done)
            if stored is None:
                started.append(_StartedChunk(file, names))
                yield from (content.value for content in chunk)
            else:
                done.note_problems(names, stored["problem"].to_pylist())
                done.cached += len(chunk)
                report(0, len(chunk))

    outcomes: list[_VectorOrProblem] = []
    for outcome in _embed_lazily(uncached_inputs(), job):
        outcomes.append(outcome)
        if len(outcomes) == len(started[0].names):
            finished = started.popleft()
            problems = _write_chunk(finished.file, outcomes)
            done.note_problems(finished.names, problems)
            done.computed += len(outcomes)
            report(len(outcomes), 0)
            outcomes = []
    return done


def _cached_chunk(file: Location, done: EmbeddedStripe) -> pa.Table | None:
    try:
        stored = read_table(file)
    except Damaged as error:
        done.damage.append(str(error))
        return None
    return None if stored is None or _OVERFLOW in stored["problem"].to_pylist() else stored


def _embed_lazily(values: Iterator[bytes | str | None], job: EmbeddingJob) -> Iterator[_VectorOrProblem]:
    """Embed the values, loading neither torch nor the model unless there is one."""
    try:
        first = next(values)
    except StopIteration:
        return
    from roca.embeddings.batches import embed_all
    from roca.embeddings.encoders import load_encoder

    encoder = load_encoder(job.identity, job.settings.device)
    yield from embed_all(encoder, chain([first], values), job.settings.batch_size)


def _chunks(stripe: Stripe, media: MediaColumn) -> Iterator[tuple[int, list[Content]]]:
    """Yield the stripe's chunks with their numbers. A chunk may span the part's batches."""
    row = 0
    chunk: list[Content] = []
    for table in stripe.part.tables():
        start = 0
        while start < table.num_rows:
            number, used = divmod(row, CHUNK_ROWS)
            piece = table.slice(start, CHUNK_ROWS - used)
            if number % stripe.count == stripe.number:
                chunk += contents(stripe.part, piece, media, row)
            start += piece.num_rows
            row += piece.num_rows
            if len(chunk) == CHUNK_ROWS:
                yield number, chunk
                chunk = []
    if chunk:
        yield row // CHUNK_ROWS, chunk


def _digest(chunk: Iterable[Content]) -> str:
    digest = hashlib.sha256()
    for content in chunk:
        value = content.value or b""
        if isinstance(value, str):
            value = value.encode()
        digest.update(len(value).to_bytes(8))
        digest.update(value)
    return digest.hexdigest()


def _write_chunk(file: Location, outcomes: Sequence[_VectorOrProblem]) -> list[str | None]:
    """Store a chunk. Gives each input's problem, or None where it has a vector."""
    problems = [outcome if isinstance(outcome, str) else None for outcome in outcomes]
    vectors = [None if isinstance(outcome, str) else outcome for outcome in outcomes]
    table = pa.table({"vector": pa.array(vectors, VECTOR_TYPE), "problem": pa.array(problems, pa.string())})
    file.write(parquet_bytes(table, use_dictionary=False))
    return problems
