"""The folder of an export. docs/export.md describes the layout.

Files are written as drafts in a hidden folder, and moved into place once all are there. Where that takes more than
one move, a file that is no Parquet lies among them meanwhile. So a reader of the folder gets all rows or an error,
even after a kill, and the next export clears it up.
"""

import re
import uuid
from collections.abc import Collection
from dataclasses import dataclass, field

from pydantic import Field

from data_catalog.export.splitting import SHARDS, SIDES
from data_catalog.storage.errors import Damaged
from data_catalog.storage.locations import DRAFT_ENDING, Location
from data_catalog.store.files import read_model
from roca.errors import InputError
from roca.report.model import SCHEMA_VERSION
from roca.settings import Frozen

VENDOR = "vendor"
# Training reads the last two, so they come last.
_FOLDERS = (VENDOR, *reversed(SIDES), SHARDS)
_MANIFEST = "export.json"
_STAGING = "_unfinished-"
_GUARD = "0-unfinished-export.parquet"
_GUARD_TEXT = b"This export is being written, or was cut short. Run `roca export` again.\n"
_OWN_FILE = re.compile(r"v\d+-[0-9a-f]{8}(-\d+\.(parquet|tar)|\.html|\.xlsx)")


class Exported(Frozen):
    version: int
    # Its folder in the store, which tells it from another store's version of that number.
    folder: str
    delivery: str | None
    # It changes with the version, with what people have said of it, and with the export's settings.
    stem: str
    good: int
    returned: int
    replaced_labels: int = Field(description="The rows whose label is a checked one.")
    reason_column: str
    files: list[str]


class Manifest(Frozen):
    schema_version: int = SCHEMA_VERSION
    name: str
    versions: list[Exported]


@dataclass(frozen=True)
class ExportFolder:
    root: Location
    name: str
    token: str = field(default_factory=lambda: uuid.uuid4().hex[:8])

    @property
    def staging(self) -> Location:
        return self.root / f"{_STAGING}{self.token}"

    def held(self, known: Collection[str]) -> list[Exported]:
        """What it holds whole. Raises an `InputError` if it holds anything but the versions in the `known` folders."""
        details = self.root.details()
        if details and details["type"] == "file":
            raise InputError(f"{self.root} is a file. An export needs a folder.")
        present = self._present()
        try:
            manifest = read_model(Manifest, self.root / _MANIFEST)
        except Damaged:
            raise InputError(f"{self.root / _MANIFEST} is not what RoCA wrote. Choose another folder.") from None
        if manifest and manifest.name != self.name:
            raise InputError(f"{self.root} holds an export of {manifest.name}. Choose another folder.")
        if manifest and any(each.folder not in known for each in manifest.versions):
            raise InputError(
                f"{self.root} holds an export from another store. Name that store, or choose another folder."
            )
        return [each for each in manifest.versions if present.issuperset(each.files)] if manifest else []

    def _present(self) -> set[str]:
        present = set()
        for folder in _FOLDERS:
            for child in (self.root / folder).children():
                if _OWN_FILE.fullmatch(child.name) or child.name == _GUARD:
                    present.add(f"{folder}/{child.name}")
                elif not child.name.startswith(".") and child.path.rstrip("/") != (self.root / folder).path:
                    raise InputError(
                        f"{child} is not part of an export, and would be read as one. Choose another folder."
                    )
        return present

    def commit(self, versions: list[Exported], drafted: Collection[str]) -> None:
        """Make the folder hold exactly these versions."""
        wanted = {name for each in versions for name in each.files}
        present = self._present()
        staged = {f"{folder}/{name}" for folder in _FOLDERS for name in (self.staging / folder).files()}
        # A try that storage cut short has moved some already.
        coming = {name for name in drafted if name + DRAFT_ENDING in staged}
        if missing := sorted(wanted - coming - present):
            raise InputError(
                f"{self.root / missing[0]} was written, but is not there. "
                "Can every worker reach that folder, and is no other export writing to it?"
            )
        for folder in _FOLDERS:
            going = _within(folder, present - wanted)
            self._update(folder, _within(folder, coming), going)
        manifest = Manifest(name=self.name, versions=versions).model_dump_json(indent=1).encode()
        if (self.root / _MANIFEST).read_if_present() != manifest:
            (self.root / _MANIFEST).write(manifest)
        for child in self.root.children():
            if re.fullmatch(f"{_STAGING}[0-9a-f]{{8}}", child.name):
                child.remove()

    def _update(self, folder: str, coming: list[str], going: list[str]) -> None:
        target = self.root / folder
        drafts = self.staging / folder
        if coming and target.is_local and not target.exists():
            for name in coming:
                (drafts / f"{name}{DRAFT_ENDING}").move(drafts / name)
            drafts.move(target)
            return
        is_guarded = len(coming) + len(going) > 1 and folder in SIDES
        if is_guarded:
            (target / _GUARD).write(_GUARD_TEXT)
        for name in coming:
            (drafts / f"{name}{DRAFT_ENDING}").move(target / name)
        for name in going:
            if name != _GUARD:
                (target / name).remove()
        if is_guarded or _GUARD in going:
            (target / _GUARD).remove()


def _within(folder: str, names: Collection[str]) -> list[str]:
    return sorted(name.removeprefix(f"{folder}/") for name in names if name.startswith(f"{folder}/"))
