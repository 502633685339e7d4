"""Remove what the passes over a source have kept on each machine."""

import contextlib
from collections.abc import Iterator

from data_catalog.storage.scratch import Scratch
from roca.runtime.executor import Executor


@contextlib.contextmanager
def cleared_afterwards(executor: Executor, scratch: Scratch) -> Iterator[None]:
    try:
        yield
    finally:
        clear_everywhere(executor, scratch)


def clear_everywhere(executor: Executor, scratch: Scratch) -> None:
    # What a failure here leaves behind is for a later run, and must not hide the run's own outcome.
    with contextlib.suppress(OSError, ValueError):
        executor.broadcast(scratch.clear)
    scratch.clear()
