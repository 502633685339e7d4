"""The commands that work on the store: history, show, accept, prune and check. They need neither Prefect nor Dask."""

from datetime import timedelta
from typing import TYPE_CHECKING

from flows.cli import terminal
from flows.cli.exit_codes import ExitCode
from flows.cli.options import CatalogFile, Json, StoreUrl, Switch
from flows.cli.session import with_secrets
from roca.errors import InputError
from roca.text import counted

if TYPE_CHECKING:
    from data_catalog.store.checking import Defect
    from data_catalog.store.history import History
    from data_catalog.store.root import Store
    from roca.report.model import VersionSummary

_MAX_DAYS = 36_500
_LONGEST_REASON = 2000
_NO_REASON = "No reason was given."


def open_named_store(url: str | None, catalog: str | None) -> "Store":
    from data_catalog.catalog.jobs import find_catalog, open_store, read_catalog

    loaded = read_catalog(find_catalog(catalog))
    return with_secrets(lambda read_block: open_store(url, loaded, read_block))


def history(name: str, /, *, store: StoreUrl = None, catalog: CatalogFile = None, as_json: Json = False) -> None:
    """List a data set's versions.

    Parameters
    ----------
    name
        The data set's name in the store.
    """
    stored = open_named_store(store, catalog).existing(name)
    versions = stored.all()
    _name_damage(stored)
    if as_json:
        terminal.print_json(versions)
        return
    header = ("Version", "Delivery", "Rows", "Direction", "Decision")
    terminal.print_table([_history_row(version) for version in versions], header)
    terminal.print_line(f"Page: {stored.folder / 'history.html'}")


def _name_damage(history: "History") -> None:
    for sentence in sorted(history.damage):
        terminal.complain(f"{sentence} See `roca check`.")


def _history_row(version: "VersionSummary") -> tuple[object, ...]:
    from roca.report.overview import direction_text, version_remarks

    remarks = [f"{remark.title}. {remark.text}".rstrip() for remark in version_remarks(version)]
    return version.version, version.name, f"{version.rows:,}", direction_text(version), " ".join(remarks)


def show(
    name: str,
    version: int | None = None,
    /,
    *,
    store: StoreUrl = None,
    catalog: CatalogFile = None,
    as_json: Json = False,
) -> None:
    """Show one version of a data set's report.

    Parameters
    ----------
    name
        The data set's name in the store.
    version
        By default, the latest.
    """
    stored = open_named_store(store, catalog).existing(name)
    summary = stored.summary(stored.latest_number() if version is None else version)
    _name_damage(stored)
    # The store may have moved since the report was written.
    report = stored.report(summary).model_copy(update={"location": str(stored.file(summary, "report.html"))})
    if as_json:
        terminal.print_json(report)
        return
    terminal.print_report(report)
    for gate in report.gates:
        terminal.print_line(f"Gate {gate.name}: {gate.status.replace('_', ' ')}. {gate.detail}")


def accept(
    name: str,
    version: int,
    /,
    *,
    reason: str = _NO_REASON,
    with_rows: Switch = False,
    store: StoreUrl = None,
    catalog: CatalogFile = None,
    as_json: Json = False,
) -> None:
    """Admit a version to the baseline and clear its alert, whatever its decision and its gates say.

    Parameters
    ----------
    name
        The data set's name in the store.
    version
        The version's number, as `roca history` lists it.
    reason
        Why the delivery is sound. It is stored, and shown in the history.
    with_rows
        The listed rows are sound too, so that an export counts them as good.
    """
    from data_catalog.store.pages import refresh_pages

    if len(reason) > _LONGEST_REASON:
        raise InputError(f"--reason has {len(reason):,} characters; the limit is {_LONGEST_REASON:,}.")
    opened = open_named_store(store, catalog)
    stored = opened.existing(name)
    is_new = stored.accept(version, reason.strip() or _NO_REASON, with_rows)
    refresh_pages(opened, stored)
    summary = stored.summary(version)
    if as_json:
        terminal.print_json(summary)
    elif is_new:
        terminal.print_line(f"Accepted {summary.title} of {name}. Its gates no longer fail.")
    elif summary.accepted:
        terminal.print_line(f"{summary.title} of {name} was accepted already: {summary.accepted.reason}")
    if summary.returns and summary.returns.rows and summary.accepted and not summary.accepted.with_rows and not as_json:
        terminal.print_line("Its listed rows still stay out of an export. If they are sound too, add --with-rows.")
    if not summary.class_shares:
        terminal.complain("It has no labels, so it does not join the baseline.")
    elif not stored.sample_file(summary.folder).exists():
        terminal.complain("Its sample was pruned or never kept, so later deliveries cannot be compared with it.")


def prune(
    *,
    older_than_days: float = 30,
    references: Switch = False,
    dry_run: Switch = False,
    store: StoreUrl = None,
    catalog: CatalogFile = None,
    as_json: Json = False,
) -> None:
    """Remove old caches, stored samples, lists of suspects, and what killed runs left. Reports stay, less their rows.

    Parameters
    ----------
    older_than_days
        Keep what is younger. With 0, an audit of images or text that is running can fail.
    references
        Also remove the baseline, which the next deliveries would be compared with.
    dry_run
        Only count.
    """
    from data_catalog.store.pruning import prune as prune_store

    if not 0 <= older_than_days <= _MAX_DAYS:
        raise InputError(f"--older-than-days must lie between 0 and {_MAX_DAYS}.")
    pruned = prune_store(open_named_store(store, catalog), timedelta(days=older_than_days), references, dry_run)
    if as_json:
        terminal.print_json({"files": pruned.files, "bytes": pruned.bytes, "removed": not dry_run})
        return
    verb = "Would remove" if dry_run else "Removed"
    terminal.print_line(f"{verb} {pruned.files:,} files, {pruned.bytes / 1e6:,.1f} MB.")


def check(
    name: str | None = None,
    /,
    *,
    repair: Switch = False,
    store: StoreUrl = None,
    catalog: CatalogFile = None,
    as_json: Json = False,
) -> int:
    """Read every file of the store, and name those that are damaged, missing or left over.

    Parameters
    ----------
    name
        One data set. By default, all.
    repair
        Write again what can be derived, and remove what is of no use.
    """
    from data_catalog.store.checking import check_store

    opened = open_named_store(store, catalog)
    if not opened.root.exists():
        raise InputError(f"There is no store at {opened.root}.")
    names = opened.names()
    if name:
        # One that has lost all its records is what a check is for.
        names = [name if name in names else opened.existing(name).name]
    findings = check_store(opened, names, repair)
    remaining = [finding for finding in findings if not finding.repaired]
    if as_json:
        terminal.print_json({"sound": not remaining, "findings": findings})
    else:
        _print_findings(findings, len(names))
    return ExitCode.BAD_INPUT if remaining else ExitCode.DONE


def _print_findings(findings: list["Defect"], data_sets: int) -> None:
    for finding in findings:
        terminal.print_line(f"{finding.file} is {finding.problem}.")
        if finding.repaired:
            terminal.print_line(f"  Repaired: {finding.remedy}")
        elif finding.can_be_repaired:
            terminal.print_line(f"  With --repair: {finding.remedy}")
        else:
            terminal.print_line(f"  Cannot be repaired. {finding.remedy}")
    repaired = sum(finding.repaired for finding in findings)
    found = f"{counted(len(findings), 'problem')}, {repaired:,} repaired" if findings else "all is sound"
    terminal.print_line(f"Checked {counted(data_sets, 'data set')}: {found}.", "bold")
