"""End the processes that this one started when it ends, even if it is killed.

A small second process waits for its standard input to close, which happens however the first one ends. It knows the
descendants by a variable that they inherit, since they lose their parent at that moment.
"""

import contextlib
import os
import signal
import subprocess
import sys
import uuid
from collections.abc import Iterator

import psutil

_VARIABLE = "ROCA_GUARDED_BY"
_FINISH_SECONDS = 10
_ROUNDS = 3


@contextlib.contextmanager
def descendants_guarded() -> Iterator[None]:
    tag = uuid.uuid4().hex
    guard = subprocess.Popen([sys.executable, "-P", __file__, tag], stdin=subprocess.PIPE)
    os.environ[_VARIABLE] = tag
    try:
        yield
    finally:
        del os.environ[_VARIABLE]
        guard.communicate(timeout=_FINISH_SECONDS)


def _guard(tag: str) -> None:
    # These reach the whole process group, and the guard must outlast the others.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.stdin.read()
    # One may start another while a round goes on.
    for _ in range(_ROUNDS):
        _kill_descendants(tag)


def _kill_descendants(tag: str) -> None:
    found = [each for each in psutil.process_iter(["environ"]) if (each.info["environ"] or {}).get(_VARIABLE) == tag]
    for process in found:
        with contextlib.suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    _guard(sys.argv[1])
