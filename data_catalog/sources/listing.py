"""Find the shards of a source, and recognise them again without reading them."""

import glob
import posixpath
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

from data_catalog.locations import Location
from data_catalog.redaction import redact
from roca.errors import InputError
from roca.features.labels import natural_order

_TABLE_FORMATS = {
    "Delta": re.compile(r"(^|/)_delta_log/"),
    "Iceberg": re.compile(r"(^|/)metadata/[^/]*\.metadata\.json(\.gz)?$"),
    "Hudi": re.compile(r"(^|/)\.hoodie/"),
}


@dataclass(frozen=True)
class Shard:
    location: Location
    # The path below the source's folder.
    name: str
    size: int
    modified: datetime | None
    # Changes whenever the content does: the ETag, or size and time.
    stamp: str

    @property
    def is_hidden(self) -> bool:
        """Markers, checksums, and the temporary files of Spark and of office programs."""
        steps = self.name.split("/")
        return any(step.startswith((".", "~$")) or (step.startswith("_") and "=" not in step) for step in steps)

    @property
    def partition_values(self) -> dict[str, str | None]:
        pairs = (step.split("=", 1) for step in self.name.split("/")[:-1] if "=" in step)
        return {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}


@dataclass(frozen=True)
class Listing:
    root: Location
    shards: list[Shard]
    hidden: list[Shard]


def list_source(source: Location) -> Listing:
    """List a file, a folder or a glob. A path that exists is never read as a pattern."""
    fs, path = source.fs, source.path.rstrip("/") or "/"
    with source.explained("read"):
        if source.exists():
            info = fs.info(path)
            if info["type"] == "file":
                return Listing(source.parent, [_shard(source, source.name, info)], [])
            root, found = path, _find(source, path)
        elif glob.has_magic(path):
            root, found = posixpath.dirname(re.split(r"[*?\[]", path)[0]), {}
            for match, info in fs.glob(path, detail=True).items():
                found |= _find(source, match) if info["type"] == "directory" else {match: info}
        else:
            # Raises the storage's own error, which tells a missing bucket from a missing file.
            root, found = path, dict.fromkeys(fs.ls(path, detail=False)[:0])
        files = [
            _shard(source.at(name), redact(name).removeprefix(redact(root)).lstrip("/"), info)
            for name, info in found.items()
            if not name.endswith("/")
        ]
    _refuse_table_formats(source, source.at(root), files)
    files.sort(key=lambda shard: natural_order(shard.name))
    return Listing(source.at(root), [f for f in files if not f.is_hidden], [f for f in files if f.is_hidden])


def _find(source: Location, folder: str) -> dict[str, Any]:
    found = source.fs.find(folder, detail=True)
    for name, info in list(found.items()):
        if info.get("islink") and source.fs.isdir(name):
            del found[name]
            found |= _find(source, name + "/")
    return found


def _shard(location: Location, name: str, info: dict[str, Any]) -> Shard:
    time = next((info[key] for key in ("mtime", "LastModified", "last_modified", "updated") if info.get(key)), None)
    if isinstance(time, int | float):
        time = datetime.fromtimestamp(time, UTC)
    elif isinstance(time, str):
        time = datetime.fromisoformat(time)
    stamp = info.get("ETag") or info.get("etag") or f"{info.get('size')}@{time.timestamp() if time else ''}"
    # Some web servers give no size.
    return Shard(location, name, -1 if info.get("size") is None else info["size"], time, str(stamp))


def _table_folder(folder: Location) -> Location:
    while "=" in folder.name:
        folder = folder.parent
    return folder


def _refuse_table_formats(source: Location, root: Location, files: list[Shard]) -> None:
    """Such a table keeps deleted rows in its Parquet files, so reading them loose would be a silent misread."""
    names, globbed = [shard.name for shard in files], root.path != source.path.rstrip("/")
    # A glob or a partition's path lists none of the table's own folders, so they are looked for.
    for folder in {_table_folder(place) for place in [root, *(shard.location.parent for shard in files if globbed)]}:
        names += [f"{log}/" for log in ("_delta_log", ".hoodie") if (folder / log).exists()]
        if folder.is_local or "/" in folder.path.strip("/"):
            metadata = (folder.parent if folder.name == "data" else folder) / "metadata"
            names += [f"metadata/{child.name}" for child in metadata.children()]
    for kind, pattern in _TABLE_FORMATS.items():
        if any(pattern.search(name) for name in names):
            raise InputError(
                f"{source} belongs to a table in {kind} format, which RoCA does not read. "
                "Export the table's current rows to Parquet, and audit those."
            )
