"""Embed a delivery's images or text, on the workers that have a GPU where there are any."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from data_catalog.sources.linked_images import find_linked_images, have_changed, stamp_images
from data_catalog.sources.reading import DeliveryReader
from data_catalog.store.embedded_parts import EmbeddedPart, UnembeddedPart
from data_catalog.store.embeddings import EmbeddedStripe, EmbeddingJob, Stripe, count_rows, embed_stripe
from data_catalog.store.known_images import remember
from data_catalog.store.root import Store
from flows.run.devices import has_cuda, uses_gpu_workers
from roca.embeddings.settings import EmbeddingSettings, identify
from roca.errors import InputError
from roca.report.model import Embedding
from roca.runtime.executor import Executor, batched
from roca.runtime.progress import PROGRESS
from roca.table.dataset import Dataset

_PROGRESS_SECONDS = 5
_PROBLEMS_IN_REPORT = 1000
_PROBLEMS_IN_MESSAGE = 3
_NOTES_PER_TASK = 64


@dataclass(frozen=True)
class Embedded:
    parts: list[EmbeddedPart]
    summary: Embedding
    unreadable: int
    # The first of the unreadable inputs, with the reasons.
    problems: dict[str, str]
    # Those of the image files that the rows name, and that the source's listing does not cover.
    image_stamps: dict[str, str]

    @property
    def unembedded_parts(self) -> list[UnembeddedPart]:
        return [UnembeddedPart(each.part, each.job, each.chunks) for each in self.parts] if self.unreadable else []


def embed_dataset(
    executor: Executor, reading: DeliveryReader, settings: EmbeddingSettings, store: Store
) -> tuple[Dataset, Embedded]:
    """Embed the delivery, and stage it again with vectors in place of its images or text."""
    embedded = executor.step("embed", embed, executor, reading, settings, store)
    dataset = executor.step(
        "stage-vectors", reading.embedded_dataset, embedded.parts, embedded.unreadable, embedded.problems, executor.map
    )
    return dataset, embedded


def embed(executor: Executor, reading: DeliveryReader, settings: EmbeddingSettings, store: Store) -> Embedded:
    """Fill the store's cache with the vectors that it lacks."""
    media = reading.head.media
    assert media, "only images and text are embedded"
    parts = reading.split(executor.map).parts
    noun = f"{media.role}s"
    linked: list[set[str]] = [set() for _ in parts]
    if media.role == "image":
        linked = list(executor.map(find_linked_images, parts, media.column, reading.settings.read))
    unlisted = set().union(*linked) - reading.delivery.stamps.keys()
    # The images are stamped before they are read, so that a change in between shows next time.
    image_stamps = stamp_images(parts[0].root, unlisted) if unlisted else {}
    capacity = executor.capacity()
    on_gpu = uses_gpu_workers(executor, settings.device)
    identity = executor.call("identify-encoder", identify, media.role, settings)
    executor.say(f"Embedding {noun} with {identity.model} {_where(executor, settings)}")

    job = EmbeddingJob(media, identity, settings, store.embeddings, store.known_images, names_files=any(linked))
    meter = _Meter(sum(executor.map(count_rows, parts, media.column)), noun)
    workers = capacity.gpu_workers if on_gpu else capacity.workers
    per_part = math.ceil(workers / len(parts))
    stamps = {**reading.delivery.stamps, **image_stamps}
    stripes = []
    for part, named in zip(parts, linked, strict=True):
        own_stamps = {path: stamps[path] for path in named if path in stamps}
        stripes += [Stripe(part, number, per_part, own_stamps) for number in range(per_part)]
    results = executor.map_with_progress(embed_stripe, stripes, job, listener=meter.count, gpu=on_gpu)
    fetched = [pair for result in results for pair in result.fetched.items()]
    if fetched and _is_unchanged(reading, image_stamps):
        list(executor.map(remember, batched(fetched, _NOTES_PER_TASK), store.known_images))
    for sentence in (sentence for result in results for sentence in result.damage):
        executor.say(f"{sentence} Its vectors were computed again")

    computed = sum(result.computed for result in results)
    cached = sum(result.cached for result in results)
    problems = (problem for result in results for problem in result.problems.items())
    embedded = Embedded(
        parts=[
            EmbeddedPart(part, job, _chunk_digests(of_part))
            for part, of_part in zip(parts, batched(results, per_part), strict=True)
        ],
        summary=Embedding(**identity.model_dump(), computed=computed, cached=cached),
        unreadable=sum(result.unreadable for result in results),
        problems=dict(islice(problems, _PROBLEMS_IN_REPORT)),
        image_stamps=image_stamps,
    )
    # An empty text is a fault of its row, where a missing image may be one of the path.
    empty_texts = sum(result.empty for result in results) if media.role == "text" else 0
    _check_readable(embedded, empty_texts, settings.max_unreadable, noun)
    executor.say(f"Embedded {computed:,} {noun}; {cached:,} were cached")
    return embedded


def _is_unchanged(reading: DeliveryReader, image_stamps: Mapping[str, str]) -> bool:
    """A file that was replaced after it was listed must not leave its content under the old stamp."""
    try:
        reading.delivery.check_unchanged()
    except InputError:
        return False
    return not have_changed(reading.split().parts[0].root, image_stamps)


def _where(executor: Executor, settings: EmbeddingSettings) -> str:
    if has_cuda(executor, settings.device):
        return "on the GPU"
    if uses_gpu_workers(executor, settings.device):
        return "(a worker has the resource GPU, but no CUDA device)"
    if settings.device == "cpu":
        return "on the CPU"
    return "(no worker has a GPU resource)"


def _chunk_digests(stripes: Sequence[EmbeddedStripe]) -> tuple[str, ...]:
    """Put the chunks of one part's stripes back in order."""
    digests: dict[int, str] = {}
    for stripe in stripes:
        digests |= stripe.chunks
    return tuple(digests[number] for number in sorted(digests))


def _check_readable(embedded: Embedded, tolerated: int, max_unreadable: float, noun: str) -> None:
    total = embedded.summary.computed + embedded.summary.cached
    if tolerated == total:
        raise InputError(f"All {total:,} {noun} are empty.")
    if embedded.unreadable - tolerated <= max_unreadable * total:
        return
    first = "; ".join(f"{name}: {reason}" for name, reason in islice(embedded.problems.items(), _PROBLEMS_IN_MESSAGE))
    raise InputError(
        f"{embedded.unreadable:,} of {total:,} {noun} cannot be read, more than --max-unreadable "
        f"{max_unreadable:g} allows. The first: {first}"
    )


class _Meter:
    """Reports the rate and the time left, every few seconds."""

    def __init__(self, total: int, noun: str) -> None:
        self._total = total
        self._noun = noun
        self._computed = 0
        self._cached = 0
        self._started = time.monotonic()
        self._last_shown = self._started

    def count(self, computed: int, cached: int) -> None:
        self._computed += computed
        self._cached += cached
        now = time.monotonic()
        if not self._computed or now - self._last_shown < _PROGRESS_SECONDS:
            return
        self._last_shown = now
        done = self._computed + self._cached
        rate = self._computed / (now - self._started)
        minutes, seconds = divmod(round(max(0, self._total - done) / rate), 60)
        PROGRESS.info(f"Embedded {done:,} of {self._total:,}: {rate:,.0f} {self._noun}/s, {minutes}:{seconds:02} left")
