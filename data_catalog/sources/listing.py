"""Find the shards of a source, and recognise them again without reading them."""

import contextlib
import functools
import glob
import hashlib
import os
import posixpath
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

from data_catalog.secrets.redaction import redact
from data_catalog.sources.names import is_hidden, is_image, is_made_by_a_tool
from data_catalog.sources.patterns import BRACES, expand_braces
from data_catalog.sources.walking import Walk, folder_before_wildcards
from data_catalog.storage.drivers import WEB
from data_catalog.storage.errors import Missing, Refused
from data_catalog.storage.file_info import Details, FileInfo
from data_catalog.storage.locations import Location
from roca.errors import InputError
from roca.table.labels import natural_order

_RECENT = timedelta(minutes=5)
# The folder name with which Hive and Spark stand for a missing value.
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"

# The paths that give each table format away.
_TABLE_FORMATS = {
    "Delta": re.compile(r"(^|/)_delta_log/"),
    "Iceberg": re.compile(r"(^|/)metadata/[^/]*\.metadata\.json(\.gz)?$"),
    "Hudi": re.compile(r"(^|/)\.hoodie/"),
}


@dataclass(frozen=True)
class Shard:
    """One file of a source."""

    location: Location
    # The path below the source's folder.
    name: str
    # In bytes, or -1 if the storage does not say.
    size: int
    modified: datetime | None
    # Changes whenever the content does: the ETag, or size and time.
    stamp: str
    # Whether the source names this very file, which is then data whatever it is called.
    is_source: bool = False
    # Whether a server lists it as a link. On the local disk, the path itself tells where it leads.
    is_remote_link: bool = False

    @property
    def partition_values(self) -> dict[str, str | None]:
        """The values, by column, that folders named `column=value` give to all rows of the file."""
        *folders, _file_name = self.name.split("/")
        values = {}
        for folder in folders:
            if "=" in folder:
                column, value = folder.split("=", 1)
                values[unquote(column)] = None if value == _HIVE_NULL else unquote(value)
        return values


@dataclass(frozen=True)
class Listing:
    """The files of a source, in natural order."""

    # The folder that the shards' names are relative to.
    root: Location
    shards: list[Shard]
    hidden: list[Shard]
    # By name, why a folder or a link below the root could not be followed.
    faults: dict[str, str] = field(default_factory=dict)


def list_source(source: Location) -> Listing:
    """List a file, a folder or a glob. A path that exists is never read as a pattern."""
    fs = source.fs
    path = source.path.rstrip("/") or "/"
    walk = Walk(source)
    with source.explained("read"):
        details = _details_unless_pattern(source, path)
        if details:
            if details["type"] == "file":
                shard = replace(_shard(source, source.shown_name, details), is_source=True)
                return Listing(root=source.parent, shards=[shard], hidden=[])
            root = source.at(path)
            found = walk.below(path)
        elif BRACES.search(redact(path)):
            root = source.at(folder_before_wildcards(path))
            found = _files_in_braces(source, walk, path)
        elif glob.has_magic(redact(path)):
            root = source.at(folder_before_wildcards(path))
            found = walk.matching(path)
        else:
            # Raises the storage's own error, which tells a missing bucket from a missing file.
            fs.ls(path, detail=False)
            root = source.at(path)
            found = {}
        files = _shards_below(root, _without_second_paths(found) if source.is_local else found)

    faults = {_name_below(root, path): reason for path, reason in sorted(walk.faults.items())}
    if "" in faults:
        raise Refused(faults[""])
    _refuse_table_formats(source, root, files)
    files.sort(key=lambda shard: natural_order(shard.name))
    return Listing(
        root=root,
        shards=[shard for shard in files if not is_hidden(shard.name)],
        hidden=[shard for shard in files if is_hidden(shard.name)],
        faults={name: reason for name, reason in faults.items() if not is_made_by_a_tool(name)},
    )


def _details_unless_pattern(source: Location, path: str) -> Details | None:
    try:
        return source.details()
    except Refused:
        # A server may refuse a pattern as a name, and still list what matches it.
        if glob.has_magic(redact(path)) or BRACES.search(redact(path)):
            return None
        raise


def _files_in_braces(source: Location, walk: Walk, pattern: str) -> dict[str, Details]:
    """Each path that the braces stand for must exist, or a shard would be missed in silence."""
    paths = expand_braces(pattern)
    # One listing spares a request for each shard. A web server has none.
    listed = {} if source.protocol in WEB else walk.matching(BRACES.sub("*", pattern))
    found: dict[str, Details] = {}
    for path in paths:
        if path in listed:
            found[path] = listed[path]
            continue
        if source.protocol in WEB:
            matches = {path: details} if (details := source.at(path).details()) else {}
        else:
            matches = walk.matching(path)
        if not matches and not walk.faults:
            raise Missing(f"Cannot read {source.at(path)}: it does not exist")
        found |= matches
    return found


