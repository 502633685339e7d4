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
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

from fsspec.utils import glob_translate

from data_catalog.drivers import WEB
from data_catalog.file_info import Details, FileInfo
from data_catalog.locations import Location
from data_catalog.redaction import redact
from data_catalog.sources.names import is_hidden, is_image
from data_catalog.sources.patterns import BRACES, expand_braces
from data_catalog.storage_errors import Missing, Refused
from roca.errors import InputError
from roca.features.labels import natural_order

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


def list_source(source: Location) -> Listing:
    """List a file, a folder or a glob. A path that exists is never read as a pattern."""
    fs = source.fs
    path = source.path.rstrip("/") or "/"
    with source.explained("read"):
        details = _details_unless_pattern(source, path)
        if details:
            if details["type"] == "file":
                shard = replace(_shard(source, source.shown_name, details), is_source=True)
                return Listing(root=source.parent, shards=[shard], hidden=[])
            root = source.at(path)
            found = _files_below(source, path)
        elif BRACES.search(redact(path)):
            root = source.at(_folder_before_wildcards(path))
            found = _files_in_braces(source, path)
        elif glob.has_magic(redact(path)):
            root = source.at(_folder_before_wildcards(path))
            found = _files_matching(source, path)
        else:
            # Raises the storage's own error, which tells a missing bucket from a missing file.
            fs.ls(path, detail=False)
            root = source.at(path)
            found = {}
        files = _shards_below(root, _without_second_paths(found) if source.is_local else found)

    _refuse_table_formats(source, root, files)
    files.sort(key=lambda shard: natural_order(shard.name))
    return Listing(
        root=root,
        shards=[shard for shard in files if not is_hidden(shard.name)],
        hidden=[shard for shard in files if is_hidden(shard.name)],
    )


def _details_unless_pattern(source: Location, path: str) -> Details | None:
    try:
        return source.details()
    except Refused:
        # A server may refuse a pattern as a name, and still list what matches it.
        if glob.has_magic(redact(path)) or BRACES.search(redact(path)):
            return None
        raise


def _folder_before_wildcards(pattern: str) -> str:
    fixed_start, *_ = re.split(r"[*?\[]", BRACES.sub("*", pattern))
    return posixpath.dirname(fixed_start)


def _files_matching(source: Location, pattern: str) -> dict[str, Details]:
    """Find the files that match, and all files in the folders that match."""
    try:
        with source.explained("read"):
            matches = source.fs.glob(pattern, detail=True)
    except Refused:
        # fsspec asks about the folder's bare name, which credentials for `folder/*` do not cover.
        wanted = re.compile(f"{glob_translate(pattern)}|{glob_translate(f'{pattern}/**')}")
        below = _files_below(source, _folder_before_wildcards(pattern))
        return {path: details for path, details in below.items() if wanted.match(path)}
    found: dict[str, Details] = {}
    for path, info in matches.items():
        if info["type"] == "directory":
            found |= _files_below(source, path)
        else:
            found[path] = info
    return found


def _files_in_braces(source: Location, pattern: str) -> dict[str, Details]:
    """Each path that the braces stand for must exist, or a shard would be missed in silence."""
    paths = expand_braces(pattern)
    # One listing spares a request for each shard. A web server has none.
    listed = {} if source.protocol in WEB else _files_matching(source, BRACES.sub("*", pattern))
    found: dict[str, Details] = {}
    for path in paths:
        if path in listed:
            found[path] = listed[path]
            continue
        if source.protocol in WEB:
            matches = {path: details} if (details := source.at(path).details()) else {}
        else:
            matches = _files_matching(source, path)
        if not matches:
            raise Missing(f"Cannot read {source.at(path)}: it does not exist")
        found |= matches
    return found


def _files_below(source: Location, folder: str, walked: set[str] | None = None) -> dict[str, Details]:
    """Find the files at any depth, also behind links to folders, which fsspec does not follow."""
    found = source.fs.find(folder, detail=True)
    links = [path for path, info in found.items() if info.get("islink") and source.fs.isdir(path)]
    walked = walked or {os.path.join(os.path.realpath(folder), "")}
    for link in links:
        del found[link]
        target = os.path.join(os.path.realpath(link), "")
        # A link into what was walked would double its files, and one to a folder above would never end.
        if not any(target.startswith(known) or known.startswith(target) for known in walked):
            walked.add(target)
            found |= _files_below(source, link + "/", walked)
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
    # On a web server a path is a whole URL, whose secrets must not reach a shard's name.
    prefix = redact(root.path)
    shards = []
    for path, info in found.items():
        is_folder_placeholder = path.endswith("/")
        if not is_folder_placeholder:
            name = redact(path).removeprefix(prefix).lstrip("/")
            shards.append(_shard(root.at(path), name, info))
    return shards


def _shard(location: Location, name: str, details: Details) -> Shard:
    info = FileInfo.of(details)
    if location.protocol in WEB:
        info = _web_file_info(location, details)
    return Shard(location=location, name=name, size=info.size, modified=info.modified, stamp=info.stamp)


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
