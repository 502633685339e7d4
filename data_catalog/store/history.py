"""The versioned report store. docs/store.md describes its layout.

A version's files go into a folder of their own. The version exists from the moment that its one small record is
created, which only one writer can do. So it appears whole or not at all, and racing writers each get a number.
"""

import contextlib
import json
import re
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar

import pyarrow as pa
from pydantic import BaseModel, ValidationError

from data_catalog.locations import Location
from data_catalog.sources.protocol import Manifest
from data_catalog.storage_errors import StorageUnavailable
from data_catalog.store.parquet import parquet_bytes, parse_parquet
from roca.decision import Acceptance
from roca.errors import InputError, suggest
from roca.features.census import Census, census_of_sample
from roca.report.model import SCHEMA_VERSION, Report, VersionSummary
from roca.report.status import Status
from roca.shift.batch import Batch

MAX_NAME_LENGTH = 100
_NAME = re.compile(r"[^\W_][\w.-]*(?<!\.)")
_Stored = TypeVar("_Stored", Report, VersionSummary)
_Model = TypeVar("_Model", bound=BaseModel)


def is_name(name: str) -> bool:
    return len(name) <= MAX_NAME_LENGTH and bool(_NAME.fullmatch(name))


def check_name(name: str) -> str:
    if not is_name(name):
        raise InputError(
            f"{name!r} cannot name a data set. Use up to {MAX_NAME_LENGTH} letters, digits, dots, dashes and "
            "underscores, starting with a letter or digit."
        )
    return name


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
        history = self.dataset(name)
        if not history.latest_number():
            others = [other for other in self.names() if other != name]
            raise InputError(f"The store {self.root} has no data set {name!r}. {suggest(name, others)}")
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
        """The number of the latest version, or 0 if there is none."""
        # The hint says where to start looking. A stale or damaged one only costs time.
        hint = (self.folder / "latest").read_if_present() or b""
        number = int(hint) if hint.isdigit() and self.record(int(hint)).exists() else 0
        while self.record(number + 1).exists():
            number += 1
        return number

    def summary(self, version: int) -> VersionSummary:
        stored = self.record(version).read_if_present()
        if stored is None:
            raise InputError(f"{self.name} has no version {version}. Its latest is {self.latest_number()}.")
        summary = _parse(VersionSummary, stored, self.record(version))
        return summary.model_copy(update={"accepted": self._acceptance(version)})

    def accept(self, version: int, reason: str) -> bool:
        """Record that the version is sound, whatever it says itself. Gives False if that is on record already."""
        acceptance = Acceptance(reason=reason, accepted_at=datetime.now(UTC))
        return self._acceptance_file(self.summary(version).version).create(acceptance.model_dump_json().encode())

    def _acceptance_file(self, version: int) -> Location:
        return self.folder / "accepted" / f"{version}.json"

    def _acceptance(self, version: int) -> Acceptance | None:
        return _read_if_present(Acceptance, self._acceptance_file(version))

    def latest(self) -> VersionSummary | None:
        number = self.latest_number()
        return self.summary(number) if number else None

    def all(self) -> list[VersionSummary]:
        """Every version, oldest first. Those that the history page has seen come from one file."""
        stored = (self.folder / "history.json").read_if_present() or b"[]"
        try:
            known = [VersionSummary.model_validate(version) for version in json.loads(stored)]
        except ValueError:
            known = []
        latest = self.latest_number()
        newer = [self.summary(version) for version in range(len(known) + 1, latest + 1)]
        accepted = {file.name for file in (self.folder / "accepted").children()} if known else set()
        known = [self.summary(each.version) if f"{each.version}.json" in accepted else each for each in known[:latest]]
        return known + newer

    @property
    def status_file(self) -> Location:
        return self.folder / "status.json"

    def status(self) -> Status:
        """The next run writes a damaged one anew, if there is anything to say."""
        try:
            return _read_if_present(Status, self.status_file) or Status()
        except InputError:
            return Status()

    def last_manifest(self) -> Manifest | None:
        latest = self.latest()
        if latest is None:
            return None
        return Manifest.model_validate_json(self.file(latest, "delivery.json").read())

    def manifest(self, version: VersionSummary) -> Manifest | None:
        return _read_if_present(Manifest, self.file(version, "delivery.json"))

    def file(self, version: VersionSummary, name: str) -> Location:
        return self.folder / version.folder / name

    def report(self, version: VersionSummary) -> Report:
        file = self.file(version, "report.json")
        return _parse(Report, file.read(), file).model_copy(update={"accepted": version.accepted})

    def sample_file(self, folder: str) -> Location:
        return self.folder / "samples" / f"{folder}.parquet"

    def census_file(self, folder: str) -> Location:
        return self.folder / "samples" / f"{folder}.census.json"

    def rows_file(self, folder: str, name: str) -> Location:
        return self.folder / "rows" / f"{folder}.{name}.parquet"

    def rows(self, version: VersionSummary, name: str) -> pa.Table | None:
        """One of the version's lists of rows, if it was kept and has not been pruned."""
        file = self.rows_file(version.folder, name)
        stored = file.read_if_present()
        try:
            return None if stored is None else parse_parquet(stored)
        except (pa.ArrowException, OSError):
            raise InputError(f"{file} is damaged: it is not what RoCA wrote.") from None

    def census(self, version: VersionSummary) -> Census | None:
        return _read_if_present(Census, self.census_file(version.folder))

    def batch(self, version: VersionSummary, report: Report | None = None) -> Batch | None:
        """The version's stored sample, if it was kept and has not been pruned."""
        stored = self.sample_file(version.folder).read_if_present()
        if stored is None:
            return None
        report = report or self.report(version)
        sample = parse_parquet(stored)
        return Batch(
            sample=sample,
            summary=report.dataset,
            census=self.census(version) or census_of_sample(sample, report.dataset),
            name=version.title,
            embedded_by=report.embedding,
            overridden=report.given_roles,
        )

    def publish(
        self,
        draft_for: Callable[[int, str], Draft],
        sample: pa.Table | None,
        census: Census | None = None,
        rows: Mapping[str, pa.Table] | None = None,
    ) -> VersionSummary:
        """Add a version. `draft_for(version, folder)` is called again whenever another writer takes the number."""
        sample_bytes = None if sample is None else parquet_bytes(sample)
        lists = {name: parquet_bytes(table) for name, table in (rows or {}).items()}
        while True:
            version = self.latest_number() + 1
            folder = f"v{version}-{uuid.uuid4().hex[:8]}"
            draft = draft_for(version, folder)
            for name, content in draft.files.items():
                (self.folder / folder / name).write(content)
            if sample_bytes is not None:
                self.sample_file(folder).write(sample_bytes)
            if census is not None:
                self.census_file(folder).write(census.model_dump_json().encode())
            for name, content in lists.items():
                self.rows_file(folder, name).write(content)
            if self.record(version).create(draft.summary.model_dump_json().encode()):
                # Only a hint. Failing over it would have the version published a second time.
                with contextlib.suppress(StorageUnavailable):
                    (self.folder / "latest").write(str(version).encode())
                return draft.summary
            (self.folder / folder).remove()
            self.sample_file(folder).remove()
            self.census_file(folder).remove()
            for name in lists:
                self.rows_file(folder, name).remove()


def _read_if_present(model: type[_Model], file: Location) -> _Model | None:
    stored = file.read_if_present()
    if stored is None:
        return None
    try:
        return model.model_validate_json(stored)
    except ValidationError:
        raise InputError(f"{file} is damaged: it is not what RoCA wrote.") from None


def _parse(model: type[_Stored], stored: bytes, file: Location) -> _Stored:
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