def _without_second_paths(found: dict[str, Details]) -> dict[str, Details]:
    """Keep one path to each file, and rather its own than a link's. A link to an image may put it in a class."""
    real_folder = functools.cache(os.path.realpath)

    def real_path(path: str) -> str:
        if found[path].get("islink") and not is_image(path):
            return os.path.realpath(path)
        folder, name = posixpath.split(path)
        return posixpath.join(real_folder(folder), name)

    path_by_file: dict[str, str] = {}
    for path in found:
        file = real_path(path)
        if file not in path_by_file or file == path:
            path_by_file[file] = path
    return {path: found[path] for path in path_by_file.values()}


def _shards_below(root: Location, found: dict[str, Details]) -> list[Shard]:
    # A path that ends in a slash only stands for a folder.
    files = {path: details for path, details in found.items() if not path.endswith("/")}
    return [_shard(root.at(path), _name_below(root, path), details) for path, details in files.items()]


def _name_below(root: Location, path: str) -> str:
    """On a web server a path is a whole URL, whose secrets must not reach a name."""
    return redact(path).removeprefix(redact(root.path)).strip("/")


def _shard(location: Location, name: str, details: Details) -> Shard:
    info = FileInfo.of(details)
    if location.protocol in WEB:
        info = _web_file_info(location, details)
    is_link = details.get("type") == "link"
    return Shard(location, name, info.size, info.modified, info.stamp, is_remote_link=is_link)


def _web_file_info(file: Location, details: Details) -> FileInfo:
    """A page of links says nothing about its files, and some servers say nothing even of a single one."""
    was_asked = "url" in details
    info = FileInfo.of(details if was_asked else file.details() or details)
    if info.etag or (info.modified and not _is_time_of_request(file, info.modified)):
        return info
    with contextlib.suppress(Missing), file.open() as content:
        return replace(info, etag=hashlib.file_digest(content, "sha256").hexdigest())  # type: ignore[call-overload]
    return info


def _is_time_of_request(file: Location, modified: datetime) -> bool:
    """A server that makes the file for each request gives that moment as its date."""
    if datetime.now(UTC) - modified > _RECENT:
        return False
    # Such a date counts whole seconds.
    time.sleep(1)
    return FileInfo.of(file.details() or {}).modified != modified


def _refuse_table_formats(source: Location, root: Location, files: list[Shard]) -> None:
    """Raise if the files belong to a Delta, Iceberg or Hudi table.

    Such a table keeps deleted rows in its Parquet files, so reading them loose would be a silent misread.
    """
    names = [shard.name for shard in files]

    # A glob or a partition's path lists none of the table's own folders, so they are looked for.
    folders = [root]
    is_glob = root.path != source.path.rstrip("/")
    if is_glob:
        folders += [shard.location.parent for shard in files]
    for table_folder in {_above_partitions(folder) for folder in folders}:
        # The credentials may cover no more than the source's own folder.
        with contextlib.suppress(Refused):
            names += _table_metadata_names(table_folder)

    if table_format := table_format_among(names):
        advice = "Give the table's own folder as the source."
        if table_format == "Hudi":
            advice = "RoCA does not read that format: export the current rows to Parquet."
        raise InputError(
            f"{source} has files of a table in {table_format} format, which may hold deleted rows. {advice}"
        )


def table_format_among(paths: Sequence[str]) -> str | None:
    return next((name for name, pattern in _TABLE_FORMATS.items() if any(map(pattern.search, paths))), None)


def _above_partitions(folder: Location) -> Location:
    """Climb out of folders named `column=value`."""
    while "=" in folder.name:
        folder = folder.parent
    return folder


def _table_metadata_names(folder: Location) -> list[str]:
    """List what there is in the places where a table in this folder would keep its metadata."""
    names = [f"{log}/" for log in ("_delta_log", ".hoodie") if (folder / log).exists()]
    is_whole_bucket = not folder.is_local and "/" not in folder.path.strip("/")
    if not is_whole_bucket:
        # Iceberg keeps `metadata` beside `data`.
        table = folder.parent if folder.name == "data" else folder
        names += [f"metadata/{child.name}" for child in (table / "metadata").children()]
    return names
