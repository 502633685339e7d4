"""Which files make up each delivery that has not been audited yet."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from data_catalog.catalog.entry import DeliverySettings, Entry
from data_catalog.locations import Location
from data_catalog.sources.listing import Listing, Shard, list_source
from data_catalog.sources.parts import format_of
from data_catalog.sources.reading import data_shards
from data_catalog.store.history import History
from roca.errors import InputError, quote_names
from roca.features.labels import natural_order
from roca.report.model import VersionSummary
from roca.settings import Frozen

# A copy of a finished folder may write the marker a moment before the last shard.
_MARKER_SLACK = timedelta(seconds=2)


class Manifest(Frozen):
    """A version's `delivery.json`."""

    # The stamp of each file that was audited.
    files: dict[str, str]
    # All that this and earlier versions have covered: stamps of files, or under `partition` of partitions.
    seen: dict[str, str]
    settings: str


@dataclass(frozen=True)
class Delivery:
    root: Location
    shards: list[Shard]
    # None for the whole source.
    name: str | None
    manifest: Manifest


@dataclass(frozen=True)
class Arrivals:
    pending: list[Delivery]
    # Why some files are not audited yet.
    waiting: list[str]
    # When the newest complete delivery was written.
    newest: datetime | None


def whole_source(source: Location) -> Delivery:
    listing = list_source(source)
    return Delivery(listing.root, listing.shards, None, Manifest(files=_stamps(listing.shards), seen={}, settings=""))


def last_manifest(history: History) -> Manifest | None:
    latest = history.latest()
    return Manifest.model_validate_json(history.file(latest, "delivery.json").read()) if latest else None


def newest_delivery(history: History, entry: Entry) -> VersionSummary | None:
    """The version whose gates stand. A backfill of an old partition must not clear the newest one's alert."""
    if entry.delivery.kind != "partition":
        return history.latest()
    return max(history.all(), key=lambda v: (natural_order(v.delivery or ""), v.version), default=None)


def find_arrivals(source: Location, entry: Entry, last: Manifest | None, again: bool) -> Arrivals:
    """`again` repeats the last delivery even if nothing has changed, as a change of settings also does."""
    listing, kind, settings = list_source(source), entry.delivery.kind, entry.digest()
    groups, waiting = _complete_groups(listing, entry.delivery)
    times = [shard.modified for shards in groups.values() for shard in data_shards(shards) if shard.modified]
    seen, again = last.seen if last else {}, again or (last is not None and last.settings != settings)

    def delivery(name: str | None, shards: list[Shard], covered: dict[str, str]) -> Delivery:
        return Delivery(listing.root, shards, name, Manifest(files=_stamps(shards), seen=covered, settings=settings))

    pending = []
    if kind == "snapshot":
        pending = [delivery(None, s, {}) for s in groups.values() if again or not last or last.files != _stamps(s)]
    elif kind == "new_files":
        ready = [shard for shards in groups.values() for shard in data_shards(shards)]
        fresh = [shard for shard in ready if seen.get(shard.name) != shard.stamp]
        if shards := fresh or [shard for shard in ready if again and last and shard.name in last.files]:
            name = shards[0].name if len(shards) == 1 else f"{len(shards):,} new files"
            pending = [delivery(name, shards, _stamps(shards))]
    else:
        stamps = {name: _digest(shards) for name, shards in groups.items()}
        fresh_names = [name for name in groups if seen.get(name) != stamps[name]] or list(groups)[-1:] * again
        pending = [delivery(name, groups[name], {name: stamps[name]}) for name in fresh_names]
    return Arrivals(pending, waiting, max(times, default=None))


def with_history(delivery: Delivery, last: Manifest | None) -> Delivery:
    """The delivery as it is published: it also carries all that earlier versions have covered."""
    manifest = delivery.manifest.model_copy(update={"seen": (last.seen if last else {}) | delivery.manifest.seen})
    return Delivery(delivery.root, delivery.shards, delivery.name, manifest)


def check_unchanged(source: Location, entry: Entry, delivery: Delivery) -> None:
    now = list_source(source).shards
    if entry.delivery.kind == "partition":
        now = [shard for shard in now if _partition(shard, entry.delivery) == delivery.name]
    elif entry.delivery.kind == "new_files":
        now = [shard for shard in now if shard.name in delivery.manifest.files]
    now = [shard for shard in now if shard.name.rpartition("/")[2] != entry.delivery.marker]
    if changed := sorted({name for name, _ in _stamps(now).items() ^ delivery.manifest.files.items()}):
        raise InputError(
            f"{quote_names(changed)} changed during the audit, so nothing was published. "
            "Run it again when the delivery is complete, or require a marker file in the catalog."
        )


def _complete_groups(listing: Listing, settings: DeliverySettings) -> tuple[dict[str, list[Shard]], list[str]]:
    """The files of each partition, or under "" of the whole source, that are fully written."""
    groups: dict[str, list[Shard]] = defaultdict(list, {} if settings.kind == "partition" else {"": []})
    for shard in listing.shards:
        if shard.name.rpartition("/")[2] != settings.marker:
            groups[_partition(shard, settings) if settings.kind == "partition" else ""].append(shard)
    if settings.kind == "partition" and (loose := data_shards(groups.pop("", []))):
        raise InputError(f"{quote_names(s.name for s in loose)} lies in no partition's folder, {settings.depth} deep.")
    complete, waiting = {}, []
    for name, shards in groups.items():
        ready = shards
        if settings.marker:
            marker = listing.root / f"{name}/{settings.marker}".lstrip("/")
            written = list_source(marker).shards[0].modified if marker.exists() else None
            late = [
                s for s in data_shards(shards) if not written or (s.modified and s.modified > written + _MARKER_SLACK)
            ]
            if late or not written:
                waiting.append(f"{marker} is older than {late[0].name}" if written else f"{marker} is not there yet")
                ready = (
                    [shard for shard in shards if shard not in late] if written and settings.kind == "new_files" else []
                )
                if not ready:
                    continue
        if data_shards(ready) or settings.kind == "snapshot":
            complete[name] = ready
    return complete, waiting


def _partition(shard: Shard, settings: DeliverySettings) -> str:
    folders = shard.name.split("/")[:-1]
    return "/".join(folders[: settings.depth]) if len(folders) >= settings.depth else ""


def _stamps(shards: Sequence[Shard]) -> dict[str, str]:
    """Of the files that can hold data. A log or a note beside them changes nothing."""
    tables = data_shards(shards)
    return {shard.name: shard.stamp for shard in shards if shard in tables or format_of(shard.name) == "image"}


def _digest(shards: Sequence[Shard]) -> str:
    return hashlib.sha256(json.dumps(_stamps(shards)).encode()).hexdigest()[:16]
