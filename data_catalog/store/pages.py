"""Keep the store's history pages and its index up to date."""

import json
from datetime import UTC, datetime

from data_catalog.store.history import History, Store
from roca.errors import InputError
from roca.report.overview import Standing, history_page, index_page
from roca.report.status import Status


def refresh_pages(store: Store, history: History) -> None:
    """Write the history and the index, each again until nothing was published meanwhile.

    So a slow writer cannot leave a page stale.
    """
    shown = None
    while (current := (history.all(), history.status())) != shown:
        versions, status = current
        records = [version.model_dump(mode="json") for version in versions]
        (history.folder / "history.json").write(json.dumps(records).encode())
        page = history_page(history.name, versions, status, datetime.now(UTC))
        (history.folder / "history.html").write(page.encode())
        shown = current
    indexed = None
    while (standings := _standings(store)) != indexed:
        (store.root / "index.html").write(index_page(standings, datetime.now(UTC)).encode())
        indexed = standings


def record_status(store: Store, history: History, status: Status) -> None:
    """A run that finds all as it was writes nothing."""
    if status != history.status():
        history.status_file.write(status.model_dump_json().encode())
        refresh_pages(store, history)


def _standings(store: Store) -> list[Standing]:
    standings = [_standing(store.dataset(name)) for name in store.names()]
    return [
        standing for standing in standings if standing.version or standing.status.failures or standing.status.is_late
    ]


def _standing(history: History) -> Standing:
    try:
        status = history.status()
        version = history.latest()
        if version and status.backfill and status.backfill.version == version.version:
            version = history.summary(status.backfill.newest)
    except InputError as error:
        # A neighbour that this release cannot read must not fail the audit of another data set.
        return Standing(history.name, None, Status(failures=[str(error)]))
    return Standing(history.name, version, status)
