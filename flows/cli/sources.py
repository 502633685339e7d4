"""The commands that only read a source: inspect, direction and init. They need neither Prefect nor Dask."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pydantic import JsonValue

from data_catalog.catalog.entry import Overrides
from data_catalog.secrets.redaction import redact
from data_catalog.sources.settings import DeliverySettings
from data_catalog.storage.drivers import SQLITE_PREFIX
from data_catalog.storage.scratch import Scratch
from flows.cli import terminal
from flows.cli.flags import Flags, flags_for, overrides_from
from flows.cli.options import CatalogFile, DataFlags, Json, Name
from flows.cli.session import with_secrets
from roca.errors import InputError
from roca.findings.certainty import certainty

if TYPE_CHECKING:
    from data_catalog.catalog.jobs import Job
    from data_catalog.sources.reading import DeliveryReader, Needs
    from roca.table.summary import DataSummary

_ROWS_LISTED = 60
_COLUMNS_NOTED = 20
# The gate min_rows is this many times smaller than a typical delivery. Partitions vary more than a snapshot does.
_MIN_ROWS_DIVISOR = {"snapshot": 2, "partition": 5}


@flags_for("test.seed", title="The sample")
class SeedFlag(Flags):
    pass


@contextlib.contextmanager
def reading_whole(job: "Job", needs: "Needs" = "classes") -> Iterator["DeliveryReader"]:
    from data_catalog.sources.protocol import read_unchanged
    from data_catalog.sources.reading import DeliveryReader

    # Its scratch folder goes when the command ends.
    source = with_secrets(lambda read_block: job.open_source(read_block, Scratch()))
    delivery = source.whole()
    with read_unchanged(delivery):
        yield DeliveryReader(delivery, job.entry, needs=needs)


def inspect(
    source: str, /, *, catalog: CatalogFile = None, as_json: Json = False, data: DataFlags | None = None
) -> None:
    """Show how a source is understood: its rows, classes and columns, and what is left out. Nothing is written.

    Parameters
    ----------
    source
        A file, a folder, a glob or a URL, or the name of an entry in the catalog.
    """
    from data_catalog.catalog.jobs import Request, find_job

    job = find_job(Request(source, catalog, overrides=overrides_from(data)))
    with reading_whole(job) as reading:
        dataset = reading.dataset()
    if as_json:
        terminal.print_json(dataset.summary.model_dump() | {"warnings": dataset.warnings})
        return
    if dataset.crowd and dataset.by_answer:
        answers = dataset.crowd.answers
        terminal.print_line(f"The rows are answers for {answers.items:,} items. An audit counts each item once.")
    _print_summary((dataset.by_answer or dataset).summary)
    for warning in dataset.warnings:
        terminal.print_line(f"Warning: {warning}", "yellow")


def _print_summary(summary: "DataSummary") -> None:
    from roca.table.labels import MIN_CLASS_ROWS

    left_out = summary.left_out
    roles = ", ".join(f"{count:,} {role}" for role, count in Counter(summary.columns.values()).items())
    terminal.print_line(f"{summary.size}. Columns: {roles}.", "bold")
    heading = "Labels" if summary.label_cut else "Class"
    _print_list((heading, "Rows"), [(name, f"{count:,}") for name, count in summary.classes.items()])

    ignored_first = sorted(summary.columns, key=lambda name: summary.columns[name] != "ignored")
    columns = [(name, summary.columns[name], left_out.columns.get(name, "")) for name in ignored_first]
    _print_list(("Column", "Role", "Why it is left out"), columns)

    others = [(f"{count:,} rows", reason) for reason, count in left_out.rows.items()]
    for name, count in left_out.classes.items():
        others.append((f"class {name}", f"{count} of the {MIN_CLASS_ROWS} rows needed"))
    others += left_out.files.items()
    _print_list(("Also left out", "Why"), others)
    if left_out.columns:
        terminal.print_line()
        terminal.print_line("To use a column that is left out, give it a role: --role COLUMN=numeric, or =categorical.")


def _print_list(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        terminal.print_line()
        terminal.print_table(rows[:_ROWS_LISTED], header)
    if len(rows) > _ROWS_LISTED:
        terminal.print_line(f"and {len(rows) - _ROWS_LISTED:,} more; --json lists them all")


def direction(
    source: str,
    x: str,
    y: str,
    /,
    *,
    sampling: SeedFlag | None = None,
    catalog: CatalogFile = None,
    as_json: Json = False,
    data: DataFlags | None = None,
) -> None:
    """Tell which of two columns causes the other, and how probably.

    Parameters
    ----------
    source
        A file, a folder, a glob or a URL, or the name of an entry in the catalog.
    x
        A column of numbers or of categories.
    y
        Another such column.
    """
    from data_catalog.catalog.jobs import Request, find_job
    from roca.pairs import infer_direction

    # A job needs a label, though none is read here.
    overrides = Overrides.of(overrides_from(data, sampling).given() | {"label": x})
    job = find_job(Request(source, catalog, overrides=overrides))
    with reading_whole(job, needs="nothing") as reading:
        x_values, y_values = reading.sample_columns([x, y])
    found = infer_direction(x_values, y_values, seed=job.entry.test.seed)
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
    if found.direction != "undecided":
        terminal.print_line(
            f"If one causes the other, that way has a probability of {certainty(found.probability):.0%}."
        )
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
    from data_catalog.catalog.editing import add_entry
    from data_catalog.catalog.file import Catalog
    from data_catalog.catalog.jobs import Request, catalog_path, one_off_job
    from data_catalog.sources.partitions import typical_delivery

    if redact(source) != source and "${" not in source:
        raise InputError("The URL holds a secret, which does not belong in the catalog. Write it as ${VARIABLE}.")
    path = catalog_path(catalog)
    job = one_off_job(Request(source, name=name, overrides=overrides_from(data)), Catalog())
    delivery, summary = typical_delivery(with_secrets(job.open_source), job.entry)
    entry = _first_entry(source, path, job.request.overrides, delivery, summary)
    add_entry(path, job.name, entry, _notes(delivery, summary))
    if as_json:
        terminal.print_json({"catalog": path, "name": job.name, "entry": entry})
        return
    command = f"roca audit {job.name}"
    if catalog:
        command += f" --catalog {path}"
    layout = "Each partition is a delivery" if delivery.kind == "partition" else "The whole source is one delivery"
    terminal.print_line(f"Added {job.name} to {path}. {layout}. Audit it with: {command}")


def _relative_to_catalog(source: str, catalog: str) -> str:
    source = source.removeprefix(SQLITE_PREFIX)
    if "://" in source or os.path.isabs(source) or source.startswith("${"):
        return source
    return os.path.relpath(source, os.path.dirname(catalog) or ".")


def _first_entry(
    source: str, catalog: str, flags: Overrides, delivery: DeliverySettings, summary: "DataSummary"
) -> dict[str, JsonValue]:
    from roca.table.labels import MIN_ROWS

    min_rows = max(MIN_ROWS, summary.rows // _MIN_ROWS_DIVISOR[delivery.kind])
    given = flags.given()
    if flags.read.allowed_paths:
        allowed: list[JsonValue] = [_relative_to_catalog(folder, catalog) for folder in flags.read.allowed_paths]
        given["read"] = flags.read.model_dump(mode="json", exclude_unset=True) | {"allowed_paths": allowed}
    return {
        "source": _relative_to_catalog(source, catalog),
        **given,
        # As the source spells it.
        "label": summary.label,
        "delivery": {"kind": delivery.kind} | delivery.model_dump(exclude_defaults=True),
        "schedule": {"cron": "0 6 * * *", "timezone": "UTC"},
        "gates": {"fail_on": "reject", "no_flip": True, "min_rows": min_rows},
    }


def _notes(delivery: DeliverySettings, summary: "DataSummary") -> list[str]:
    subject = "a typical partition had" if delivery.kind == "partition" else "it had"
    notes = [f"When written, {subject} {summary.size}."]
    for column, reason in list(summary.left_out.columns.items())[:_COLUMNS_NOTED]:
        notes.append(f"Left out: {column!r}, {reason}")
    return notes
