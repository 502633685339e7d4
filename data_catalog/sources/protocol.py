"""What an audit needs of a source. Files are one kind; lakehouse tables and databases are others."""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

import pyarrow as pa
from pydantic import Field

from data_catalog.storage.locations import Location
from roca.runtime.executor import Map
from roca.settings import Frozen
from roca.table.parts import Part

# What one process can read of a delivery in a few seconds: all of it, one column of it, or only its first rows.
Effort = Literal["small", "columnar", "large"]
SMALL_BYTES = 32 << 20


class Manifest(Frozen):
    """What has been audited, from which a source tells what is new."""

    # The last delivery's `stamps`.
    files: dict[str, str]
    # The `covers` of all deliveries.
    seen: dict[str, str]
    # A digest of the settings that shaped the result.
    settings: str
    # The stamps of the images that the last delivery's rows name, by their paths from the source's folder.
    images: dict[str, str] = Field(default_factory=dict)


class StoredPart(Part, Protocol):
    """A part that holds no rows and no connection, so that it is cheap to send to a worker."""

    @property
    def folder(self) -> Location:
        """What the paths of images in its rows are relative to."""

    @property
    def root(self) -> Location:
        """The source's folder, in which those images are expected."""

    def without(self, columns: Sequence[str]) -> "StoredPart":
        """The same rows, for a caller that has no use for these columns. They are skipped if that is cheaper."""


@dataclass(frozen=True)
class Split:
    parts: Sequence[StoredPart]
    # What was left out, by name, with the reason.
    skipped: Mapping[str, str]
    warnings: Sequence[str] = ()
    # The stored bytes of each part's file, where the parts are files.
    sizes: Sequence[int] = ()


class Delivery(Protocol):
    """The rows that become one version."""

    @property
    def name(self) -> str | None:
        """None for the whole source."""

    @property
    def stamps(self) -> Mapping[str, str]:
        """Something that changes with the content, for each shard by name."""

    @property
    def covers(self) -> Mapping[str, str]:
        """What the source wants to find in `Manifest.seen` once this delivery is published."""

    @property
    def effort(self) -> Effort: ...

    def first_batches(self) -> Iterator[tuple[StoredPart, pa.Table]]:
        """Yield rows from the start, reading no further than they are asked for."""

    def split(self, run: Map) -> Split:
        """Divide the rows into parts, in a fixed order."""

    def check_unchanged(self, may_grow: bool = False) -> None:
        """Raise an InputError if the rows are no longer those that were found. `may_grow` allows new files."""


@contextlib.contextmanager
def read_unchanged(*deliveries: Delivery) -> Iterator[None]:
    """Raise if the reads within may have seen two states of a delivery. Files that come meanwhile are not read."""
    try:
        yield
    except (ValueError, IndexError):
        # A file that changed between two reads can fail in any way. Then that is the thing to say.
        _check_each(deliveries)
        raise
    _check_each(deliveries)


def _check_each(deliveries: Sequence[Delivery]) -> None:
    for delivery in deliveries:
        delivery.check_unchanged(may_grow=True)


@dataclass(frozen=True)
class Arrivals:
    # Oldest first.
    pending: Sequence[Delivery]
    # Why some data is not audited yet.
    waiting: Sequence[str]
    # When the newest complete delivery was written.
    newest: datetime | None
    # The name of each partition or file that the source holds now, as in a delivery's `covers`.
    held: Collection[str] = ()
    # When the rows last changed, where that is known of the source as a whole but not of its newest delivery.
    changed: datetime | None = None


class Source(Protocol):
    def __str__(self) -> str:
        """Its name in a report, without secrets."""

    def find_arrivals(self, last: Manifest | None, again: bool) -> Arrivals:
        """Find what came after the `last` version. With `again`, the last delivery is due even if nothing came."""

    def whole(self) -> Delivery:
        """All that it holds now, as one delivery."""
