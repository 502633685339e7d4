"""Read every file of a store, and repair what can be derived from the others."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from data_catalog.storage.errors import Damaged
from data_catalog.storage.locations import Location
from data_catalog.store.files import read_model, read_required, read_table
from data_catalog.store.history import History
from data_catalog.store.index import folders_named
from data_catalog.store.leftovers import files_in, find_leftovers
from data_catalog.store.pages import are_pages_stale, refresh_pages
from data_catalog.store.rechecks import RecheckStore, StoredAnswers, StoredPlan
from data_catalog.store.records import DeliveryRecord, OverrideRecord
from data_catalog.store.root import Store
from roca.report.model import RecheckRecord, Report, VersionSummary
from roca.report.status import Status
from roca.report.templating import version_page
from roca.returns.reasons import REASONS
from roca.settings import Frozen
from roca.table.census import Census

# A younger leftover may belong to a run that is still at work and keeps no marker.
_LEFTOVER_AGE = timedelta(hours=1)
_END_OF_PAGE = b"</html>"


class Defect(Frozen):
    file: str
    problem: str
    # What a repair does or, where there is none, what is lost.
    remedy: str
    can_be_repaired: bool
    repaired: bool


@dataclass(frozen=True)
class _Fault:
    file: Location
    problem: str
    remedy: str
    repair: Callable[[], object] | None = None


def check_store(store: Store, names: list[str], repair: bool) -> list[Defect]:
    """Check these data sets, and the caches. Each repair is made before the check goes on."""
    findings = []
    for fault in _faults(store, names):
        if repair and fault.repair:
            fault.repair()
        findings.append(
            Defect(
                file=str(fault.file),
                problem=fault.problem,
                remedy=fault.remedy,
                can_be_repaired=fault.repair is not None,
                repaired=repair and fault.repair is not None,
            )
        )
    for history in map(store.dataset, names if repair else []):
        if are_pages_stale(store, history):
            refresh_pages(store, history)
    return findings


def _faults(store: Store, names: list[str]) -> Iterator[_Fault]:
    for name in names:
        history = store.dataset(name)
        yield from _record_faults(history)
        for version in history.all():
            yield from _version_faults(history, version)
            yield from _recheck_faults(history, version)
        yield from _kept_rows_faults(history)
        yield from _page_faults(store, history)
    for file in files_in(store.embeddings):
        if file.name.endswith(".parquet") and _problem(read_table, file.location):
            yield _Fault(
                file.location, "damaged", "Remove it. Its vectors will be computed again.", file.location.remove
            )
    for leftover in find_leftovers(store, datetime.now(UTC) - _LEFTOVER_AGE):
        yield _Fault(leftover.location, "left by a killed run", "Remove it.", leftover.remove)


def _record_faults(history: History) -> Iterator[_Fault]:
    for number in range(1, history.last_published() + 1):
        file = history.record(number)
        problem = _problem(partial(read_required, VersionSummary), file)
        if problem is None:
            continue
        summary = history.recovered_summary(number)
        if summary is None:
            yield _Fault(file, problem, f"Version {number} is lost. Restore its record and its folder from a backup.")
        elif problem == "damaged" or not _was_audited_again(history, summary):
            write = partial(file.write, summary.model_dump_json().encode())
            yield _Fault(file, problem, "Write it again from the version's report.", write)


def _was_audited_again(history: History, lost: VersionSummary) -> bool:
    """Then restoring its record would give the delivery two versions."""
    return any(
        (version.delivery, version.fingerprint) == (lost.delivery, lost.fingerprint)
        for version in history.all()
        if version.version > lost.version
    )


def _version_faults(history: History, version: VersionSummary) -> Iterator[_Fault]:
    """The files that nothing else can give again."""
    number = version.version
    readers: dict[str, tuple[Callable[[Location], object], str]] = {
        "report.json": (partial(read_required, Report), f"Version {number} cannot be shown, or serve in a baseline."),
        "report.html": (_read_page, f"The page is lost. `roca show {history.name} {number}` gives its summary."),
        "delivery.json": (partial(read_required, DeliveryRecord), "The delivery may be audited once more."),
        "bootstraps.parquet": (read_table, "The single bootstraps are lost. The report has their summary."),
    }
    if version.returns:
        loss = "Remove it. An export then audits the delivery again, but no redelivery is held against it."
        readers[f"{REASONS}.parquet"] = (read_table, loss)
    for name, (read, loss) in readers.items():
        file = history.file(version, name)
        if problem := _problem(read, file):
            yield _Fault(file, problem, loss)
    file = history.acceptance_file(number)
    if version.accepted and _problem(partial(read_model, OverrideRecord), file):
        yield _Fault(file, "damaged", f"The reason is lost. `roca accept {history.name} {number}` records it again.")


def _recheck_faults(history: History, version: VersionSummary) -> Iterator[_Fault]:
    stored = RecheckStore(history, version)
    answers = stored.answer_files()
    plan = stored.plan_file
    if problem := _problem(partial(read_required if answers else read_model, StoredPlan), plan):
        yield _Fault(plan, problem, "The re-check cannot go on. Restore it from a backup.")
    for file in answers:
        if problem := _problem(partial(read_required, StoredAnswers), file):
            yield _Fault(file, problem, "Remove it, and give `roca recheck` that file of answers again.")
    record = history.recheck_file(version.version)
    if answers and (problem := _problem(partial(read_required, RecheckRecord), record)):
        yield _Fault(record, problem, f"`roca recheck {history.name} {version.version}` writes it again.")


def _kept_rows_faults(history: History) -> Iterator[_Fault]:
    for file in (history.folder / "samples").children() + (history.folder / "rows").children():
        if file.name.endswith(".census.json"):
            problem = _problem(partial(read_model, Census), file)
        else:
            problem = _problem(read_table, file) if file.name.endswith(".parquet") else None
        if problem:
            yield _Fault(file, problem, "Remove it, as pruning would. What it held is lost.", file.remove)


def _page_faults(store: Store, history: History) -> Iterator[_Fault]:
    if _problem(partial(read_model, Status), history.status_file):
        yield _Fault(history.status_file, "damaged", "Remove it. The next run writes it.", history.status_file.remove)
    latest = history.latest()
    if latest is None:
        return
    refresh = partial(refresh_pages, store, history)
    remedy = "Write it again from the records."
    for page in (history.folder / "history.html", store.root / "index.html"):
        if problem := _problem(_read_page, page):
            yield _Fault(page, problem, remedy, refresh)
    # A store that an earlier release wrote gets these with its next refresh.
    for version in history.all() if (history.folder / "pages").exists() else []:
        page = history.folder / version_page(version.version)
        if problem := _problem(_read_page, page):
            yield _Fault(page, problem, remedy, partial(_write_again, page, refresh))
    if (history.folder / "latest").read_if_present() != str(latest.version).encode():
        yield _Fault(history.folder / "latest", "out of date", remedy, refresh)
    # Its seals do not count: they also break when a sound store is copied, which only costs time.
    indexed = folders_named(history.index_file.read_if_present() or b"")
    if indexed != {version.version: version.folder for version in history.all()}:
        yield _Fault(history.index_file, "out of date", "Write it and the pages again from the records.", refresh)


def _write_again(page: Location, refresh: Callable[[], None]) -> None:
    page.remove()
    refresh()


def _read_page(file: Location) -> None:
    if not (file.read_if_present() or b"").rstrip().endswith(_END_OF_PAGE):
        raise Damaged(file)


def _problem(read: Callable[[Location], object], file: Location) -> str | None:
    try:
        read(file)
    except Damaged:
        return "damaged" if file.exists() else "missing"
    return None
