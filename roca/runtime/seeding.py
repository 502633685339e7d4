"""Random streams named by purpose, so that no draw depends on the order of work."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, *position: int) -> np.random.Generator:
    """A generator that depends only on its arguments, and is independent of that for any others.

    `position` tells apart the streams of one purpose, such as those of each block or replicate.
    """
    # Python's own hash of a string differs from one process to the next.
    purpose_key = zlib.crc32(purpose.encode())
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose_key, *position)))
