"""What a listing says about one file, in the same terms for every kind of storage."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Self

# What fsspec says about one file. The keys differ from one kind of storage to the next.
Details = Mapping[str, Any]
UNKNOWN_SIZE = -1
_TIME_KEYS = ("mtime", "LastModified", "last_modified", "updated")
# The last is the Hugging Face hub's.
_CONTENT_KEYS = ("ETag", "etag", "blob_id")


@dataclass(frozen=True)
class FileInfo:
    size: int
    modified: datetime | None
    # What storage derives from the content, if anything.
    etag: str | None

    @classmethod
    def of(cls, details: Details) -> Self:
        size = details.get("size")
        etag = next((str(details[key]) for key in _CONTENT_KEYS if details.get(key)), None)
        return cls(UNKNOWN_SIZE if size is None else size, _modification_time(details), etag)

    @property
    def stamp(self) -> str:
        """Changes whenever the content does: the ETag, or size and time."""
        seconds = self.modified.timestamp() if self.modified else ""
        return self.etag or f"{self.size}@{seconds}"


def _modification_time(details: Details) -> datetime | None:
    time = next((details[key] for key in _TIME_KEYS if details.get(key)), None)
    if isinstance(time, int | float):
        return datetime.fromtimestamp(time, UTC)
    if isinstance(time, str):
        return datetime.fromisoformat(time)
    if time is None and "Last-Modified" in details:
        with contextlib.suppress(ValueError):
            stated = parsedate_to_datetime(details["Last-Modified"])
            return stated if stated.tzinfo else stated.replace(tzinfo=UTC)
    return time
