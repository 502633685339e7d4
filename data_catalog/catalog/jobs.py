"""From what a user asked for to one job: a named entry, its source and its store."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from data_catalog.catalog.contract import read_contract
from data_catalog.catalog.entry import Entry, Overrides
from data_catalog.catalog.file import Catalog, load_catalog
from data_catalog.catalog.secrets import ReadBlock, expand_address, expand_options
from data_catalog.secrets.hiding import hide_in_name
from data_catalog.secrets.redaction import redact
from data_catalog.sources.formats import format_of, is_zip
from data_catalog.sources.kinds import open_source
from data_catalog.sources.names import is_image
from data_catalog.sources.protocol import Source
from data_catalog.sources.settings import DeliverySettings
from data_catalog.storage.drivers import POSTGRESQL, protocol_of
from data_catalog.storage.locations import Location
from data_catalog.storage.scratch import Scratch
from data_catalog.store.root import MAX_NAME_LENGTH, Store, check_name, is_name
from roca.errors import InputError, suggest
from roca.rules import RuleBook

DEFAULT_CATALOG = "roca.yaml"
DEFAULT_STORE = "roca-store"
_WILDCARD = re.compile(r"[*?{]")
# Such as ".csv.gz" or ".snappy.parquet".
_ENDINGS = re.compile(r"(\.(snappy|zstd))?\.\w+(\.(gz|bz2|xz|zst|zip))?$")


@dataclass(frozen=True)
class Request:
    """What a command or a flow was asked to audit. Its URLs may hold secrets."""

    # A path, a URL, or the name of an entry.
    source: str = field(repr=False)
    catalog: str | None = None
    name: str | None = None
    store: str | None = field(default=None, repr=False)
    scheduler: str | None = None
    overrides: Overrides = field(default_factory=Overrides)
    force: bool = False
    # The version of which the delivery is the redelivery, where the user says so.
    replaces: int | None = None


@dataclass(frozen=True)
class Job:
    name: str
    entry: Entry
    # An entry of the catalog computes nothing when nothing has changed. A one-off command always publishes.
    is_entry: bool
    request: Request
    catalog: Catalog = field(repr=False)
    # The entry's rules include those of its contract. This holds what else is known of that.
    contract: RuleBook = field(default_factory=RuleBook)

    @property
    def rule_book(self) -> RuleBook:
        return replace(self.contract, rules=self.entry.rules)

    @property
    def scheduler(self) -> str | None:
        return self.request.scheduler or self.catalog.scheduler

    def open_source(self, read_block: ReadBlock | None = None, scratch: Scratch | None = None) -> Source:
        entry = self.entry
        location = replace(locate(entry.source, entry.source_options, read_block), scratch=scratch)
        return open_source(location, entry.delivery, entry.read, entry.label)

    def open_second_source(
        self, read_block: ReadBlock | None = None, scratch: Scratch | None = None
    ) -> "tuple[Job, Source] | None":
        """The one that `distinct_from` names, with the job that says how it is read."""
        if self.entry.distinct_from is None:
            return None
        job = job_for_other_source(self, self.entry.distinct_from)
        keys: dict[str, object] = {"delivery": DeliverySettings()}
        if not job.is_entry:
            # These name a place within the first source.
            keys["read"] = job.entry.read.model_copy(update=dict.fromkeys(("table", "query", "sheet")))
        whole = replace(job, entry=job.entry.model_copy(update=keys))
        return whole, whole.open_source(read_block, scratch)

    def open_store(self, read_block: ReadBlock | None = None) -> Store:
        return open_store(self.request.store, self.catalog, read_block)


def find_job(request: Request) -> Job:
    source = request.source
    path = find_catalog(request.catalog)
    catalog = read_catalog(path)
    if source in catalog.datasets:
        entry = catalog.datasets[source].overridden(request.overrides)
        return _with_contract(
            Job(check_name(request.name or source), entry, is_entry=True, request=request, catalog=catalog)
        )
    looks_like_an_entry = path and is_name(source) and not os.path.exists(source)
    if looks_like_an_entry and "label" not in request.overrides.model_fields_set:
        raise InputError(f"{path} has no entry {source!r}. {suggest(source, catalog.datasets)}")
    return one_off_job(request, catalog)


def one_off_job(request: Request, catalog: Catalog) -> Job:
    """The job for a path or a URL, which only the request's overrides describe."""
    if "label" not in request.overrides.model_fields_set:
        raise InputError("Name the label column with --label.")
    table = request.overrides.read.table
    if request.name is not None:
        name = check_name(request.name)
    else:
        name = _as_name(table) if table else default_name(request.source)
    entry = Entry(source=request.source, label=request.overrides.label).overridden(request.overrides)
    return _with_contract(Job(name, entry, is_entry=False, request=request, catalog=catalog))


