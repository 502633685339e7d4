"""The command that hands a version on, to training and to the vendor."""

import os
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from flows.cli import terminal
from flows.cli.options import CatalogFile, InProcess, Json, Scheduler, StoreUrl, Switch, Verbose
from flows.cli.session import flow_session, in_process_session
from flows.cli.store import open_named_store
from roca.errors import InputError
from roca.text import counted

if TYPE_CHECKING:
    from data_catalog.catalog.secrets import ReadBlock
    from data_catalog.export.folder import Exported
    from flows.run.exporting import ExportResult
    from roca.report.model import Report
    from roca.runtime.executor import Executor


def export(
    name: str,
    version: int | None = None,
    /,
    *,
    to: str,
    all_admitted: Annotated[bool, Parameter(name="--all", negative="")] = False,
    checked_labels: Switch = False,
    keep_suspects: Switch = False,
    one_spelling: Switch = False,
    source: str | None = None,
    store: StoreUrl = None,
    catalog: CatalogFile = None,
    scheduler: Scheduler = None,
    in_process: InProcess = False,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Split a delivery into good/ and returned/, as Parquet, and write a page and a workbook for the vendor.

    Parameters
    ----------
    name
        The data set's name in the store.
    version
        By default, the latest.
    to
        A folder or a URL.
    all_admitted
        Export every admitted delivery, and remove those that no longer are from the folder.
    checked_labels
        Put the labels from a re-check, or from the consensus of several answers, in place of the vendor's.
    keep_suspects
        Count a row as good if its only fault is a model's doubt about its label.
    one_spelling
        Spell classes, categories and column names as the audit read them, and not as they came.
    source
        Where the delivery is now, if it has moved.
    """
    terminal.set_up_logging(verbose, in_process=in_process)
    from data_catalog.catalog.jobs import find_catalog, read_catalog
    from data_catalog.export.settings import ExportSettings
    from flows.run.exporting import Exporter
    from flows.run.reopening import job_of_version

    if all_admitted and version is not None:
        raise InputError("Give either a version or --all, not both.")
    history = open_named_store(store, catalog).existing(name)
    summary = history.summary(history.latest_number() if version is None else version)
    loaded = read_catalog(find_catalog(catalog))
    entry = loaded.datasets.get(name)
    given = {"checked_labels": checked_labels, "keep_suspects": keep_suspects, "one_spelling": one_spelling}
    settings = ExportSettings.checked({"to": to, **given})
    # The entry's settings are for its own folder, and its credentials are sent to no other.
    if entry and entry.export and _same_folder(entry.export.to, to):
        settings = entry.export.model_copy(update={key: True for key, is_on in given.items() if is_on})

    def work(executor: "Executor", read_block: "ReadBlock | None") -> "ExportResult":
        exporter = Exporter(
            executor,
            history,
            settings,
            lambda each: job_of_version(history.report(each), source, store, catalog),
            read_block,
        )
        return exporter.all_admitted(entry.gates if entry else None) if all_admitted else exporter.one(summary)

    if in_process:
        with in_process_session(scheduler) as executor:
            result = work(executor, None)
    else:
        with flow_session(scheduler or loaded.scheduler) as cluster:
            from flows.export import run_export_flow

            result = run_export_flow(work, cluster, {"name": name, "version": version, "to": to, "all": all_admitted})
    if as_json:
        terminal.print_json(result)
    else:
        print_export(result, None if all_admitted else history.report(summary))


def _same_folder(first: str, second: str) -> bool:
    return len({each.rstrip("/") if "://" in each else os.path.abspath(each) for each in (first, second)}) == 1


def print_export(result: "ExportResult", report: "Report | None") -> None:
    """`report` is that of the one version that was asked for."""
    good = sum(each.good for each in result.versions)
    returned = sum(each.returned for each in result.versions)
    title = report.title if report else f"{result.name}, {counted(len(result.versions), 'version')}"
    terminal.print_line(f"{title}: {counted(good, 'good row')}, and {returned:,} returned.", "bold")
    terminal.print_line(f"For training: {result.folder}/good")
    terminal.print_line(f"With their reasons: {result.folder}/returned")
    if report:
        _print_version(result.folder, result.versions[0], report)
    for sentence in result.left_out:
        terminal.print_line(sentence)


def _print_version(folder: str, exported: "Exported", report: "Report") -> None:
    from data_catalog.export.folder import VENDOR
    from data_catalog.export.splitting import REASON
    from roca.report.command import command_for

    for name in exported.files:
        if name.startswith(VENDOR):
            terminal.print_line(f"For the vendor: {folder}/{name}")
    if exported.replaced_labels:
        terminal.print_line(f"Checked labels stand in {counted(exported.replaced_labels, 'row')}.")
    if exported.reason_column != REASON:
        terminal.print_line(f"The delivery has a column {REASON}, so the reasons are in {exported.reason_column}.")
    returns = report.acceptance.returns if report.acceptance else None
    if report.accepted or returns is None or returns.plan not in ("ask", "send_back"):
        return
    state = "The good rows may hold the fault too" if exported.good else "The fault concerns every row"
    terminal.complain(f"{state}. {report.acceptance and report.acceptance.advice}")
    terminal.complain(f'If the delivery is sound after all: {command_for(report, "accept")} --reason "..."')
