"""The versions of one data set. docs/store.md describes the layout.

A version's files go into a folder of their own. The version exists from the moment that its one small record is
created, which only one writer can do. So it appears whole or not at all, and racing writers each get a number.
"""

import contextlib
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import pyarrow as pa

from data_catalog.sources.protocol import Manifest
from data_catalog.spreadsheet import csv_bytes
from data_catalog.storage.errors import Damaged
from data_catalog.storage.locations import Location
from data_catalog.store import upgrade
from data_catalog.store.files import damaged, read_model, read_required, read_table
from data_catalog.store.index import IndexEntry, folders_named, valid_entries
from data_catalog.store.parquet import parquet_bytes
from data_catalog.store.records import DeliveryRecord, OverrideRecord, summarise
from data_catalog.store.samples import parted_sample
from roca.decision.result import Override
from roca.errors import InputError
from roca.report.model import RecheckRecord, Report, VersionSummary
from roca.report.status import Status
from roca.returns.listing import RETURNED, download_path
from roca.returns.reasons import REASONS, Reasons
from roca.study.batch import Batch
from roca.table.census import Census

_RECORD_NAME = re.compile(r"(?P<number>[1-9][0-9]*)\.json")
_FOLDER_NAME = re.compile(r"v(?P<number>[1-9][0-9]*)-[0-9a-f]{8}")
# A list may name the file of every image, and such names shrink far more under Zstandard.
LIST_COMPRESSION = "zstd"
_LOST_REASON = "The reason is lost, since its file is damaged."


@dataclass(frozen=True)
class Draft:
    """A version's content. Its files name its number and its folder, so it is made for each try."""

    summary: VersionSummary
    files: Mapping[str, bytes]


