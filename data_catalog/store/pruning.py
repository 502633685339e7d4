"""Remove caches, stored samples, lists of rows and what killed runs left. Of a report, only its page's rows go."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from data_catalog.storage.locations import Location
from data_catalog.store.admission import NO_DELIVERY, Identity, replaced_numbers
from data_catalog.store.baseline import choose_baseline
from data_catalog.store.history import History
from data_catalog.store.leftovers import files_before, files_in, find_leftovers
from data_catalog.store.pages import refresh_version_pages
from data_catalog.store.root import Store
from data_catalog.store.runs import read_markers
from roca.checks.labels.check import LABELS
from roca.media.originals import SIGNATURE_LIST
from roca.report.scrubbing import without_rows
from roca.returns.identities import IDENTITIES


@dataclass(frozen=True)
class Pruned:
    files: int
    bytes: int


def prune(store: Store, older_than: timedelta, references_too: bool, dry_run: bool) -> Pruned:
    """Remove old files. Each baseline's samples stay unless `references_too`, since the next audit needs them."""
    folders = [store.embeddings, store.known_images, store.staging, store.runs]
    spared = set()
    for name in store.names():
        history = store.dataset(name)
        folders += [history.folder / "samples", history.folder / "rows"]
        if not references_too:
            spared |= {file.path for file in _needed_by_next_audit(history)}

    cutoff = datetime.now(UTC) - older_than
    old = [file for folder in folders for file in files_before(cutoff, folder) if file.location.path not in spared]
    at_work = tuple(marker.name for marker in read_markers(store) if marker.is_alive())
    old = [file for file in old if not file.name.startswith(at_work)]
    leftovers = find_leftovers(store, cutoff)
    sizes = {file.location.path: file.size for file in old}
    sizes |= {file.location.path: file.size for leftover in leftovers for file in files_in(leftover.location)}
    if not dry_run:
        for file in old:
            file.location.remove()
        for leftover in leftovers:
            leftover.remove()
        for name in store.names():
            history = store.dataset(name)
            _scrub_pages(history, cutoff)
            if any(file.location.path.startswith(f"{history.folder.path}/rows/") for file in old):
                refresh_version_pages(history)
    return Pruned(files=len(sizes), bytes=sum(sizes.values()))


def _scrub_pages(history: History, cutoff: datetime) -> None:
    """A page repeats the first rows of its version's lists, so they go when those have gone."""
    with_lists = {
        file.name.partition(".")[0]
        for file in (history.folder / "rows").children()
        if not any(f".{name}." in file.name for name in (LABELS, SIGNATURE_LIST, IDENTITIES))
    }
    for version in history.all():
        if version.folder in with_lists or version.created_at > cutoff:
            continue
        file = history.file(version, "report.html")
        page = (file.read_if_present() or b"").decode(errors="replace")
        if (scrubbed := without_rows(page)) != page:
            file.write(scrubbed.encode())


def _needed_by_next_audit(history: History) -> list[Location]:
    """The baseline as the latest audit's settings would choose it, and the versions that may yet be admitted."""
    latest = history.latest()
    if latest is None:
        return []
    report = history.report_if_whole(latest)
    if report is None:
        # Nothing tells what is needed, so all stays.
        return [file for kind in ("samples", "rows") for file in (history.folder / kind).children()]
    compare = report.entry.get("compare")
    pinned = compare.get("reference") if isinstance(compare, dict) else None
    identity = Identity("partition" if latest.delivery else "snapshot")
    choice = choose_baseline(
        history, identity, new=NO_DELIVERY, pinned=pinned if isinstance(pinned, int) else None, gates=None
    )
    with_samples = [latest, *(member.version for member in choice.members)]
    # A version that was admitted under a relaxed gate is known only as one that the latest audit used.
    used = report.acceptance.baseline if report.acceptance else []
    with_samples += [version for version in history.all() if version.title in used and not version.passed]
    samples = [history.sample_file(version.folder) for version in with_samples]
    samples += [history.rows_file(version.folder, LABELS) for version in with_samples]
    replaced = replaced_numbers(history.all())
    awaited = [version for version in history.all() if version.is_turned_down and version.version not in replaced]
    samples += [history.rows_file(version.folder, IDENTITIES) for version in (*with_samples, *awaited)]
    remembered = [version.folder for version in (*with_samples, *choice.others)]
    signatures = [history.rows_file(folder, SIGNATURE_LIST) for folder in remembered]
    return samples + signatures + [history.census_file(folder) for folder in remembered]
