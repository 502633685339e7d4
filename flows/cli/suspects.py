"""The command that gives the rows to send back."""

import sys
from typing import TYPE_CHECKING, Annotated, get_args

from cyclopts import Parameter

from flows.cli import terminal
from flows.cli.options import CatalogFile, Json, StoreUrl
from flows.cli.store import open_named_store
from roca.errors import InputError
from roca.findings.problem import Kind

if TYPE_CHECKING:
    import pyarrow as pa

    from data_catalog.store.history import History
    from roca.report.model import Report, VersionSummary

_PRINTED_ROWS = 20
_OF_PROBABILITY = " The probability is that of their label being right."
_KINDS_OF_FLAGS = [kind for kind in get_args(Kind) if kind != "duplicates"]


def suspects(
    name: str,
    version: int | None = None,
    /,
    *,
    kind: str | None = None,
    csv: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    limit: int | None = None,
    store: StoreUrl = None,
    catalog: CatalogFile = None,
    as_json: Json = False,
) -> None:
    """List the rows to send back: those with a flagged cell, and those whose label is probably wrong.

    Parameters
    ----------
    name
        The data set's name in the store.
    version
        By default, the latest.
    kind
        The one list to give: flags, or only those of one kind of problem, such as rule; suspects, for the wrong
        labels; returned, for all that go back, with their values and reasons; duplicates; copies, for images or
        texts beside their originals; relabelled, for the labels that changed since the last snapshot; or unsure, for
        the items that need another answer. Without it, flags and suspects are printed, and CSV and JSON hold the
        suspects.
    csv
        Write the rows to this file, for a spreadsheet. With -, write them to stdout.
    limit
        The most rows to give. By default, 20 are printed, and all go into CSV or JSON.
    """
    if limit is not None and limit < 1:
        raise InputError(f"--limit must be at least 1, not {limit}.")
    if csv is not None and as_json:
        raise InputError("Give either --csv or --json, not both.")
    history = open_named_store(store, catalog).existing(name)
    summary = history.summary(history.latest_number() if version is None else version)
    report = history.report(summary)
    if kind is None:
        kind = "suspects"
        flags = _read(history, summary, "flags")
        if flags and csv is None and not as_json:
            print_rows(flags, limit or _PRINTED_ROWS, _heading(report, "flags"), "--kind flags --csv FILE")
            if report.label_errors is None:
                return
            terminal.print_line("")
        elif flags:
            terminal.complain(f"These are the suspect labels. --kind flags gives the {flags.num_rows:,} flagged cells.")
    rows = _read(history, summary, kind)
    if rows is None:
        raise InputError(f"Version {summary.version} of {name} has no list of {kind}. {_why_missing(report, kind)}")

    if csv is not None:
        write_csv(_with_values(rows[:limit], history, summary) if kind == "suspects" else rows[:limit], csv)
    elif as_json:
        terminal.print_json(rows[:limit].to_pylist())
    else:
        print_rows(rows, limit or _PRINTED_ROWS, _heading(report, kind))
    if kind == "suspects" and (csv is not None or as_json) and report.label_errors and report.label_errors.rate is None:
        terminal.complain(_heading(report, kind))


def _read(history: "History", summary: "VersionSummary", kind: str) -> "pa.Table | None":
    import pyarrow.compute as pc

    from roca.checks.labels.check import LABELS
    from roca.media.originals import SIGNATURE_LIST
    from roca.returns.identities import IDENTITIES

    if kind in _KINDS_OF_FLAGS:
        flags = history.rows(summary, "flags")
        return None if flags is None else flags.filter(pc.equal(flags["kind"], kind))
    # These lists hold only hashes.
    return (
        history.rows(summary, kind)
        if kind.isidentifier() and kind not in (LABELS, SIGNATURE_LIST, IDENTITIES)
        else None
    )