def job_for_other_source(reference: Job, source: str) -> Job:
    """The other source, under the same flags. An entry says how its files are read, and the reference all else."""
    request = replace(reference.request, source=source)
    entry = reference.entry.model_copy(update={"source": source, "source_options": {}})
    if source not in reference.catalog.datasets:
        return replace(reference, entry=entry, request=request, is_entry=False)
    job = find_job(request)
    own = job.entry
    place = {"source": own.source, "source_options": own.source_options, "read": own.read}
    if own.rules:
        place |= {"rules": own.rules}
    else:
        job = replace(job, contract=reference.contract)
    if own.image or own.text:
        place |= {"image": own.image, "text": own.text}
    columns = Overrides.of({"label": own.label, "columns": own.columns.model_dump(exclude_unset=True)})
    return replace(job, entry=entry.overridden(columns).model_copy(update=place))


def _with_contract(job: Job) -> Job:
    """The contract's rules become the entry's own, so that a version records them, and a change of them is noticed."""
    entry = job.entry
    if entry.contract is None:
        return job
    book = read_contract(locate(entry.contract), entry.read.table or job.name)
    rules = {name: (*book.rules.get(name, ()), *entry.rules.get(name, ())) for name in {**book.rules, **entry.rules}}
    book = replace(book, only_in_contract=book.rules.keys() - entry.rules.keys())
    return replace(job, entry=entry.model_copy(update={"rules": rules}), contract=book)


def find_catalog(path: str | None) -> str | None:
    """The catalog that was named, or else the default one if it exists."""
    named = path or os.environ.get("ROCA_CATALOG")
    if named:
        return named
    return DEFAULT_CATALOG if os.path.isfile(DEFAULT_CATALOG) else None


def catalog_path(path: str | None) -> str:
    """Where the catalog is, or would be if it does not exist."""
    return find_catalog(path) or DEFAULT_CATALOG


def read_catalog(path: str | None) -> Catalog:
    return load_catalog(path) if path else Catalog()


def store_url(named: str | None, catalog: Catalog) -> str:
    return named or catalog.store or os.environ.get("ROCA_STORE") or DEFAULT_STORE


def open_store(named: str | None, catalog: Catalog, read_block: ReadBlock | None = None) -> Store:
    # The catalog's options belong to the catalog's store, and are sent to no other.
    options = catalog.store_options if named in (None, catalog.store) else {}
    url = store_url(named, catalog)
    return Store(locate(url, options, read_block, is_store=True))


def locate(
    typed: str, options: Mapping[str, Any] | None = None, read_block: ReadBlock | None = None, is_store: bool = False
) -> Location:
    """The location that a user typed, with the references in it and in its options replaced."""
    address = expand_address(typed, read_block, is_store)
    return Location.of(address.url, expand_options(options or {}, read_block), address.secrets)


def default_name(typed: str) -> str:
    """The file's name without its endings, or the last folder before any wildcard."""
    address = expand_address(typed)
    source = address.url
    path = redact(source) if "://" in source else os.path.abspath(source)
    if protocol_of(path) in POSTGRESQL:
        path, _, _parameters = path.partition("?")
    if _WILDCARD.search(path) and not os.path.exists(path):
        before_wildcards = _WILDCARD.split(path)[0]
        path = before_wildcards.rpartition("/")[0]
    name = re.split(r"[/\\]", path.rstrip("/"))[-1]
    name = hide_in_name(name, address.secrets)
    if format_of(name) or is_image(name) or is_zip(name):
        name = _ENDINGS.sub("", name)
    return _as_name(name)


def _as_name(text: str) -> str:
    name = re.sub(r"[^\w.-]+", "-", text)
    return name[:MAX_NAME_LENGTH].strip("-_.") or "data"
