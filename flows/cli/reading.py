"""Commands that need neither Prefect nor Dask."""

import os
from collections import Counter
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from flows.cli import terminal
from flows.cli.options import CatalogFile, DataFlags, Json, Name, StoreUrl, entry_keys
from roca.errors import InputError

if TYPE_CHECKING:
    from data_catalog.catalog.jobs import Job
    from data_catalog.store.history import Store
    from roca.features.dataset import Dataset

_LISTED = 60


def _with_secrets(action: Any) -> Any:
    """`action(read_block)`, with a Prefect server only if the catalog keeps a secret in a block."""
    from data_catalog.catalog.secrets import NeedsBlocks

    try:
        return action(None)
    except NeedsBlocks:
        terminal.set_up_logging(verbose=False)
        from flows.server import prefect_server
        from tasks.base import read_block

        with prefect_server():
            return action(read_block)


def _understand(job: "Job") -> "Dataset":
    from data_catalog.sources.listing import list_source
    from data_catalog.sources.reading import open_source

    listing = list_source(_with_secrets(job.source))
    return open_source(listing.root, listing.shards, job.entry).understand(job.entry)


def _store(url: str | None, catalog: str | None) -> "Store":
    from data_catalog.catalog.jobs import find_catalog, open_store, read_catalog

    loaded = read_catalog(find_catalog(catalog))
    return _with_secrets(lambda read_block: open_store(url, loaded, read_block))


def inspect(
    source: str, /, *, catalog: CatalogFile = None, as_json: Json = False, data: DataFlags | None = None
) -> None:
    """Show how a source is understood: its rows, classes and columns, and what is left out. Nothing is written.

    Parameters
    ----------
    source
        A file, a folder, a glob or a URL, or the name of an entry in the catalog.
    """
    from data_catalog.catalog.jobs import find_job

    dataset = _understand(find_job(source, catalog, None, entry_keys(data)))
    summary, out = dataset.summary, dataset.summary.left_out
    if as_json:
        terminal.print_json(summary.model_dump() | {"warnings": dataset.warnings})
        return
    roles = ", ".join(f"{count:,} {role}" for role, count in Counter(summary.columns.values()).items())
    terminal.print_line(f"{summary.rows:,} rows in {len(summary.classes):,} classes. Columns: {roles}.", "bold")
    columns = sorted(summary.columns.items(), key=lambda item: item[1] != "ignored")
    left_out = [(f"{count:,} rows", reason) for reason, count in out.rows.items()]
    left_out += [(f"class {name}", f"{count} of the 3 rows needed") for name, count in out.classes.items()]
    for header, rows in (
        (("Class", "Rows"), [(name, f"{count:,}") for name, count in summary.classes.items()]),
        (("Column", "Role", "Why it is left out"), [(name, role, out.columns.get(name, "")) for name, role in columns]),
        (("Also left out", "Why"), left_out + list(out.files.items())),
    ):
        if rows:
            terminal.print_line()
            terminal.print_table(rows[:_LISTED], header)
        if len(rows) > _LISTED:
            terminal.print_line(f"and {len(rows) - _LISTED:,} more; --json lists them all")
    if out.columns:
        terminal.print_line()
        terminal.print_line("To use a column that is left out, give it a role: --role COLUMN=numeric, or =categorical.")
    for warning in dataset.warnings:
        terminal.print_line(f"Warning: {warning}", "yellow")


def direction(
    source: str,
    x: str,
    y: str,
    /,
    *,
    seed: int = 0,
    catalog: CatalogFile = None,
    as_json: Json = False,
    data: DataFlags | None = None,
) -> None:
    """Tell which of two numeric columns causes the other.

    Parameters
    ----------
    source
        A file, a folder, a glob or a URL, or the name of an entry in the catalog.
    x
        A numeric column.
    y
        Another numeric column.
    seed
        Seeds the sample of rows.
    """
    from data_catalog.catalog.jobs import find_job
    from data_catalog.sources.reading import sample_numbers
    from roca.pairs import infer_direction

    job = find_job(source, catalog, None, entry_keys(data, test={"seed": seed}) | {"label": x})
    found = infer_direction(*sample_numbers(_with_secrets(job.source), job.entry, (x, y)), seed=seed)
    if as_json:
        terminal.print_json(found.model_dump() | {"x": x, "y": y})
        return
    sentences = {
        "x->y": f"{x} causes {y}",
        "y->x": f"{y} causes {x}",
        "undecided": "the direction cannot be identified",
    }
    hedge = "" if found.model_fits or found.direction == "undecided" else ", perhaps"
    terminal.print_line(f"{found.direction}: {sentences[found.direction]}{hedge}", "bold")
    terminal.print_line(found.reason)


