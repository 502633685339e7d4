"""Borrow the process's BLAS thread setting, and give it back as it was found.

The setting belongs to the whole process. If overlapping calls each restored what they found, the last to finish could
restore another's limit for good. So the first call in records it, and the last one out restores it.
"""

import contextlib
import threading
from collections.abc import Iterator

# SciPy brings a BLAS of its own, which has to be loaded for its setting to be recorded.
import scipy.linalg  # noqa: F401
from threadpoolctl import LibController, ThreadpoolController


class _BlasThreads:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._borrowers = 0
        self._limiters = 0
        self._found: list[tuple[LibController, int]] = []

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[int]:
        """Restore the setting afterwards, whoever changes it meanwhile. Gives the number of threads it allowed."""
        with self._lock:
            if not self._borrowers:
                libraries = ThreadpoolController().select(user_api="blas").lib_controllers
                self._found = [(library, library.num_threads) for library in libraries]
            self._borrowers += 1
        try:
            yield min((threads for _, threads in self._found), default=1)
        finally:
            with self._lock:
                self._borrowers -= 1
                if not self._borrowers:
                    self._restore()

    @contextlib.contextmanager
    def single(self) -> Iterator[None]:
        """Hold BLAS to one thread, for work that runs in threads of its own. Only for use while borrowed."""
        with self._lock:
            if not self._limiters:
                for library, _ in self._found:
                    library.set_num_threads(1)
            self._limiters += 1
        try:
            yield
        finally:
            with self._lock:
                self._limiters -= 1
                if not self._limiters:
                    self._restore()

    def _restore(self) -> None:
        for library, threads in self._found:
            library.set_num_threads(threads)


BLAS_THREADS = _BlasThreads()
