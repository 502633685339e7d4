"""Keep the interpreter alive until Arrow's threads have let go of the Python objects that they were given.

Arrow's CSV reader reads ahead, and cleans up, in threads of its own. If one of them asks for the GIL while the
interpreter shuts down, the process aborts, whatever its exit code was to be (apache/arrow#34314).
"""

import atexit
import time
import weakref
from typing import Any

# For a reader that Python itself still holds at exit. Its threads are idle by then.
_MAX_WAIT_SECONDS = 2
_POLL_SECONDS = 0.005
_outstanding: set[weakref.ref["Loan"]] = set()


class Loan:
    """Stands for a file or a function. Give it to Arrow and keep no reference, so that its end shows Arrow is done."""

    def __init__(self, lent: Any) -> None:
        self._lent = lent
        _outstanding.add(weakref.ref(self, _outstanding.discard))

    def __getattr__(self, name: str) -> object:
        return getattr(self._lent, name)

    def __call__(self, *arguments: object) -> object:
        return self._lent(*arguments)


@atexit.register
def wait_for_loans() -> None:
    deadline = time.monotonic() + _MAX_WAIT_SECONDS
    while _outstanding and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
