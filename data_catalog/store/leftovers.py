"""Find what killed runs left in the store. Nothing that a running audit may still need counts."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from data_catalog.sources.listing import Shard, list_source
from data_catalog.storage.locations import DRAFT_ENDING, Location
from data_catalog.store.history import History
from data_catalog.store.root import PROBE_PREFIX, Store
from data_catalog.store.runs import NAME_SEPARATOR, read_markers


@dataclass(frozen=True)
class Leftover:
    location: Location
    remove: Callable[[], None]


def find_leftovers(store: Store, cutoff: datetime) -> list[Leftover]:
    """All of them. What only its age can tell from work in progress counts if it was written before the cutoff."""
    leftovers = abandoned_staging(store)
    folders = [store.root]
    for name in store.names():
        history = store.dataset(name)
        leftovers += abandoned_drafts(store, history, cutoff)
        folders += [history.folder, history.folder / "versions", history.folder / "accepted"]
    for folder in folders:
        for name, info in folder.files().items():
            is_temporary = name.startswith(PROBE_PREFIX) or (name.startswith(".") and name.endswith(DRAFT_ENDING))
            if is_temporary and info.modified and info.modified <= cutoff:
                leftovers.append(Leftover(folder / name, (folder / name).remove))
    return leftovers


def abandoned_staging(store: Store) -> list[Leftover]:
    """The staged blocks of runs that are over. A run writes its marker first, so the markers are listed last."""
    staged = [folder for folder in store.staging.children() if NAME_SEPARATOR in folder.name]
    if not staged:
        return []
    alive = {marker.name for marker in read_markers(store) if marker.is_alive()}
    return [Leftover(folder, folder.remove) for folder in staged if folder.name not in alive]


def abandoned_drafts(store: Store, history: History, cutoff: datetime | None = None, after: int = 0) -> list[Leftover]:
    """The folders whose number went to another folder and, given a cutoff, the old ones that nothing ever named.

    Only numbers above `after` count.
    """
    # In this order, since a run keeps its marker from before it writes a folder until after it writes the record.
    folders = history.folders()
    if any(marker.is_alive() for marker in read_markers(store, history.name)):
        return []
    winners = {version.version: version.folder for version in history.all() if version.folder in folders}
    latest = history.last_published()
    # A run writes only the number after the latest. So these were versions, and all their records are lost.
    if not winners and len(set(folders.values())) > 1:
        return []
    abandoned = []
    for folder, number in folders.items():
        if number <= after:
            continue
        place = history.folder / folder
        has_lost = number in winners and winners[number] != folder
        if has_lost or (cutoff and number > latest and files_before(cutoff, place) == files_in(place)):
            abandoned.append(Leftover(place, partial(history.remove_draft, folder)))
    return abandoned


def files_in(place: Location) -> list[Shard]:
    """The file itself, or all files below the folder."""
    if not place.exists():
        return []
    listing = list_source(place)
    return listing.shards + listing.hidden


def files_before(cutoff: datetime, place: Location) -> list[Shard]:
    return [file for file in files_in(place) if file.modified and file.modified <= cutoff]
