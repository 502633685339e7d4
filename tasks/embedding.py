"""Embed the image or text column, on the workers that have a GPU where there are any."""

import logging
import time
import uuid
from dataclasses import dataclass, replace
from typing import Any

from data_catalog.sources.reading import Source
from data_catalog.store.embeddings import Announcer, EmbeddedPart, EmbeddingJob, count_rows, embed_part
from roca.embeddings.settings import identify
from roca.errors import InputError
from roca.report.model import Embedding
from tasks.base import Workspace, say, step

_PROGRESS_SECONDS = 5


@dataclass(frozen=True)
class EmbeddedSource:
    source: Source
    embedding: Embedding


class _Meter:
    def __init__(self, total: int, noun: str) -> None:
        self._total, self._noun = total, noun
        self._computed = self._cached = 0
        self._started = self._shown = time.monotonic()

    def __call__(self, event: tuple[float, Any]) -> None:
        computed, cached = event[1]
        self._computed, self._cached, now = self._computed + computed, self._cached + cached, time.monotonic()
        if self._computed and now - self._shown >= _PROGRESS_SECONDS:
            self._shown, rate, done = now, self._computed / (now - self._started), self._computed + self._cached
            minutes, seconds = divmod(round(max(0, self._total - done) / rate), 60)
            logging.getLogger("roca.progress").info(
                f"Embedded {done:,} of {self._total:,}: {rate:,.0f} {self._noun}/s, {minutes}:{seconds:02} left"
            )


@step
def embed(work: Workspace, source: Source) -> EmbeddedSource:
    assert source.media
    cluster, settings, noun = work.cluster, work.entry.embedding, f"{source.media.role}s"
    on_gpu = settings.device != "cpu" and bool(cluster.gpu_workers)
    # A task whose resource no worker has would wait for ever.
    if settings.device == "cuda" and not on_gpu:
        raise InputError("--device cuda needs a Dask worker with a GPU and `--resources GPU=1`, and there is none.")
    identity = cluster.submit(identify, source.media.role, settings).result()
    where = "on the GPU" if on_gpu else "on the CPU" if settings.device == "cpu" else "(no worker has a GPU resource)"
    say(f"Embedding {noun} with {identity.model} {where}")

    rows = sum(cluster(count_rows, source.parts, source.media.column))
    job, topic = EmbeddingJob(source.media, identity, settings, work.store.embeddings), f"roca-{uuid.uuid4().hex}"
    stripes = -(-len(cluster.gpu_workers if on_gpu else cluster.workers) // len(source.parts))
    shares = [(part, stripe, stripes) for part in source.parts for stripe in range(stripes)]
    cluster.client.subscribe_topic(topic, _Meter(rows, noun))
    try:
        results = [future.result() for future in cluster.map(embed_part, shares, job, Announcer(topic), gpu=on_gpu)]
    finally:
        cluster.client.unsubscribe_topic(topic)

    computed, cached = sum(r.computed for r in results), sum(r.cached for r in results)
    unreadable = sum(result.unreadable for result in results)
    problems = dict([problem for result in results for problem in result.problems.items()][:1000])
    if unreadable > settings.max_unreadable * (computed + cached):
        first = "; ".join(f"{name}: {reason}" for name, reason in list(problems.items())[:3])
        raise InputError(
            f"{unreadable:,} of {computed + cached:,} {noun} cannot be read, more than --max-unreadable "
            f"{settings.max_unreadable:g} allows. The first: {first}"
        )
    say(f"Embedded {computed:,} {noun}; {cached:,} were cached")
    parts = []
    for number, part in enumerate(source.parts):
        chunks = sorted(chunk for r in results[number * stripes : (number + 1) * stripes] for chunk in r.chunks.items())
        parts.append(EmbeddedPart(part, job, tuple(digest for _, digest in chunks)))
    embedded = replace(source, parts=parts, skipped=source.skipped | problems, unreadable=unreadable)
    return EmbeddedSource(embedded, Embedding(**identity.model_dump(), computed=computed, cached=cached))
