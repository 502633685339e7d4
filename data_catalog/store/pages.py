"""Keep the store's own pages up to date."""

import contextlib
import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime

from data_catalog.store.history import History
from data_catalog.store.index import index_bytes
from data_catalog.store.root import Store
from roca.errors import InputError
from roca.report.model import VersionSummary
from roca.report.overview import DataSetState, history_page, index_page, version_pages
from roca.report.status import Status
from roca.report.templating import version_page
from roca.returns.listing import download_path

_DIGESTS = "pages/digests.json"


def refresh_pages(store: Store, history: History) -> None:
    """Write all that is derived from the data set's records, again until nothing was published meanwhile.

    So a slow writer cannot leave a page stale.
    """
    shown = None
    digests = _page_digests(history)
    while (current := (history.index(), history.status())) != shown:
        entries, status = current
        versions = [entry.summary for entry in entries]
        digests = _refresh_version_pages(history, versions, digests)
        page = history_page(history.name, versions, status, datetime.now(UTC))
        (history.folder / "history.html").write(page.encode())
        if versions:
            (history.folder / "latest").write(str(versions[-1].version).encode())
        refresh_index_page(store)
        # The index is written last, since it shows a later run that the pages were written.
        history.index_file.write(index_bytes(entries))
        shown = current


def refresh_version_pages(history: History) -> None:
    """Unlike `refresh_pages`, it leaves alone the files that may still know of a version whose record is lost."""
    _refresh_version_pages(history, history.all(), _page_digests(history))


def _page_digests(history: History) -> dict[str, str]:
    """Those of the versions' pages as they were last written. Without them, all are written again."""
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        return dict(json.loads((history.folder / _DIGESTS).read_if_present() or b""))
    return {}


def _refresh_version_pages(
    history: History, versions: Sequence[VersionSummary], known: dict[str, str]
) -> dict[str, str]:
    """Write only those that have changed, or are missing."""
    present = {f"pages/{name}" for name in (history.folder / "pages").files()}
    lists = {f"rows/{name}" for name in (history.folder / "rows").files()}
    with_lists = {version.version for version in versions if download_path(version.folder) in lists}
    pages = {
        version_page(number): page.encode()
        for number, page in version_pages(history.name, versions, with_lists).items()
    }
    digests = {path: hashlib.sha256(page).hexdigest()[:16] for path, page in pages.items()}
    for path, page in pages.items():
        if path not in present or known.get(path) != digests[path]:
            (history.folder / path).write(page, durable=False)
    if digests != known:
        (history.folder / _DIGESTS).write(json.dumps(digests).encode(), durable=False)
    return digests


def refresh_index_page(store: Store) -> None:
    shown = None
    while (standings := _standings(store)) != shown:
        (store.root / "index.html").write(index_page(standings, datetime.now(UTC)).encode())
        shown = standings


def are_pages_stale(store: Store, history: History) -> bool:
    """Whether a refresh is missing or was cut short, or a record has changed since."""
    entries = history.index()
    if not entries and not history.status_file.exists():
        return False
    pages = (history.folder / "history.html", store.root / "index.html")
    return history.index_file.read_if_present() != index_bytes(entries) or not all(page.exists() for page in pages)


def record_status(store: Store, history: History, status: Status) -> None:
    """A run that finds all as it was writes nothing."""
    if status != history.status():
        # Then the pages count as stale if this is cut short.
        (history.folder / "history.html").remove()
        history.status_file.write(status.model_dump_json().encode())
        refresh_pages(store, history)


def _standings(store: Store) -> list[DataSetState]:
    standings = [_standing(store.dataset(name)) for name in store.names()]
    return [
        standing for standing in standings if standing.version or standing.status.failures or standing.status.is_late
    ]


def _standing(history: History) -> DataSetState:
    try:
        status = history.status()
        version = history.latest()
        if version and status.backfill and status.backfill.version == version.version:
            version = history.summary(status.backfill.newest)
        unresolved = status.unresolved_among(history.all()) if status.unresolved else []
    except InputError as error:
        # A neighbour that this release cannot read must not fail the audit of another data set.
        return DataSetState(history.name, None, Status(failures=[str(error)]))
    if version and not (history.folder / _DIGESTS).exists():
        # The index links to these, which a data set that an earlier release wrote has yet to get.
        with contextlib.suppress(InputError):
            refresh_version_pages(history)
    failures = [*status.failures, *sorted(history.damage)]
    return DataSetState(history.name, version, status.model_copy(update={"failures": failures}), unresolved)
