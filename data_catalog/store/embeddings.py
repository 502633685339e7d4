"""Embeddings, cached as Parquet under the store.

A part is embedded in chunks, each keyed by its own content and the encoder. So a killed run loses one chunk, and
neither a new label column nor a renamed shard embeds anything again.
"""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING

import pyarrow as pa

from data_catalog.sources.contents import Content, contents, fetched
from data_catalog.sources.protocol import StoredPart
from data_catalog.storage.drivers import ONE_AT_A_TIME
from data_catalog.storage.errors import Damaged
from data_catalog.storage.locations import Location
from data_catalog.store.chunks import CHUNK_ROWS, chunk_table, is_measured, measured_again
from data_catalog.store.files import read_table
from data_catalog.store.known_images import key_of_files, known_digest
from data_catalog.store.parquet import parquet_bytes
from data_catalog.store.upgrade import is_stale_chunk
from roca.embeddings.settings import EmbeddingSettings, EncoderIdentity
from roca.runtime.devices import Device
from roca.runtime.executor import results_in_order
from roca.table.dataset import MediaColumn
from roca.table.summary import EMPTY_INPUT

if TYPE_CHECKING:
    from roca.embeddings.batches import Encoded

_NAMED_PROBLEMS = 100
_MAX_BYTES_AHEAD = 128 << 20


@dataclass(frozen=True)
class EmbeddingJob:
    media: MediaColumn
    identity: EncoderIdentity
    settings: EmbeddingSettings
    cache: Location
    known_images: Location
    # Whether the column holds paths, which are cheap to read again.
    names_files: bool = False

    def chunk_file(self, digest: str) -> Location:
        space = hashlib.sha256(self.identity.vector_space.encode()).hexdigest()[:16]
        return self.cache / space / f"{digest}.parquet"


@dataclass(frozen=True)
class Stripe:
    """Every `count`-th chunk of a part, from chunk `number` on. Stripes let several workers share one part."""

    part: StoredPart
    number: int
    count: int
    # Those of the image files that the part names, by their paths from the source's folder.
    stamps: Mapping[str, str] = field(default_factory=dict)


@dataclass
class EmbeddedStripe:
    # Each chunk's content digest, by its number in the part.
    chunks: dict[int, str] = field(default_factory=dict)
    computed: int = 0
    cached: int = 0
    unreadable: int = 0
    # Those of them that hold nothing.
    empty: int = 0
    # The first few unreadable inputs, with the reasons.
    problems: dict[str, str] = field(default_factory=dict)
    # A sentence for each cached chunk that was damaged, and so was computed again.
    damage: list[str] = field(default_factory=list)
    # The content digest of each chunk of files that was fetched, by the key of their stamps.
    fetched: dict[str, str] = field(default_factory=dict)

    def note_problems(self, names: Sequence[str], problems: Sequence[str | None]) -> None:
        for name, problem in zip(names, problems, strict=True):
            if problem is None:
                continue
            self.unreadable += 1
            self.empty += problem in EMPTY_INPUT
            if len(self.problems) < _NAMED_PROBLEMS:
                self.problems[name] = problem


@dataclass(frozen=True)
class _Chunk:
    number: int
    contents: list[Content]
    digest: str
    # Its vectors, if they are cached.
    stored: pa.Table | None
    damage: str | None
    # The key of its files' stamps, if they had to be fetched.
    new_key: str | None = None


@dataclass(frozen=True)
class _StartedChunk:
    """A chunk whose inputs have gone to the encoder, which reads ahead."""

    file: Location
    names: list[str]
    # Each input's place among the distinct ones. An item with several answers is embedded once.
    places: list[int]
    distinct: int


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
        for chunk in _loaded_chunks(stripe, job):
            done.chunks[chunk.number] = chunk.digest
            if chunk.new_key:
                done.fetched[chunk.new_key] = chunk.digest
            if chunk.damage:
                done.damage.append(chunk.damage)
            names = [content.name for content in chunk.contents]
            if chunk.stored is None:
                distinct: dict[bytes | str | None, int] = {}
                places = [distinct.setdefault(content.value, len(distinct)) for content in chunk.contents]
                started.append(_StartedChunk(job.chunk_file(chunk.digest), names, places, len(distinct)))
                yield from distinct
            else:
                done.note_problems(names, chunk.stored["problem"].to_pylist())
                done.cached += len(names)
                report(0, len(names))

    outcomes: list[Encoded | str] = []
    for outcome in _embed_lazily(uncached_inputs(), job):
        outcomes.append(outcome)
        if len(outcomes) == started[0].distinct:
            finished = started.popleft()
            table = chunk_table(job.media.role, outcomes).take(finished.places)
            finished.file.write(parquet_bytes(table))
            done.note_problems(finished.names, table["problem"].to_pylist())
            done.computed += len(finished.names)
            report(len(finished.names), 0)
            outcomes = []
    return done


def _loaded_chunks(stripe: Stripe, job: EmbeddingJob) -> Iterator[_Chunk]:
    """The next chunk is fetched while the encoder works on one, once a chunk has shown that two fit in memory."""
    wanted = _chunks(stripe, job.media)
    if stripe.part.root.protocol in ONE_AT_A_TIME:
        yield from (_load(number, chunk, stripe, job) for number, chunk in wanted)
        return
    ahead = 0
    with ThreadPoolExecutor(2) as pool:
        loading = (pool.submit(_load, number, chunk, stripe, job) for number, chunk in wanted)
        for loaded in results_in_order(loading, lambda: ahead):  # noqa: B023
            size = sum(len(content.value or "") for content in loaded.contents)
            ahead = int(size <= _MAX_BYTES_AHEAD)
            yield loaded


def _load(number: int, wanted: list[Content], stripe: Stripe, job: EmbeddingJob) -> _Chunk:
    has_files = any(content.file for content in wanted)
    key = key_of_files(wanted, stripe.part.root, stripe.stamps) if has_files else None
    if key and (digest := known_digest(job.known_images, key)):
        known = _looked_up(number, wanted, digest, job)
        if known.stored is not None and is_measured(known.stored, job.media.role):
            return known
    whole = fetched(wanted)
    chunk = _looked_up(number, whole, _digest(whole), job)
    if chunk.stored is not None and not is_measured(chunk.stored, job.media.role):
        job.chunk_file(chunk.digest).write(parquet_bytes(measured_again(chunk.stored, job.media.role, whole)))
    return replace(chunk, new_key=key)


def _looked_up(number: int, chunk: list[Content], digest: str, job: EmbeddingJob) -> _Chunk:
    try:
        stored = read_table(job.chunk_file(digest))
    except Damaged as error:
        return _Chunk(number, chunk, digest, stored=None, damage=str(error))
    if stored is not None and is_stale_chunk(stored):
        stored = None
    return _Chunk(number, chunk, digest, stored, damage=None)


def _embed_lazily(values: Iterator[bytes | str | None], job: EmbeddingJob) -> Iterator["Encoded | str"]:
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
