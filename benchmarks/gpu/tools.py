"""Time a call on a device, and take the GPU's memory away."""

import contextlib
import gc
import time
from collections.abc import Callable, Iterator

import torch


def best_seconds(action: Callable[[], object], repeats: int) -> float:
    """The action must bring its result to the CPU, or it would return before the GPU has finished."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    return min(seconds)


@contextlib.contextmanager
def gpu_memory_limited(spare_bytes: int) -> Iterator[None]:
    """Let torch reserve only so much more than it needs now."""
    gc.collect()
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + spare_bytes) / total)
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
