"""Feed an encoder: decoding runs ahead of inference, and the batch shrinks when memory runs out."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
import torch

from roca.embeddings.encoders import Encoder
from roca.embeddings.images import Unreadable


def embed_all(encoder: Encoder, contents: Iterable[Any], batch_size: int | None = None) -> Iterator[np.ndarray | str]:
    """For each input in order, its vector or the reason why it has none. At most two batches are in memory."""
    size, contents = batch_size or encoder.batch_size, iter(contents)
    threads = min(16, os.cpu_count() or 1) if encoder.device.type == "cuda" else 1
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[Any]] = deque()
        while True:
            ahead.extend(pool.submit(_prepare, encoder, c) for c in islice(contents, max(0, 2 * size - len(ahead))))
            if not ahead:
                return
            batch = [future.result() for future in islice(ahead, size)]
            readable = [item for item in batch if not isinstance(item, Unreadable)]
            try:
                vectors = iter(encoder.embed(readable) if readable else ())
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
                size = encoder.batch_size = max(1, len(batch) // 2)
                torch.cuda.empty_cache()
                continue
            for item in batch:
                ahead.popleft()
                yield str(item) if isinstance(item, Unreadable) else _finite(next(vectors))


def _prepare(encoder: Encoder, content: Any) -> Any:
    if content is None:
        return Unreadable("missing")
    try:
        return encoder.prepare(content)
    except Unreadable as problem:
        return problem


def _finite(vector: np.ndarray) -> np.ndarray | str:
    return vector if np.isfinite(vector).all() else "the encoder gave no finite vector"
