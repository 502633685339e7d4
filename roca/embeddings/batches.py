"""Feed an encoder: decoding runs ahead of inference, and the batch shrinks when memory runs out."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

import numpy as np
import torch

from roca.embeddings.encoder import Content, Encoder, Prepared
from roca.embeddings.encoders import embed_without_overflow
from roca.embeddings.images import Unreadable

# The batch that is being embedded, and the next.
_BATCHES_IN_MEMORY = 2
_MAX_DECODING_THREADS = 16


def embed_all(
    encoder: Encoder[Content, Prepared], contents: Iterable[Content | None], batch_size: int | None = None
) -> Iterator[np.ndarray | str]:
    """Yield, for each input in order, its vector or the reason why it has none. At most two batches are in memory."""
    batch_size = batch_size or encoder.batch_size
    remaining = iter(contents)
    pending: deque[Future[Prepared | Unreadable]] = deque()
    with ThreadPoolExecutor(_decoding_threads(encoder.device)) as pool:
        while True:
            room = max(0, _BATCHES_IN_MEMORY * batch_size - len(pending))
            for content in islice(remaining, room):
                pending.append(pool.submit(_prepare, encoder, content))
            if not pending:
                return
            # The inputs stay pending until they are embedded, so that they can be tried again in a smaller batch.
            batch = [future.result() for future in islice(pending, batch_size)]
            try:
                outcomes = _embed_batch(encoder, batch)
            except torch.OutOfMemoryError:
                if batch_size == 1:
                    raise
                batch_size = max(1, len(batch) // 2)
                # Later calls start from the smaller size.
                encoder.batch_size = batch_size
                torch.cuda.empty_cache()
                continue
            for outcome in outcomes:
                pending.popleft()
                yield outcome


def _decoding_threads(device: torch.device) -> int:
    """Many to keep a GPU fed, but one where the model needs the cores itself."""
    if device.type == "cuda":
        return min(_MAX_DECODING_THREADS, os.cpu_count() or 1)
    return 1


def _prepare(encoder: Encoder[Content, Prepared], content: Content | None) -> Prepared | Unreadable:
    """Prepare one input. A problem is returned, not raised, so that it does not fail the whole batch."""
    if content is None:
        return Unreadable("missing")
    try:
        return encoder.prepare(content)
    except Unreadable as problem:
        return problem


def _embed_batch(encoder: Encoder[Content, Prepared], batch: list[Prepared | Unreadable]) -> list[np.ndarray | str]:
    """For each item in order, its vector or the reason why it has none."""
    readable = [item for item in batch if not isinstance(item, Unreadable)]
    vectors = iter(embed_without_overflow(encoder, readable) if readable else ())
    outcomes: list[np.ndarray | str] = []
    for item in batch:
        if isinstance(item, Unreadable):
            outcomes.append(str(item))
        else:
            vector = next(vectors)
            outcomes.append(vector if np.isfinite(vector).all() else "its vector is not finite, even in full precision")
    return outcomes
