"""Start a process quickly."""

import contextlib
import contextvars
import gc
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


@contextlib.contextmanager
def garbage_collection_paused() -> Iterator[None]:
    """Keep the collector from searching the millions of lasting objects that imports make, now and later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def in_background(work: Callable[[], T]) -> Future[T]:
    """Do the work in a thread. Unlike a pool's, it does not keep the process alive for a result that nobody wants."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    return future
