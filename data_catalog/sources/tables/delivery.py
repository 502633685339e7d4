"""A delivery that is a table's rows, or some of them."""

import importlib.util
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import pyarrow as pa

from data_catalog.sources.protocol import SMALL_BYTES, Arrivals, Effort, Manifest, Split, StoredPart
from data_catalog.sources.settings import DeliverySettings
from roca.errors import InputError
from roca.runtime.executor import Map
from roca.table.labels import natural_order

_WHOLE = "table"
_FEW_PARTS = 100


@dataclass(frozen=True)
class TableDelivery:
    name: str | None
    # Changes whenever the rows do.
    stamp: str
    parts: Sequence[StoredPart]
    # In bytes, roughly.
    size: int
    # Gives the stamp as it is now. A version of a lakehouse table never changes, and needs none.
    stamp_again: Callable[[], str] | None = None
    warnings: Sequence[str] = ()
    # Of each part, where the parts are files.
    sizes: Sequence[int] = ()

    @property
    def stamps(self) -> Mapping[str, str]:
        return {self.name or _WHOLE: self.stamp}

    @property
    def covers(self) -> Mapping[str, str]:
        return self.stamps if self.name else {}

    @property
    def effort(self) -> Effort:
        return "small" if self.size <= SMALL_BYTES and len(self.parts) <= _FEW_PARTS else "large"

    def first_batches(self) -> Iterator[tuple[StoredPart, pa.Table]]:
        return ((part, table) for part in self.parts for table in part.tables())

    def split(self, run: Map) -> Split:
        return Split(self.parts, skipped={}, warnings=self.warnings, sizes=self.sizes)

    def check_unchanged(self, may_grow: bool = False) -> None:
        """Each pass asks for the rows anew, so even added ones would be seen by some passes and not by others."""
        if self.stamp_again and self.stamp_again() != self.stamp:
            raise InputError(
                f"The rows of {self.name or 'the table'} changed during the run, so there is no result. "
                "Run it again when they are complete, or give a query that selects only finished rows."
            )


def due_snapshot(whole: TableDelivery, written: datetime, last: Manifest | None, again: bool) -> Arrivals:
    is_new = last is None or last.files != whole.stamps
    return Arrivals([whole] if is_new or again else [], waiting=[], newest=written if is_new else None, changed=written)


def due_partitions(
    partitions: Sequence[TableDelivery], written: datetime, last: Manifest | None, again: bool
) -> Arrivals:
    """`written` is the table's last change, which dates the newest partition only if that has changed."""
    if last and not partitions:
        raise InputError("The table holds no rows any more. Was it emptied?")
    in_order = sorted(partitions, key=lambda partition: natural_order(partition.name or ""))
    seen = last.seen if last else {}
    pending = [partition for partition in in_order if not partition.covers.items() <= seen.items()]
    newest = written if pending and pending[-1] is in_order[-1] else None
    due = in_order[-1:] if again and not pending else pending
    held = {name for partition in partitions for name in partition.covers}
    return Arrivals(due, waiting=[], newest=newest, held=held, changed=written)


def check_delivery_settings(delivery: DeliverySettings) -> None:
    if delivery.kind == "new_files" or delivery.marker:
        raise InputError("A table has no new files and no marker. Its delivery.kind is snapshot or partition.")


def require_extra(package: str, extra: str, purpose: str) -> None:
    if not importlib.util.find_spec(package):
        raise InputError(f'Reading {purpose} needs another package: pip install ".[{extra}]" in the RoCA folder')
