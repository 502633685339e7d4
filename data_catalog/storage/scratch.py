"""A run's folder on each machine's own disk, for what the first pass over a source has fetched or parsed.

The processes of one machine share it. It only ever saves work: whatever is not in it is read from the source again.
"""

import atexit
import contextlib
import hashlib
import os
import shutil
import tempfile
import time
import uuid
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from data_catalog.storage.environment import whole_number_in

LIMIT_VARIABLE = "ROCA_SCRATCH_GIB"
# A folder that no run takes over, as from a killed `roca compare`, goes once nothing was added to it for this long.
ABANDONED_SECONDS = 3600
_DEFAULT_GIB = 8
_PREFIX = "roca-scratch-"
# So much of the disk stays free, and as much again as this process has taken.
_FREE_BYTES = 1 << 30
# The bytes that this process has written, by run.
_written: Counter[str] = Counter()


@dataclass(frozen=True)
class Scratch:
    run: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def _folder(self) -> Path:
        return Path(tempfile.gettempdir(), _PREFIX + _as_name(self.run))

    def _file(self, key: str) -> Path:
        return self._folder / _as_name(key)

    def read(self, key: str, offset: int = 0, size: int = -1) -> bytes | None:
        with contextlib.suppress(OSError), self._file(key).open("rb", buffering=0) as file:
            if _is_ours(self._folder):
                file.seek(offset)
                return file.read(size)
        return None

    def has_room_for(self, size: int) -> bool:
        taken = _written[self.run] + size
        with contextlib.suppress(OSError):
            return taken <= _limit() and shutil.disk_usage(self._folder.parent).free - size > _FREE_BYTES + taken
        return False

    def keep(self, key: str, content: bytes | memoryview) -> None:
        """Keep the content if there is room. Readers see all of it or none."""
        if not self.has_room_for(len(content)):
            return
        with contextlib.suppress(OSError):
            if self.run not in _written:
                _remove_abandoned()
            _written[self.run] += len(content)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            if _is_ours(self._folder):
                draft = self._folder / uuid.uuid4().hex
                draft.write_bytes(content)
                draft.replace(self._file(key))
                return
        # The folder now counts as full, so that readers stop fetching whole blocks in the hope of keeping them.
        _written[self.run] = _limit()

    def clear(self) -> None:
        _written.pop(self.run, None)
        shutil.rmtree(self._folder, ignore_errors=True)


def _as_name(text: str) -> str:
    """The text may hold slashes, or a URL with secrets."""
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _limit() -> int:
    return whole_number_in(LIMIT_VARIABLE, _DEFAULT_GIB) << 30


def _is_ours(folder: Path) -> bool:
    """Anyone may create a folder of this name. On Windows, each user has a temporary folder of their own."""
    return not hasattr(os, "getuid") or folder.lstat().st_uid == os.getuid()


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(_PREFIX + "*"):
        with contextlib.suppress(OSError):
            if _is_ours(folder) and time.time() - folder.lstat().st_mtime > ABANDONED_SECONDS:
                shutil.rmtree(folder)


@atexit.register
def _clear_all() -> None:
    for run in list(_written):
        Scratch(run).clear()
