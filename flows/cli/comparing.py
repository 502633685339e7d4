"""The command that compares two sources."""

from pathlib import Path
from typing import TYPE_CHECKING

from data_catalog.catalog.secrets import NeedsBlocks
from flows.cli import terminal
from flows.cli.exit_codes import ExitCode
from flows.cli.flags import Flags, flags_for, overrides_from
from flows.cli.options import CatalogFile, DataFlags, EmbeddingFlags, InProcess, Json, Scheduler, StoreUrl, Verbose
from flows.cli.session import flow_session, in_process_session
from roca.decision.gates import evaluate
from roca.errors import InputError
from roca.findings.gate import failed
from roca.runtime.progress import PROGRESS

if TYPE_CHECKING:
    from data_catalog.catalog.jobs import Job
    from roca.api.comparison import Comparison
    from roca.checks.change.result import Reading

_CLASSES_LISTED = 26


@flags_for("gates.fail_on", "contract", "compare.direction", "test.seed", "test.sample_rows", title="The comparison")
class ComparisonFlags(Flags):
    pass


def compare(
    reference: str,
    new: str,
    /,
    *,
    comparison: ComparisonFlags | None = None,
    html: Path | None = None,
    store: StoreUrl = None,
    catalog: CatalogFile = None,
    scheduler: Scheduler = None,
    in_process: InProcess = False,
    as_json: Json = False,
    verbose: Verbose = False,
    data: DataFlags | None = None,
    embedding: EmbeddingFlags | None = None,
) -> int:
    """Accept, review or reject a new source, name what changed since another, and say what to do about it.

    Parameters
    ----------
    reference
        The labelled data that the model was trained on.
    new
        The new data. It need not have labels.
    html
        Also write the comparison as a page, to this file.
    """
    terminal.set_up_logging(verbose, in_process=in_process)
    from data_catalog.catalog.jobs import Request, find_job, job_for_other_source

    overrides = overrides_from(data, embedding, comparison)
    reference_job = find_job(Request(reference, catalog, store=store, scheduler=scheduler, overrides=overrides))
    new_job = job_for_other_source(reference_job, new)
    run = _compare_in_process if in_process else _compare_as_flow
    found = run(reference_job, new_job)
    if as_json:
        terminal.print_json(found)
    else:
        _print_comparison(found)
    if html:
        _save(found, html)
    return ExitCode.GATE_FAILED if failed(evaluate(reference_job.entry.gates, found.decision)) else ExitCode.DONE


def _save(comparison: "Comparison", file: Path) -> None:
    try:
        comparison.save(file)
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from None
    PROGRESS.info(f"Page: {file}")


def _compare_in_process(reference: "Job", new: "Job") -> "Comparison":
    from flows.compare import compare_sides, open_sides

    with in_process_session(reference.request.scheduler) as executor:
        return compare_sides(executor, reference, open_sides(reference, new))


def _compare_as_flow(reference: "Job", new: "Job") -> "Comparison":
    from flows.compare import open_sides

    try:
        sides = open_sides(reference, new)
        sides.reference.check_early()
    except (NeedsBlocks, OSError):
        # The flow has the blocks, and retries storage that may recover.
        sides = None
    with flow_session(reference.scheduler) as cluster:
        from flows.compare_flow import run_compare_flow

        return run_compare_flow(reference, new, cluster, sides)


def _print_comparison(comparison: "Comparison") -> None:
    from roca.checks.change.accounts import CHANGES
    from roca.decision.section import cause, details

    terminal.print_decision(f"Decision: {comparison.decision}. {cause(comparison)}", comparison.decision)
    if lines := details(comparison):
        terminal.print_table(lines)
    if comparison.decision == "reject":
        return
    terminal.print_line()
    terminal.print_line(f"Change: {comparison.change} ({CHANGES[comparison.change]})", "bold")
    terminal.print_line(comparison.summary if comparison.decision == "accept" and not lines else comparison.account)
    for reading in comparison.readings:
        terminal.print_line()
        terminal.print_table(_reading_rows(reading))
    is_of_numbers = any(reading.is_of_numbers for reading in comparison.readings)
    if comparison.class_shares and comparison.change != "none" and not is_of_numbers:
        terminal.print_line()
        header = ("Class", "Before", f"Now, from the {comparison.class_shares_from}", "95% interval")
        terminal.print_table(_share_rows(comparison, comparison.class_shares), header)
    _print_names("New classes", comparison.new_classes)
    _print_names("Vanished classes", comparison.vanished_classes)
    for column, categories in comparison.new_categories.items():
        _print_names(f"New categories in {column}", categories)
    for column, categories in comparison.vanished_categories.items():
        _print_names(f"Vanished categories in {column}", categories)
    for note in comparison.notes:
        terminal.print_line(note)


def _reading_rows(reading: "Reading") -> list[tuple[str, str]]:
    from roca.checks.change.accounts import finding_detail, findings

    rows = [("Read as", str(reading.direction))]
    for title, finding in findings(reading):
        rows.append((title, f"{finding.status.replace('_', ' ')} ({finding_detail(finding)})"))
    if reading.outside_support is not None:
        rows.append(("Unlike any earlier row", f"{reading.outside_support:.1%} of the new rows"))
    if reading.labels_changed_where:
        rows.append(("Labels", reading.labels_changed_where))
    rows += [(f"Class {moved.name}", f"moved {moved.size:.1f} standard deviations") for moved in reading.classes]
    rows += [(f"Column {moved.name}", moved.detail) for moved in reading.columns]
    return rows


def _share_rows(comparison: "Comparison", shares: dict[str, float]) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for name in sorted(shares, key=lambda name: -shares[name])[:_CLASSES_LISTED]:
        before = comparison.reference_shares.get(name, 0)
        low, high = comparison.class_share_intervals[name]
        rows.append((name, f"{before:.1%}", f"{shares[name]:.1%}", f"{low:.1%} to {high:.1%}"))
    return rows


def _print_names(title: str, names: list[str]) -> None:
    if names:
        terminal.print_line(f"{title}: {', '.join(names)}")
