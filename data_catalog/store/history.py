"""The versioned report store. docs/store.md describes its layout.

A version's files go into a folder of their own. The version exists from the moment that its one small record is
created, which only one writer can do. So it appears whole or not at all, and racing writers each get a number.
"""

import contextlib
import json
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from data_catalog.locations import Location, StorageUnavailable
from roca.errors import InputError, suggest
from roca.report.model import SCHEMA_VERSION, Report, VersionSummary
from roca.shift.batch import Batch

_NAME = re.compile(r"[^\W_][\w.-]{0,99}(?<!\.)")


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def check_name(name: str) -> str:
    if not is_name(name):
        raise InputError(
            f"{name!r} cannot name a data set. Use up to 100 letters, digits, dots, dashes and underscores, "
            "starting with a letter or digit."
        )
    return name


def parquet_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return bytes(sink.getvalue())


@dataclass(frozen=True)
class Draft:
    """A version's content. Its files name its number and its folder, so it is made for each try."""

    summary: VersionSummary
    files: Mapping[str, bytes]


@dataclass(frozen=True)
class Store:
    root: Location

    @property
    def embeddings(self) -> Location:
        return self.root / "cache" / "embeddings"

    @property
    def staging(self) -> Location:
        return self.root / "cache" / "staging"

    def dataset(self, name: str) -> "History":
        return History(name, self.root / "datasets" / check_name(name))

    def names(self) -> list[str]:
        return [child.name for child in (self.root / "datasets").children() if is_name(child.name)]

    def existing(self, name: str) -> "History":
        if not (history := self.dataset(name)).latest_number():
            raise InputError(f"The store {self.root} has no data set {name!r}. {suggest(name, self.names())}")
        return history

    def probe(self, check: Callable[[Location], None] = lambda probe: None) -> None:
        """Fail now if the store cannot be written. `check` is handed a file that exists during the call."""
        probe = self.root / f".probe-{uuid.uuid4().hex}"
        try:
            probe.write(b"probe")
        except InputError as error:
            raise InputError(str(error).replace(str(probe), f"to the store {self.root}")) from None
        try:
            check(probe)
        finally:
            probe.remove()


@dataclass(frozen=True)
class History:
    """The versions of one data set."""

    name: str
    folder: Location

    def record(self, version: int) -> Location:
        return self.folder / "versions" / f"{version}.json"

    def latest_number(self) -> int:
        """0 if there is no version. A hint says where to start looking; a stale or damaged one only costs time."""
        hint = (self.folder / "latest").read_if_present() or b""
        number = int(hint) if hint.isdigit() and self.record(int(hint)).exists() else 0
        while self.record(number + 1).exists():
            number += 1
        return number

    def summary(self, version: int) -> VersionSummary:
        if (stored := self.record(version).read_if_present()) is None:
            raise InputError(f"{self.name} has no version {version}. Its latest is {self.latest_number()}.")
        return _parse(VersionSummary, stored, self.record(version))

    def newest_first(self) -> Iterator[VersionSummary]:
        return (self.summary(version) for version in range(self.latest_number(), 0, -1))

    def latest(self) -> VersionSummary | None:
        return next(self.newest_first(), None)

    def reference(self, pinned: int | None) -> VersionSummary | None:
        """What a new delivery is held against: the pinned version, or the last that passed its gates."""
        return self.summary(pinned) if pinned else next((v for v in self.newest_first() if v.passed), None)

    def all(self) -> list[VersionSummary]:
        """Oldest first. Those that the history page has seen come from one file."""
        try:
            known = [VersionSummary(**v) for v in json.loads((self.folder / "history.json").read_if_present() or "[]")]
        except ValueError:
            known = []
        latest = self.latest_number()
        return known[:latest] + [self.summary(version) for version in range(len(known) + 1, latest + 1)]

    def file(self, version: VersionSummary, name: str) -> Location:
        return self.folder / version.folder / name

    def report(self, version: VersionSummary) -> Report:
        file = self.file(version, "report.json")
        return _parse(Report, file.read(), file)

    def sample_file(self, folder: str) -> Location:
        return self.folder / "samples" / f"{folder}.parquet"

    def batch(self, version: VersionSummary) -> Batch | None:
        """The version's stored sample, if it was kept and has not been pruned."""
        if (stored := self.sample_file(version.folder).read_if_present()) is None:
            return None
        data = self.report(version).dataset
        return Batch(pq.ParquetFile(pa.BufferReader(stored)).read(), data, data.label)

    def publish(self, draft_for: Callable[[int, str], Draft], sample: pa.Table | None) -> VersionSummary:
        """`draft_for(version, folder)` is called again whenever another writer takes the number first."""
        sample_bytes = None if sample is None else parquet_bytes(sample)
        while True:
            version = self.latest_number() + 1
            folder = f"v{version}-{uuid.uuid4().hex[:8]}"
            draft = draft_for(version, folder)
            for name, content in draft.files.items():
                (self.folder / folder / name).write(content)
            if sample_bytes is not None:
                self.sample_file(folder).write(sample_bytes)
            if self.record(version).create(draft.summary.model_dump_json().encode()):
                # Only a hint. Failing over it would have the version published a second time.
                with contextlib.suppress(StorageUnavailable):
                    (self.folder / "latest").write(str(version).encode())
                return draft.summary
            (self.folder / folder).remove()
            self.sample_file(folder).remove()


def _parse(model: Any, stored: bytes, file: Location) -> Any:
    try:
        content = json.loads(stored)
        if content["schema_version"] > SCHEMA_VERSION:
            raise InputError(
                f"{file} is in store format {content['schema_version']}, and this RoCA reads formats up to "
                f"{SCHEMA_VERSION}. Upgrade RoCA."
            )
        return model.model_validate(content)
    except (json.JSONDecodeError, UnicodeError, ValidationError, KeyError, TypeError):
        raise InputError(f"{file} is damaged: it is not what RoCA wrote.") from None