@dataclass(frozen=True)
class History:
    name: str
    folder: Location
    # A sentence for each damaged file that was met, and done without.
    damage: set[str] = field(default_factory=set, compare=False)

    @contextlib.contextmanager
    def noting_damage(self) -> Iterator[None]:
        """Leave the block at a damaged file, and note which it was."""
        try:
            yield
        except Damaged as error:
            self.damage.add(str(error))

    def record(self, version: int) -> Location:
        return self.folder / "versions" / f"{version}.json"

    def numbers(self) -> list[int]:
        """Those of all records, in order. There may be gaps."""
        names = (_RECORD_NAME.fullmatch(file.name) for file in (self.folder / "versions").children())
        return sorted(int(name["number"]) for name in names if name)

    def latest_number(self) -> int:
        """The number of the latest version, or 0 if there is none."""
        return max(self.numbers(), default=0)

    def last_published(self) -> int:
        """As `latest_number`, but counting a folder whose record is lost, if a derived file still knows of it."""
        hint = (self.folder / "latest").read_if_present() or b""
        known = max([int(hint) if hint.isdigit() else 0, *folders_named(self.index_file.read_if_present() or b"")])
        return max([self.latest_number(), *(number for number in self.folders().values() if number <= known)])

    def folders(self) -> dict[str, int]:
        """The folders that were written for a version, whether or not they became one, with their numbers."""
        names = (_FOLDER_NAME.fullmatch(child.name) for child in self.folder.children())
        return {name[0]: int(name["number"]) for name in names if name}

    def summary(self, version: int) -> VersionSummary:
        summary, _ = self._read_record(version)
        return self._with_acceptance(self._with_recheck(summary))

    def _read_record(self, version: int) -> tuple[VersionSummary, bool]:
        """Also gives whether the record is whole. If it is not, the summary comes from the version's report."""
        try:
            summary = read_model(VersionSummary, self.record(version))
            if summary and summary.version != version:
                raise damaged(self.record(version))
        except Damaged as error:
            self.damage.add(str(error))
            summary = self.recovered_summary(version)
            if summary is None:
                raise
            return summary, False
        if summary is None:
            raise InputError(f"{self.name} has no version {version}. Its latest is {self.latest_number()}.")
        return summary, True

    def recovered_summary(self, version: int) -> VersionSummary | None:
        """What the record must have said, if exactly one whole report has its number."""
        found = []
        for folder, number in self.folders().items():
            if number == version:
                with contextlib.suppress(Damaged):
                    found.append(summarise(read_required(Report, self.folder / folder / "report.json"), folder))
        return found[0] if len(found) == 1 else None

    def accept(self, version: int, reason: str, with_rows: bool = False) -> bool:
        """Record that the version is sound, whatever it says itself. Gives False if that is on record already."""
        summary = self.summary(version)
        if summary.accepted and summary.accepted.reason != _LOST_REASON and summary.accepted.with_rows >= with_rows:
            return False
        file = self.acceptance_file(version)
        record = OverrideRecord(
            reason=reason, accepted_at=datetime.now(UTC), with_rows=with_rows, folder=summary.folder
        )
        if summary.accepted or (file.exists() and not self.summary(version).accepted):
            file.remove()
        return file.create(record.model_dump_json().encode())

    def acceptance_file(self, version: int) -> Location:
        return self.folder / "accepted" / f"{version}.json"

    def _with_acceptance(self, summary: VersionSummary) -> VersionSummary:
        record: OverrideRecord | None = OverrideRecord(reason=_LOST_REASON, accepted_at=summary.created_at)
        with self.noting_damage():
            record = read_model(OverrideRecord, self.acceptance_file(summary.version))
        if record is None or record.folder not in (None, summary.folder):
            return summary
        return summary.model_copy(update={"accepted": Override(**record.model_dump(exclude={"folder"}))})

    def recheck_file(self, version: int) -> Location:
        return self.folder / "rechecks" / f"{version}.json"

    def require_whole_rechecks(self) -> None:
        """Without its result, a version whose limit was breached would pass again, and join the baseline."""
        for file in (self.folder / "rechecks").children():
            if name := _RECORD_NAME.fullmatch(file.name):
                try:
                    read_model(RecheckRecord, file)
                except Damaged as error:
                    raise Damaged(f"{error} `roca recheck {self.name} {name['number']}` writes it again.") from None

    def _with_recheck(self, summary: VersionSummary) -> VersionSummary:
        with self.noting_damage():
            record = read_model(RecheckRecord, self.recheck_file(summary.version))
            if record and record.folder == summary.folder:
                return summary.with_recheck(record)
        return summary

    def latest(self) -> VersionSummary | None:
        """The latest version that can be read."""
        for number in reversed(self.numbers()):
            with self.noting_damage():
                return self.summary(number)
        return None

    def after(self, version: int) -> list[VersionSummary]:
        return [later for later in self.all() if later.version > version]

    def before(self, version: VersionSummary) -> list[VersionSummary]:
        """The earlier versions, as they stood when this one was audited."""
        earlier = []
        for each in self.all():
            if each.version < version.version:
                if each.recheck and each.recheck.concluded_at > version.created_at:
                    each = each.with_recheck(None)
                came_later = each.accepted is not None and each.accepted.accepted_at > version.created_at
                earlier.append(each.model_copy(update={"accepted": None}) if came_later else each)
        return earlier

    def all(self) -> list[VersionSummary]:
        """Every version that can be read, oldest first."""
        return [entry.summary for entry in self._entries()]

    @property
    def index_file(self) -> Location:
        return self.folder / "history.json"

    def index(self) -> list[IndexEntry]:
        """What `history.json` should hold now."""
        entries = []
        seen: dict[str, str] = {}
        for entry in self._entries():
            if entry.covers is None and (record := self.delivery(entry.summary)):
                entry = replace(entry, covers=upgrade.covers_of(record, seen))
            seen |= entry.covers or {}
            entries.append(entry)
        return entries

    def _entries(self) -> list[IndexEntry]:
        listed = (self.folder / "versions").files()
        stamps = {
            int(found["number"]): info.stamp for name, info in listed.items() if (found := _RECORD_NAME.fullmatch(name))
        }
        if not stamps:
            return []
        entries = valid_entries(self.index_file.read_if_present() or b"", stamps)
        for number in stamps.keys() - entries.keys():
            with self.noting_damage():
                summary, is_whole = self._read_record(number)
                entries[number] = IndexEntry(summary, stamps[number] if is_whole else None)
        accepted = {file.name for file in (self.folder / "accepted").children()}
        rechecked = {file.name for file in (self.folder / "rechecks").children()}
        for number, entry in entries.items():
            summary = self._with_recheck(entry.summary) if f"{number}.json" in rechecked else entry.summary
            summary = self._with_acceptance(summary) if f"{number}.json" in accepted else summary
            entries[number] = replace(entry, summary=summary)
        return [entries[number] for number in sorted(entries)]

    @property
    def status_file(self) -> Location:
        return self.folder / "status.json"

    def status(self) -> Status:
        """The next run writes a damaged one anew, if there is anything to say."""
        with contextlib.suppress(Damaged):
            return read_model(Status, self.status_file) or Status()
        return Status()

    def last_manifest(self) -> Manifest | None:
        """What the versions have covered, with the last delivery that is on record."""
        entries = self.index()
        seen = {name: stamp for entry in entries for name, stamp in (entry.covers or {}).items()}
        for entry in reversed(entries):
            if record := self.delivery(entry.summary):
                return Manifest(files=record.files, seen=seen, settings=record.settings, images=record.images)
        return None

    def delivery(self, version: VersionSummary) -> DeliveryRecord | None:
        with self.noting_damage():
            return read_required(DeliveryRecord, self.file(version, "delivery.json"))
        return None

    def file(self, version: VersionSummary, name: str) -> Location:
        return self.folder / version.folder / name

    def report(self, version: VersionSummary) -> Report:
        report = upgrade.with_accounts(read_required(Report, self.file(version, "report.json")))
        if version.recheck:
            report = report.rechecked(version.recheck.result)
        return report.model_copy(update={"accepted": version.accepted})

    def report_if_whole(self, version: VersionSummary) -> Report | None:
        with self.noting_damage():
            return self.report(version)
        return None

    def sample_file(self, folder: str) -> Location:
        return self.folder / "samples" / f"{folder}.parquet"

    def census_file(self, folder: str) -> Location:
        return self.folder / "samples" / f"{folder}.census.json"

    def rows_file(self, folder: str, name: str) -> Location:
        return self.folder / "rows" / f"{folder}.{name}.parquet"

    def rows(self, version: VersionSummary, name: str) -> pa.Table | None:
        """One of the version's lists of rows, if it was kept and has not been pruned."""
        return read_table(self.rows_file(version.folder, name))

    def reasons(self, version: VersionSummary) -> Reasons | None:
        """The rows that go back. An older version has none on record."""
        table = read_table(self.file(version, f"{REASONS}.parquet"))
        return None if table is None else Reasons.of_table(table)

    def download_file(self, folder: str) -> Location:
        return self.folder / download_path(folder)

    def census(self, version: VersionSummary) -> Census | None:
        with self.noting_damage():
            return read_model(Census, self.census_file(version.folder))
        return None

    def batch(self, version: VersionSummary, report: Report | None = None) -> Batch | None:
        """The version's stored sample, if it was kept and has not been pruned."""
        stored = read_table(self.sample_file(version.folder))
        if stored is None:
            return None
        sample, properties = parted_sample(stored)
        report = report or self.report(version)
        errors = report.label_errors
        labellers = errors.labellers if errors else []
        return Batch(
            sample=sample,
            summary=report.dataset,
            census=upgrade.census_or_stand_in(self.census(version), sample, report.dataset),
            name=version.title,
            embedded_by=report.embedding,
            overridden=report.given_roles,
            label_error_rate=version.label_error_rate,
            standouts=[labeller.name for labeller in labellers if labeller.stands_out],
            slipped_share=errors.number.slipped / errors.scored if errors and errors.number else 0.0,
            properties=properties,
        )

    def publish(
        self,
        draft_for: Callable[[int, str], Draft | None],
        sample: pa.Table | None,
        census: Census | None = None,
        rows: Mapping[str, pa.Table] | None = None,
    ) -> VersionSummary | None:
        """Add a version. `draft_for(version, folder)` is called again whenever another writer takes the number.

        It may give None to withdraw.
        """
        sample_bytes = None if sample is None else parquet_bytes(sample)
        lists = {name: parquet_bytes(table, LIST_COMPRESSION) for name, table in (rows or {}).items()}
        download = csv_bytes(rows[RETURNED]) if rows and RETURNED in rows else None
        while True:
            version = self.latest_number() + 1
            folder = f"v{version}-{uuid.uuid4().hex[:8]}"
            draft = draft_for(version, folder)
            if draft is None:
                return None
            for name, content in draft.files.items():
                (self.folder / folder / name).write(content)
            if sample_bytes is not None:
                self.sample_file(folder).write(sample_bytes)
            if census is not None:
                self.census_file(folder).write(census.model_dump_json().encode())
            for name, content in lists.items():
                self.rows_file(folder, name).write(content)
            if download:
                self.download_file(folder).write(download)
            if self.record(version).create(draft.summary.model_dump_json().encode()):
                return draft.summary
            self.remove_draft(folder)
            if self.latest_number() < version:
                raise InputError(f"The listing of {self.folder} lacks version {version}, though its record is there.")

    def remove_draft(self, folder: str) -> None:
        """Remove all that was written for a version that never came to be. The folder, which shows it, goes last."""
        for kind in ("samples", "rows"):
            for file in (self.folder / kind).children():
                if file.name.startswith(f"{folder}."):
                    file.remove()
        (self.folder / folder).remove()
