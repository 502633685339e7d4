"""Remove caches and stored row samples. Reports are never touched."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from data_catalog.sources.listing import list_source
from data_catalog.store.history import History, Store
from roca.report.model import VersionSummary


@dataclass(frozen=True)
class Pruned:
    files: int
    bytes: int


def prune(store: Store, older_than: timedelta, references_too: bool, dry_run: bool) -> Pruned:
    """The sample of each data set's reference stays, unless `references_too`: the next audit needs it."""
    folders, spared = [store.embeddings, store.staging], set()
    for history in map(store.dataset, store.names()):
        folders.append(history.folder / "samples")
        if not references_too:
            spared |= {history.sample_file(version.folder).path for version in _references(history)}
    cutoff, listings = datetime.now(UTC) - older_than, [list_source(folder) for folder in folders if folder.exists()]
    old = [
        file
        for listing in listings
        for file in listing.shards + listing.hidden
        if file.modified and file.modified <= cutoff and file.location.path not in spared
    ]
    for file in () if dry_run else old:
        file.location.remove()
    return Pruned(len(old), sum(file.size for file in old))


def _references(history: History) -> list[VersionSummary]:
    latest = history.latest()
    pinned = history.report(latest).entry.get("compare", {}).get("reference") if latest else None
    return [version for version in (history.reference(None), history.reference(pinned)) if version]