def _with_values(suspects: "pa.Table", history: "History", summary: "VersionSummary") -> "pa.Table":
    """Add what the list of returned rows holds of each: its labeller, its reasons and its cells."""
    import pyarrow as pa

    from roca.returns.listing import RETURNED

    listed = history.rows(summary, RETURNED)
    if listed is None:
        return suspects

    def places(table: "pa.Table") -> list[tuple[str, int | None]]:
        return list(zip(table["file"].to_pylist(), table["row"].to_pylist(), strict=True))

    numbers = {place: number for number, place in enumerate(places(listed))}
    beside = listed.take(pa.array([numbers.get(place) for place in places(suspects)], pa.int64()))
    for name in beside.column_names:
        if name not in suspects.column_names:
            suspects = suspects.append_column(name, beside[name])
    return suspects


def _why_missing(report: "Report", kind: str) -> str:
    if kind in ("flags", *_KINDS_OF_FLAGS):
        return "It was pruned, compare.keep_sample is off, or an earlier release stored the version."
    if kind == "returned":
        return "No row goes back, or the list was pruned or never kept."
    if kind == "unsure" and report.agreement is None:
        return "That takes a column with the role item."
    if kind == "copies":
        return "No near copy of an image or a text was found, or the list was pruned or never kept."
    if kind not in ("suspects", "relabelled", "duplicates", "unsure"):
        return "Try --kind returned, flags, suspects, relabelled, duplicates, copies, unsure, or a kind of problem."
    if report.label_errors is None:
        return report.not_tested or "An earlier release stored it; audit the data again."
    if kind == "relabelled" and report.label_errors.relabelled is None:
        return "None of its rows could be matched with an earlier snapshot's."
    return "It was pruned, or compare.keep_sample is off."


def _heading(report: "Report", kind: str) -> str:
    from roca.checks.labels import wording

    errors = report.label_errors
    if kind in ("flags", *_KINDS_OF_FLAGS):
        return (
            " ".join(each.sentence for each in report.problems if each.rows and kind in ("flags", each.kind))
            or "No cell was flagged."
        )
    if kind == "returned":
        return "These rows go back."
    if kind == "duplicates":
        return "Rows with the same features share a group. Each line gives the first row with that label."
    if kind == "copies":
        return "Each line gives a copy or a near copy, and where its original is."
    if kind == "unsure":
        return "These items need another answer." + ("" if report.dataset.label_cut else _OF_PROBABILITY)
    if errors is None or kind not in ("suspects", "relabelled"):
        return f"These rows were flagged as {kind}."
    if kind == "relabelled" and errors.relabelled:
        return wording.relabelled_sentence(errors.relabelled)
    if errors.rate is None:
        return f"{wording.rate_sentence(errors)} These rows are only surprising."
    return wording.rate_sentence(errors)


def write_csv(rows: "pa.Table", path: str) -> None:
    from data_catalog.spreadsheet import csv_bytes
    from data_catalog.storage.locations import Location
    from roca.text import counted

    content = csv_bytes(rows)
    if path == "-":
        sys.stdout.buffer.write(content)
        return
    file = Location.of(path)
    file.write(content)
    terminal.print_line(f"Wrote {counted(rows.num_rows, 'row')} to {file}")


def print_rows(rows: "pa.Table", most: int, heading: str, flags_for_all: str = "--csv FILE") -> None:
    import pyarrow as pa

    from roca.checks.labels.wording import suspect_number

    terminal.print_line(heading)
    if not rows.num_rows:
        terminal.print_line("There are no rows to list.")
        return
    hidden = {"suspect", "kind"}
    if "suspect" in rows.column_names and not rows["suspect"][0].as_py():
        # It rests on an assumed rate, and would be read as a finding.
        hidden.add("probability")
    if "suggested" in rows.column_names and pa.types.is_floating(rows["suggested"].type):
        texts = map(suspect_number, rows["label"].to_pylist(), rows["suggested"].to_pylist())
        rows = rows.set_column(rows.column_names.index("label"), "label", pa.array(texts)).drop_columns("suggested")
    names = [name for name in rows.column_names if name not in hidden and rows[name].null_count < rows.num_rows]
    lines = [[_cell(row[name]) for name in names] for row in rows[:most].to_pylist()]
    terminal.print_table(lines, [name.replace("_", " ").capitalize() for name in names])
    if rows.num_rows > most:
        terminal.print_line(f"These are the first {most:,} of {rows.num_rows:,}. {flags_for_all} writes them all.")


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}"
    return "-" if value is None else value