def init(
    source: str,
    /,
    *,
    name: Name = None,
    catalog: CatalogFile = None,
    as_json: Json = False,
    data: DataFlags | None = None,
) -> None:
    """Write a first catalog entry for a source.

    Parameters
    ----------
    source
        A file, a folder, a glob or a URL. Write a secret in it as ${VARIABLE}.
    """
    from data_catalog.catalog.entry import Entry
    from data_catalog.catalog.file import add_entry
    from data_catalog.catalog.jobs import DEFAULT_CATALOG, Catalog, Job, default_name, find_catalog
    from data_catalog.redaction import redact
    from data_catalog.store.history import check_name

    keys, path = entry_keys(data), find_catalog(catalog) or DEFAULT_CATALOG
    if "label" not in keys:
        raise InputError("Name the label column with --label.")
    if redact(source) != source and "${" not in source:
        raise InputError("The URL holds a secret, which does not belong in the catalog. Write it as ${VARIABLE}.")
    name = default_name(source) if name is None else check_name(name)
    summary = _understand(Job(name, Entry.checked(source=source, **keys), False, Catalog())).summary
    if "://" not in source and not (os.path.isabs(source) or source.startswith("${")):
        source = os.path.relpath(source, os.path.dirname(path) or ".")
    entry = {"source": source, **keys, "label": summary.label}
    entry |= {"delivery": {"kind": "snapshot"}, "schedule": {"cron": "0 6 * * *", "timezone": "UTC"}}
    entry["gates"] = {"no_flip": True, "min_rows": max(20, summary.rows // 2)}
    notes = [f"Left out: {column!r}, {reason}" for column, reason in list(summary.left_out.columns.items())[:20]]
    add_entry(
        path,
        name,
        entry,
        "\n".join([f"When written: {summary.rows:,} rows in {len(summary.classes):,} classes.", *notes]),
    )
    if as_json:
        terminal.print_json({"catalog": path, "name": name, "entry": entry})
    else:
        terminal.print_line(
            f"Added {name} to {path}. Audit it with: roca audit {name}" + f" --catalog {path}" * bool(catalog)
        )


def history(name: str, /, *, store: StoreUrl = None, catalog: CatalogFile = None, as_json: Json = False) -> None:
    """List a data set's versions.

    Parameters
    ----------
    name
        The data set's name in the store.
    """
    stored = _store(store, catalog).existing(name)
    versions = stored.all()
    if as_json:
        terminal.print_json(versions)
        return
    rows = [
        (
            v.version,
            f"{v.created_at:%Y-%m-%d %H:%M}",
            v.delivery or "-",
            f"{v.rows:,}",
            v.verdict,
            "-" if v.cluster_share is None else f"{v.cluster_share:.2f}",
            v.change or "-",
            "-" if v.passed else "failed",
        )
        for v in versions
    ]
    terminal.print_table(rows, ("Version", "UTC", "Delivery", "Rows", "Verdict", "Share", "Change", "Gates"))
    terminal.print_line(f"Page: {stored.folder / 'history.html'}")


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
    stored = _store(store, catalog).existing(name)
    summary = stored.summary(stored.latest_number() if version is None else version)
    # The store may have moved since the report was written.
    report = stored.report(summary).model_copy(update={"location": str(stored.file(summary, "report.html"))})
    if as_json:
        terminal.print_json(report)
        return
    terminal.print_report(report)
    for gate in report.gates:
        terminal.print_line(f"Gate {gate.name}: {gate.status.replace('_', ' ')}. {gate.detail}")


def prune(
    *,
    older_than_days: float = 30,
    references: Annotated[bool, Parameter(negative="")] = False,
    dry_run: Annotated[bool, Parameter(negative="")] = False,
    store: StoreUrl = None,
    catalog: CatalogFile = None,
    as_json: Json = False,
) -> None:
    """Remove old caches and stored row samples. Reports are never removed.

    Parameters
    ----------
    older_than_days
        Keep what is younger. With 0, an audit that is running can fail.
    references
        Also remove the samples that the next deliveries would be compared with.
    dry_run
        Only count.
    """
    from data_catalog.store.pruning import prune as prune_store

    if not 0 <= older_than_days <= 36_500:
        raise InputError("--older-than-days must lie between 0 and 36500.")
    pruned = prune_store(_store(store, catalog), timedelta(days=older_than_days), references, dry_run)
    if as_json:
        terminal.print_json({"files": pruned.files, "bytes": pruned.bytes, "removed": not dry_run})
    else:
        terminal.print_line(
            f"{'Would remove' if dry_run else 'Removed'} {pruned.files:,} files, {pruned.bytes / 1e6:,.1f} MB."
        )
