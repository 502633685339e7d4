"""A source that is a file, a folder or a glob: which of its files make up each delivery."""

import functools
import hashlib
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from data_catalog.secrets.hiding import hide_in_name
from data_catalog.sources.file_delivery import FileDelivery, stamps_of
from data_catalog.sources.formats import format_of
from data_catalog.sources.image_classes import LABEL
from data_catalog.sources.layouts import data_shards
from data_catalog.sources.linked_images import have_changed
from data_catalog.sources.listing import Listing, Shard, list_source
from data_catalog.sources.names import is_image
from data_catalog.sources.protocol import Arrivals, Manifest
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.settings import DeliverySettings
from data_catalog.storage.errors import Refused
from data_catalog.storage.locations import Location
from roca.errors import InputError, quote_names
from roca.table.labels import natural_order

# A copy of a finished folder may write the marker a moment before the last shard.
_MARKER_SLACK = timedelta(seconds=2)
# Files are grouped by their partition. This is the group of those in none, and of all where there are no partitions.
_UNPARTITIONED = ""
_DIGITS = re.compile(r"\d+")
_Groups = Mapping[str, list[Shard]]


@dataclass(frozen=True)
class FileSource:
    location: Location
    delivery: DeliverySettings
    read: ReadSettings
    label: str = LABEL

    def __str__(self) -> str:
        return str(self.location)

    def whole(self) -> FileDelivery:
        listing = list_source(self.location)
        whole = FileDelivery(None, listing.root, listing.shards, {}, self.read, self._list)
        return replace(whole, label=self.label, hidden=listing.hidden, faults=list(listing.faults.values()))

    def find_arrivals(self, last: Manifest | None, again: bool) -> Arrivals:
        listing = list_source(self.location)
        groups, waiting = self._complete_groups(listing.root, listing.shards)
        find_pending = {"snapshot": self._snapshot, "new_files": self._new_files, "partition": self._partitions}
        pending = find_pending[self.delivery.kind](listing.root, groups, last, again)
        if last and all(each.stamps != last.files for each in pending) and have_changed(listing.root, last.images):
            # With no history, every partition is found. The other kinds give their last delivery again.
            history = None if self.delivery.kind == "partition" else last
            candidates = find_pending[self.delivery.kind](listing.root, groups, history, True)
            pending = [each for each in candidates if each.stamps == last.files] + pending
        if self.delivery.kind == "partition" and last and not (groups or waiting or listing.faults):
            raise InputError(f"{self} holds no partition any more. Was it emptied, or has it moved?")
        pending = [self._with_surroundings(each, listing) for each in self._with_unlisted(pending, listing)]
        return Arrivals(pending, waiting, newest=_newest_time(groups), held=self._held(listing))

    def _with_unlisted(self, pending: list[FileDelivery], listing: Listing) -> list[FileDelivery]:
        """A partition that cannot be listed in full is due in every run, and fails it. The others go on."""
        if not listing.faults:
            return pending
        if self.delivery.kind != "partition":
            raise Refused(next(iter(listing.faults.values())))
        due = {delivery.name: delivery for delivery in pending}
        for name in map(self._partition_around, listing.faults):
            due.setdefault(name, FileDelivery(name, listing.root, [], {}, self.read, list))
        return sorted(due.values(), key=lambda delivery: natural_order(delivery.name or ""))

    def _with_surroundings(self, delivery: FileDelivery, listing: Listing) -> FileDelivery:
        if self.delivery.kind != "partition":
            return replace(delivery, label=self.label, hidden=listing.hidden)
        hidden = [shard for shard in listing.hidden if shard.name.startswith(f"{delivery.name}/")]
        faults = [reason for name, reason in listing.faults.items() if self._partition_around(name) == delivery.name]
        return replace(delivery, label=self.label, hidden=hidden, faults=faults)

    def _held(self, listing: Listing) -> set[str]:
        names = [*(shard.name for shard in listing.shards), *listing.faults]
        return set(map(self._partition_around, names) if self.delivery.kind == "partition" else names)

    def _partition_around(self, name: str) -> str:
        return "/".join(name.split("/")[: self.delivery.depth])

    def _snapshot(self, root: Location, groups: _Groups, last: Manifest | None, again: bool) -> list[FileDelivery]:
        if _UNPARTITIONED not in groups:
            return []
        shards = groups[_UNPARTITIONED]
        if last and not again and stamps_of(shards) in (last.files, self._with_hidden_names(last.files)):
            return []
        return [FileDelivery(None, root, shards, {}, self.read, self._list)]

    def _with_hidden_names(self, stamps: Mapping[str, str]) -> dict[str, str]:
        """An older record may hold a file's name with a secret in it."""
        return {hide_in_name(name, self.location.secrets): stamp for name, stamp in stamps.items()}

    def _new_files(self, root: Location, groups: _Groups, last: Manifest | None, again: bool) -> list[FileDelivery]:
        ready = data_shards(groups.get(_UNPARTITIONED, []))
        seen = last.seen if last else {}
        shards = [shard for shard in ready if seen.get(shard.name) != shard.stamp]
        if not shards and again and last:
            shards = [shard for shard in ready if shard.name in last.files]
        if not shards:
            return []
        name = shards[0].name if len(shards) == 1 else f"{len(shards):,} new files"
        stamps = stamps_of(shards)
        return [FileDelivery(name, root, shards, stamps, self.read, functools.partial(self._list_named, stamps))]

    def _partitions(self, root: Location, groups: _Groups, last: Manifest | None, again: bool) -> list[FileDelivery]:
        deliveries = []
        for name, shards in groups.items():
            list_again = functools.partial(self._list_partition, name)
            deliveries.append(FileDelivery(name, root, shards, {name: _digest(shards)}, self.read, list_again))
        seen = last.seen if last else {}
        pending = [delivery for delivery in deliveries if not delivery.covers.items() <= seen.items()]
        if not pending and again:
            return deliveries[-1:]
        return pending

    def _complete_groups(self, root: Location, shards: Sequence[Shard]) -> tuple[_Groups, list[str]]:
        """Group the files that are fully written. Also gives the reasons for which others must wait."""
        complete = {}
        waiting = []
        for name, group in self._group(shards).items():
            ready, reason = self._ready_files(root, name, group)
            if reason:
                waiting.append(reason)
            # An empty snapshot is delivered all the same, so that reading it says what is wrong.
            if data_shards(ready) or (self.delivery.kind == "snapshot" and not reason):
                complete[name] = ready
        return complete, waiting

    def _group(self, shards: Sequence[Shard]) -> _Groups:
        shards = self._without_markers(shards)
        if self.delivery.kind != "partition":
            return {_UNPARTITIONED: shards}
        groups = defaultdict(list)
        for shard in shards:
            groups[self._partition_of(shard)].append(shard)
        loose = data_shards(groups.pop(_UNPARTITIONED, []))
        if any(_has_known_ending(shard) for shard in shards):
            loose = [shard for shard in loose if _has_known_ending(shard)]
        if loose:
            names = quote_names(shard.name for shard in loose)
            raise InputError(f"{names} lies in no partition's folder, {self.delivery.depth} deep.")
        return groups

    def _ready_files(self, root: Location, group: str, shards: list[Shard]) -> tuple[list[Shard], str | None]:
        """The files that the group's marker vouches for, and the reason if that is not all of them."""
        if not self.delivery.marker:
            return shards, None
        marker = root / f"{group}/{self.delivery.marker}".lstrip("/")
        written = list_source(marker).shards[0].modified if marker.exists() else None
        if written is None:
            return [], f"{marker} is not there yet"
        late = [shard for shard in data_shards(shards) if shard.modified and shard.modified > written + _MARKER_SLACK]
        if not late:
            return shards, None
        reason = f"{marker} is older than {late[0].name}"
        if self.delivery.kind == "new_files":
            return [shard for shard in shards if shard not in late], reason
        return [], reason

    def _partition_of(self, shard: Shard) -> str:
        *folders, _file_name = shard.name.split("/")
        if len(folders) < self.delivery.depth:
            return _UNPARTITIONED
        return "/".join(folders[: self.delivery.depth])

    def _without_markers(self, shards: Sequence[Shard]) -> list[Shard]:
        return [shard for shard in shards if posixpath.basename(shard.name) != self.delivery.marker]

    def _list(self) -> list[Shard]:
        return self._without_markers(list_source(self.location).shards)

    def _list_named(self, names: Collection[str]) -> list[Shard]:
        return [shard for shard in self._list() if shard.name in names]

    def _list_partition(self, name: str) -> list[Shard]:
        return [shard for shard in self._list() if self._partition_of(shard) == name]


def _has_known_ending(shard: Shard) -> bool:
    return format_of(shard.name) is not None or is_image(shard.name)


def _newest_time(groups: _Groups) -> datetime | None:
    """When the newest delivery was written. Where names tell the order, an old one that is written again is not it."""
    names = sorted(groups, key=natural_order)
    if len({_DIGITS.sub("0", name) for name in names}) == 1:
        names = names[-1:]
    return max(
        (shard.modified for name in names for shard in data_shards(groups[name]) if shard.modified), default=None
    )


def _digest(shards: Sequence[Shard]) -> str:
    return hashlib.sha256(json.dumps(stamps_of(shards)).encode()).hexdigest()[:16]
