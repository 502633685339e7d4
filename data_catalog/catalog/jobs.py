"""From what a user asked for to one job: a named entry, its store, and its secrets."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from data_catalog.catalog.entry import Entry
from data_catalog.catalog.file import Catalog, load_catalog
from data_catalog.catalog.secrets import ReadBlock, expand
from data_catalog.locations import Location
from data_catalog.redaction import redact
from data_catalog.sources.parts import format_of
from data_catalog.store.history import Store, check_name, is_name
from roca.errors import InputError, suggest

DEFAULT_CATALOG = "roca.yaml"
DEFAULT_STORE = "roca-store"


def find_catalog(path: str | None) -> str | None:
    path = path or os.environ.get("ROCA_CATALOG")
    return path or (DEFAULT_CATALOG if os.path.isfile(DEFAULT_CATALOG) else None)


def read_catalog(path: str | None) -> Catalog:
    return load_catalog(path) if path else Catalog()


def open_store(url: str | None, catalog: Catalog, read_block: ReadBlock | None = None) -> Store:
    """The catalog's options belong to the catalog's store, and are sent to no other."""
    options = catalog.store_options if url in (None, catalog.store) else {}
    url = url or catalog.store or os.environ.get("ROCA_STORE") or DEFAULT_STORE
    return Store(Location.of(expand(url, read_block), expand(options, read_block)))


@dataclass(frozen=True)
class Job:
    name: str
    entry: Entry
    # An entry of the catalog computes nothing when nothing has changed. A one-off command always publishes.
    is_entry: bool
    catalog: Catalog = field(repr=False)

    def source(self, read_block: ReadBlock | None = None) -> Location:
        return Location.of(expand(self.entry.source, read_block), expand(self.entry.source_options, read_block))


def find_job(source: str, catalog_path: str | None, name: str | None, overrides: Mapping[str, Any]) -> Job:
    """`source` is a path, a URL, or the name of an entry. `overrides` has the shape of an entry."""
    path = find_catalog(catalog_path)
    catalog = read_catalog(path)
    if source in catalog.datasets:
        return Job(check_name(name or source), catalog.datasets[source].overridden(overrides), True, catalog)
    if "label" not in overrides:
        if path and is_name(source) and not os.path.exists(source):
            raise InputError(f"{path} has no entry {source!r}. {suggest(source, catalog.datasets)}")
        raise InputError("Name the label column with --label.")
    name = default_name(expand(source)) if name is None else check_name(name)
    return Job(name, Entry.checked(source=source, **overrides), False, catalog)


def default_name(source: str) -> str:
    """The file's name without its endings, or the last folder before any wildcard."""
    path = redact(source) if "://" in source else os.path.abspath(source)
    if not os.path.exists(path) and re.search(r"[*?]", path):
        path = re.split(r"[*?]", path)[0].rpartition("/")[0]
    name = re.split(r"[/\\]", path.rstrip("/"))[-1]
    if format_of(name, ambiguous_too=True):
        name = re.sub(r"(\.(snappy|zstd))?\.\w+(\.(gz|bz2|xz))?$", "", name)
    return re.sub(r"[^\w.-]+", "-", name)[:100].strip("-_.") or "data"
