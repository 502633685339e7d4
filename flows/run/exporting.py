"""Bring an export's folder up to one version, or to all that were admitted."""

import contextlib
import fnmatch
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from data_catalog.catalog.jobs import Job, locate
from data_catalog.catalog.secrets import ReadBlock
from data_catalog.export.choosing import Lineage
from data_catalog.export.folder import Exported, ExportFolder
from data_catalog.export.settings import ExportSettings
from data_catalog.export.uniting import unite_files
from data_catalog.storage.errors import Missing
from data_catalog.storage.locations import DRAFT_ENDING, Location
from data_catalog.store.history import History
from flows.run.drafting import Drafter, stem_of
from flows.run.reopening import reopened
from roca.errors import InputError
from roca.gates import Gates
from roca.report.model import VersionSummary
from roca.runtime.executor import Executor
from roca.settings import Frozen


class ExportResult(Frozen):
    name: str
    folder: str
    versions: list[Exported]
    # The numbers of those that this run wrote.
    written: list[int]
    left_out: list[str]


@dataclass(frozen=True)
class Exporter:
    executor: Executor
    history: History
    settings: ExportSettings
    # It gives the job that reaches a version's source.
    job_of: Callable[[VersionSummary], Job]
    read_block: ReadBlock | None = None
    _drafted: list[Exported] = field(default_factory=list)

    def one(self, version: VersionSummary) -> ExportResult:
        """It takes the place of an earlier export of the same delivery, and of no other."""
        folder = self._folder()
        lineage = Lineage.of(self.history)
        for held in self._held(folder):
            other = self.history.summary(held.version)
            if other.version != version.version and version not in lineage.successors(other):
                raise InputError(
                    f"{folder.root} holds the export of {other.title}. Choose another folder, or use --all."
                )
        with self._cleared_on_failure(folder):
            return self._commit(folder, [self._draft(folder, version)], left_out=[])

    def all_admitted(self, gates: Gates | None) -> ExportResult:
        """What the folder holds already is not written again, so its source need not be there any more."""
        folder = self._folder()
        held = {each.version: each for each in self._held(folder)}
        lineage = Lineage.of(self.history)
        chosen, left_out = lineage.admitted(gates)
        versions = []
        with self._cleared_on_failure(folder):
            for version in chosen:
                known = held.get(version.version)
                if known and known.stem == stem_of(self.history, version, self.settings):
                    versions.append(known)
                    continue
                try:
                    versions.append(self._draft(folder, version))
                except InputError as error:
                    if not isinstance(error, Missing) and not lineage.successors(version):
                        raise
                    left_out.append(f"{version.title} {'stays as it was' if known else 'is left out'}. {error}")
                    versions += [known] if known else []
            return self._commit(folder, versions, left_out)

    def _held(self, folder: ExportFolder) -> list[Exported]:
        return self.executor.step("read-export", lambda: folder.held(self.history.folders()))

    def _folder(self) -> ExportFolder:
        return ExportFolder(locate(self.settings.to, self.settings.options, self.read_block), self.history.name)

    @contextlib.contextmanager
    def _cleared_on_failure(self, folder: ExportFolder) -> Iterator[None]:
        try:
            yield
        except BaseException:
            with contextlib.suppress(InputError, OSError):
                folder.staging.remove()
            raise

    def _draft(self, folder: ExportFolder, version: VersionSummary) -> Exported:
        job = self.job_of(version)
        source = locate(job.entry.source, job.entry.source_options, self.read_block)
        sample_file = str(folder.root / "good" / "part.parquet")
        is_inside = sample_file.startswith(f"{str(source).rstrip('/')}/")
        if is_inside or fnmatch.fnmatch(sample_file, str(source)):
            raise InputError(f"{folder.root} lies within the source, so the next audit would read the export.")
        self.executor.say(f"Exporting {version.title}")
        with reopened(self.executor, job, version.version, self.read_block) as opened:
            self._drafted.append(
                Drafter(self.executor, opened, self.settings, job.entry.columns.roles).draft(folder.staging)
            )
        return self._drafted[-1]

    def _commit(self, folder: ExportFolder, versions: list[Exported], left_out: Sequence[str]) -> ExportResult:
        drafted = {name for each in self._drafted for name in each.files}

        def place_of(name: str) -> Location:
            return folder.staging / f"{name}{DRAFT_ENDING}" if name in drafted else folder.root / name

        if drafted and len(versions) > 1:
            files = [{name: place_of(name) for name in each.files} for each in versions]
            drafted.update(self.executor.step("unite-schemas", unite_files, files, folder.staging, self.executor.map))
        self.executor.step("commit-export", folder.commit, versions, drafted)
        return ExportResult(
            name=folder.name,
            folder=str(folder.root),
            versions=versions,
            written=[each.version for each in self._drafted],
            left_out=list(left_out),
        )
