"""Tell what kind of source an address is. A table's library is imported only when one is met."""

import contextlib
import glob
from collections.abc import Iterable

from data_catalog.sources.file_source import FileSource
from data_catalog.sources.protocol import Delivery, Manifest, Source
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.settings import DeliverySettings
from data_catalog.sources.tables.delivery import require_extra
from data_catalog.sources.tables.lakehouse import LakehouseSource
from data_catalog.sources.tables.sql import SqlSource
from data_catalog.storage.drivers import POSTGRESQL, SQLITE_PREFIX, WEB
from data_catalog.storage.errors import Missing, Refused
from data_catalog.storage.locations import Location
from roca.errors import InputError

_METADATA_ENDING = ".metadata.json"


def open_source(location: Location, delivery: DeliverySettings, read: ReadSettings, label: str) -> Source:
    if location.protocol in (*POSTGRESQL, "sqlite") or read.table or read.query:
        return _open_database(location, delivery, read)
    if delivery.column:
        raise InputError("delivery.column is for a database. Files and lakehouse tables are cut by their partitions.")
    if _has(location, "_delta_log", ".json"):
        require_extra("deltalake", "delta", "a Delta table")
        from data_catalog.sources.tables import delta

        return LakehouseSource(location, delivery, read, delta.current_version)
    is_metadata = location.name.endswith(_METADATA_ENDING) and location.parent.name == "metadata"
    if (is_metadata and not glob.has_magic(location.name)) or _has(location, "metadata", _METADATA_ENDING):
        require_extra("pyiceberg", "iceberg", "an Iceberg table")
        from data_catalog.sources.tables import iceberg

        return LakehouseSource(location, delivery, read, iceberg.current_version)
    return FileSource(location, delivery, read, label)


def _has(location: Location, folder: str, ending: str) -> bool:
    """Whether the location has such a folder, with a file that ends so."""
    if location.protocol in WEB or "*" in location.name:
        return False
    # If the source itself is refused, listing it will say so.
    with contextlib.suppress(Refused):
        return any(child.name.endswith(ending) for child in (location / folder).children())
    return False


def _open_database(location: Location, delivery: DeliverySettings, read: ReadSettings) -> SqlSource:
    if bool(read.table) == bool(read.query):
        raise InputError("Say what to read from the database, with either --table or --query.")
    require_extra("adbc_driver_manager", "sql", "a database")
    if location.protocol in POSTGRESQL:
        from data_catalog.sources.tables.postgresql import PostgreSQL

        return SqlSource(PostgreSQL(location, read.table, read.query), delivery, folder=Location.of("."))
    from data_catalog.sources.tables.sqlite import SQLite

    file = Location.of(location.url.removeprefix(SQLITE_PREFIX), secrets=location.secrets)
    if not file.is_local:
        raise InputError(f"A database is postgresql://HOST/NAME, {SQLITE_PREFIX}PATH, or the path of a SQLite file.")
    if not file.exists():
        raise Missing(f"Cannot read {file}: it does not exist")
    return SqlSource(SQLite(file, read.table, read.query), delivery, folder=file.parent)


def find_delivery(source: Source, files: Iterable[str], settings: str, name: str | None) -> Delivery:
    """Find an audited delivery again. The source is asked what is due, as if all but this delivery had been audited."""
    everything = source.find_arrivals(None, again=True).pending
    wanted = {name, *files}
    seen = {key: stamp for each in everything for key, stamp in each.covers.items() if key not in wanted}
    pending = source.find_arrivals(Manifest(files={}, seen=seen, settings=settings), again=False).pending
    for delivery in pending:
        if delivery.name == name:
            return delivery
    raise Missing(f"{source} no longer holds {name or 'a complete delivery'}.")
