"""A source that is a Delta or Iceberg table: which of its current files make up each delivery."""

import contextlib
import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from data_catalog.sources.protocol import Arrivals, Manifest, StoredPart
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.settings import DeliverySettings
from data_catalog.sources.tables.delivery import TableDelivery, check_delivery_settings, due_partitions, due_snapshot
from data_catalog.storage.locations import Location
from roca.errors import InputError, Unavailable


@dataclass(frozen=True)
class TableFile:
    """A data file, less the rows that were deleted from it."""

    path: str
    # Its path and its deletes.
    stamp: str
    size: int
    # The value of each partition field, as text, or None where it is missing.
    partition: Mapping[str, str | None]
    # Where the table's metadata says.
    rows: int | None = None


@dataclass(frozen=True)
class TableVersion:
    # Those of the last commit that changed the rows. Upkeep, such as compaction, is no delivery.
    stamp: str
    written: datetime
    partition_fields: Sequence[str]
    files: Sequence[TableFile]
    # Gives the parts that hold the rows of all the files, or of one partition's.
    parts_of: Callable[[Sequence[TableFile]], Sequence[StoredPart]]


@dataclass(frozen=True)
class LakehouseSource:
    location: Location
    delivery: DeliverySettings
    read: ReadSettings
    current_version: Callable[[Location, ReadSettings], TableVersion]

    def __str__(self) -> str:
        return str(self.location)

    def whole(self) -> TableDelivery:
        version = self.current_version(self.location, self.read)
        return _delivery(None, version.stamp, version.files, version)

    def find_arrivals(self, last: Manifest | None, again: bool) -> Arrivals:
        check_delivery_settings(self.delivery)
        version = self.current_version(self.location, self.read)
        if self.delivery.kind == "snapshot":
            return due_snapshot(_delivery(None, version.stamp, version.files, version), version.written, last, again)
        partitions = [self._partition(name, files, version) for name, files in self._partitions(version).items()]
        return due_partitions(partitions, version.written, last, again)

    def _partition(self, name: str, files: Sequence[TableFile], version: TableVersion) -> TableDelivery:
        delivery = _delivery(name, _digest(files), files, version)
        fields = set(version.partition_fields[: self.delivery.depth])
        if all(fields <= file.partition.keys() for file in files):
            return delivery
        warning = "These rows are from before the table was partitioned as it is now. Other deliveries lack them."
        return replace(delivery, warnings=[warning])

    def _partitions(self, version: TableVersion) -> dict[str, list[TableFile]]:
        if len(version.partition_fields) < self.delivery.depth:
            raise InputError(
                f"{self} has {len(version.partition_fields)} partition columns, but delivery.depth is "
                f"{self.delivery.depth}. Audit a table without partitions as a snapshot."
            )
        fields = version.partition_fields[: self.delivery.depth]
        partitions = defaultdict(list)
        for file in version.files:
            partitions["/".join(f"{field}={file.partition.get(field) or ''}" for field in fields)].append(file)
        return partitions


def _delivery(name: str | None, stamp: str, files: Sequence[TableFile], version: TableVersion) -> TableDelivery:
    parts = version.parts_of(files) if files else []
    sizes = [file.size for file in files]
    return TableDelivery(name, stamp, parts, size=sum(sizes), sizes=sizes if len(sizes) == len(parts) else ())


def _digest(files: Sequence[TableFile]) -> str:
    return hashlib.sha256("\n".join(sorted(file.stamp for file in files)).encode()).hexdigest()[:16]


@contextlib.contextmanager
def reading_table(table: Location, table_format: str) -> Iterator[None]:
    """Turn whatever the table's library raises into one line without secrets."""
    try:
        with table.explained("read"):
            yield
    except (InputError, Unavailable):
        raise
    except Exception as error:
        raise InputError(f"Cannot read the {table_format} table {table}: {table.reason(error)}") from None
