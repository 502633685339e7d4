"""Remove caches and stored row samples. Reports are never touched."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from data_catalog.locations import Location
from data_catalog.sources.listing import Shard, list_source
from data_catalog.store.history import History, Store
from roca.report.model import VersionSummary


@dataclass(frozen=True)
class Pruned:
    files: int
    bytes: int


def prune(store: Store, older_than: timedelta, references_too: bool, dry_run: bool) -> Pruned:
    """Remove old files. Each reference's sample stays unless `references_too`, since the next audit needs it."""
    folders = [store.embeddings, store.staging]
    spared = set()
    for name in store.names():
        history = store.dataset(name)
        folders.append(history.folder / "samples")
        if not references_too:
            spared |= {history.sample_file(version.folder).path for version in _references(history)}

    cutoff = datetime.now(UTC) - older_than
    old = [file for folder in folders for file in _files_before(cutoff, folder) if file.location.path not in spared]
    if not dry_run:
        for file in old:
            file.location.remove()
    return Pruned(files=len(old), bytes=sum(file.size for file in old))


def _files_before(cutoff: datetime, folder: Location) -> list[Shard]:
    if not folder.exists():
        return []
    listing = list_source(folder)
    return [file for file in listing.shards + listing.hidden if file.modified and file.modified <= cutoff]


def _references(history: History) -> list[VersionSummary]:
    """The last version that passed, and the one that the latest audit had pinned."""
    latest = history.latest()
    if latest is None:
        return []
    references = [history.reference(pinned=None)]
    compare = history.report(latest).entry.get("compare")
    pinned = compare.get("reference") if isinstance(compare, dict) else None
    if isinstance(pinned, int):
        references.append(history.reference(pinned))
    return [version for version in references if version]
