"""Feed an encoder: other threads make the next batches ready while the model works on one."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Generic, NamedTuple

import numpy as np
import torch

from roca.embeddings.encoder import Content, Embedder, Prepared, Tensors
from roca.embeddings.encoders import forward_without_overflow
from roca.embeddings.images import Unreadable
from roca.runtime.devices import is_out_of_memory

_LOG = logging.getLogger(__name__)
_MAX_DECODING_THREADS = 16
# One piece of work for a decoding thread.
_INPUTS_AT_A_TIME = 8


class Encoded(NamedTuple):
    vector: np.ndarray
    # As `Embedder.inspect` gives it.
    glimpse: object


@dataclass(frozen=True)
class _PreparedBatch(Generic[Prepared]):
    # Where its inputs stand in their window.
    places: list[int]
    prepared: list[Prepared]
    tensors: Tensors


@dataclass(frozen=True)
class _Window(Generic[Prepared]):
    """Consecutive inputs, which may go to the model in any order."""

    size: int
    # Why an input has no vector, by its place.
    problems: dict[int, str]
    glimpses: dict[int, object]
    batches: list[_PreparedBatch[Prepared]]


def embed_all(
    encoder: Embedder[Content, Prepared],
    contents: Iterable[Content | None],
    batch_size: int | None = None,
    threads: int | None = None,
) -> Iterator[Encoded | str]:
    """Yield, for each input in order, its vector or the reason why it has none."""
    for window in _windows(encoder, iter(contents), batch_size, threads or _decoding_threads(encoder.device)):
        outcomes: dict[int, Encoded | str] = dict(window.problems)
        for batch in window.batches:
            for place, vector in zip(batch.places, _embed(encoder, batch.prepared, batch.tensors), strict=True):
                is_finite = np.isfinite(vector).all()
                encoded = Encoded(vector, window.glimpses[place])
                outcomes[place] = encoded if is_finite else "its vector is not finite, even in full precision"
        yield from (outcomes[place] for place in range(window.size))


def _windows(
    encoder: Embedder[Content, Prepared], contents: Iterator[Content | None], batch_size: int | None, threads: int
) -> Iterator[_Window[Prepared]]:
    """Yield each window while the next is being made. No more than those two are in memory."""
    with ThreadPoolExecutor(threads) as decoding, ThreadPoolExecutor(1) as batching:

        def start_next() -> Future[_Window[Prepared]] | None:
            size = min(batch_size or encoder.batch_size, encoder.most_that_fit)
            inputs = list(islice(contents, size * encoder.batches_sorted_together))
            pieces = [
                decoding.submit(_prepare, encoder, inputs[first : first + _INPUTS_AT_A_TIME])
                for first in range(0, len(inputs), _INPUTS_AT_A_TIME)
            ]
            return batching.submit(_make_window, encoder, pieces, size) if inputs else None

        upcoming = start_next()
        while upcoming:
            current = upcoming
            upcoming = start_next()
            yield current.result()


def _decoding_threads(device: torch.device) -> int:
    """Many to keep a GPU fed, but one where the model needs the cores itself."""
    if device.type == "cuda":
        return min(_MAX_DECODING_THREADS, os.cpu_count() or 1)
    return 1


def _prepare(
    encoder: Embedder[Content, Prepared], contents: Sequence[Content | None]
) -> list[tuple[Prepared, object] | Unreadable]:
    """A problem is returned, not raised, so that it does not fail the other inputs."""
    prepared: list[tuple[Prepared, object] | Unreadable] = []
    for content in contents:
        try:
            prepared.append(Unreadable("missing") if content is None else encoder.inspect(content))
        except Unreadable as problem:
            prepared.append(problem)
    return prepared


def _make_window(
    encoder: Embedder[Content, Prepared],
    pieces: Sequence[Future[list[tuple[Prepared, object] | Unreadable]]],
    batch_size: int,
) -> _Window[Prepared]:
    items = [item for piece in pieces for item in piece.result()]
    problems = {place: str(item) for place, item in enumerate(items) if isinstance(item, Unreadable)}
    readable = {place: item[0] for place, item in enumerate(items) if not isinstance(item, Unreadable)}
    glimpses = {place: item[1] for place, item in enumerate(items) if not isinstance(item, Unreadable)}
    # Inputs of like length need little padding.
    order = sorted(readable, key=lambda place: encoder.length(readable[place]))
    batches = []
    for first in range(0, len(order), batch_size):
        places = order[first : first + batch_size]
        prepared = [readable[place] for place in places]
        batches.append(_PreparedBatch(places, prepared, encoder.collate(prepared)))
    return _Window(len(items), problems, glimpses, batches)


def _embed(
    encoder: Embedder[Content, Prepared], prepared: list[Prepared], tensors: Tensors | None = None
) -> np.ndarray:
    """When the GPU's memory runs out, the batch is halved. If even one input does not fit, the CPU takes over."""
    if len(prepared) > encoder.most_that_fit:
        half = len(prepared) // 2
        return np.concatenate([_embed(encoder, prepared[:half]), _embed(encoder, prepared[half:])])
    try:
        return forward_without_overflow(encoder, tensors or encoder.collate(prepared))
    except RuntimeError as error:
        if not is_out_of_memory(error) or (len(prepared) == 1 and encoder.device.type == "cpu"):
            raise
    # The retry stands outside the handler, because the error's traceback holds the tensors.
    if len(prepared) == 1:
        _LOG.warning("The GPU has no memory for even one input, so embedding goes on on the CPU.")
        encoder.load_on("cpu")
    else:
        encoder.most_that_fit = len(prepared) // 2
    torch.cuda.empty_cache()
    return _embed(encoder, prepared)
