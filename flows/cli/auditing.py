"""The commands that publish versions: audit, audit-all and serve."""

import os
import traceback
from collections.abc import Sequence
from typing import TYPE_CHECKING

from flows.cli import terminal
from flows.cli.exit_codes import ExitCode
from flows.cli.flags import Flags, flags_for, overrides_from
from flows.cli.junit import junit_file
from flows.cli.options import (
    CatalogFile,
    DataFlags,
    EmbeddingFlags,
    Force,
    InProcess,
    Json,
    Junit,
    Name,
    Scheduler,
    StoreUrl,
    TestFlags,
    Verbose,
)
from flows.cli.session import flow_session, in_process_session
from roca.errors import InputError

if TYPE_CHECKING:
    from data_catalog.catalog.file import Catalog
    from data_catalog.catalog.jobs import Job, Request
    from flows.run.intake import Intake
    from flows.run.outcome import Outcome
    from roca.report.model import Report
    from tasks.cluster import Cluster


@flags_for(
    "gates.fail_on",
    "gates.expect",
    "gates.max_label_errors",
    "contract",
    "distinct_from",
    "compare.keep_sample",
    "compare.direction",
    title="The version",
)
class VersionFlags(Flags):
    pass


def audit(
    source: str,
    /,
    *,
    name: Name = None,
    store: StoreUrl = None,
    catalog: CatalogFile = None,
    scheduler: Scheduler = None,
    in_process: InProcess = False,
    version: VersionFlags | None = None,
    force: Force = False,
    replaces: int | None = None,
    reproduce: int | None = None,
    junit: Junit = None,
    as_json: Json = False,
    verbose: Verbose = False,
    data: DataFlags | None = None,
    embedding: EmbeddingFlags | None = None,
    test: TestFlags | None = None,
) -> int:
    """Accept, review or reject a delivery, tell whether it is causal or anticausal, and publish a report.

    Parameters
    ----------
    source
        A file, a folder, a glob or a URL, or the name of an entry in the catalog.
    replaces
        The version of which this is the redelivery, where neither its name nor its rows say so.
    reproduce
        Compute this version again, in this process and with its own settings, and publish nothing.
    """
    terminal.set_up_logging(verbose, in_process=in_process or reproduce is not None)
    from data_catalog.catalog.jobs import Request, find_job

    with junit_file(junit) as outcomes:
        overrides = overrides_from(data, embedding, test, version)
        job = find_job(Request(source, catalog, name, store, scheduler, overrides, force, replaces))
        if reproduce is not None:
            if junit:
                raise InputError("--reproduce judges nothing, so it cannot be combined with --junit.")
            return _reproduce(job, reproduce, as_json)
        outcome = _audit_in_process(job, verbose) if in_process else _audit_as_flow(job)
        outcomes.append(outcome)
    if as_json and (outcome.published or not outcome.failures):
        waiting = {"version": None, "verdict": None, "decision": None, "gates": outcome.failed_gates}
        report = outcome.deciding_report
        document = report.model_dump(mode="json") if report else waiting
        terminal.print_json(document if job.entry.delivery.kind == "snapshot" else document | _deliveries(outcome))
    return conclude([outcome], as_json, verbose)


def audit_all(
    *,
    catalog: CatalogFile = None,
    store: StoreUrl = None,
    scheduler: Scheduler = None,
    force: Force = False,
    junit: Junit = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> int:
    """Audit every entry of the catalog. One that fails does not stop the others."""
    terminal.set_up_logging(verbose)
    with junit_file(junit) as outcomes:
        path, loaded = _required_catalog(catalog)
        with flow_session(scheduler or loaded.scheduler, has_work=False) as cluster:
            from flows.audit import run_catalog_flow
            from flows.run.outcome import AuditFailed

            try:
                outcomes += run_catalog_flow(path, store, scheduler, force, cluster)
            except AuditFailed as failure:
                outcomes += failure.outcomes
    if as_json:
        document = {
            outcome.name: {
                "exit_code": _exit_code(outcome),
                "problem": outcome.problem,
                "report": outcome.deciding_report,
            }
            | _deliveries(outcome)
            for outcome in outcomes
        }
        terminal.print_json(document)
    return conclude(outcomes, as_json, verbose)


def serve(
    *, catalog: CatalogFile = None, store: StoreUrl = None, scheduler: Scheduler = None, verbose: Verbose = False
) -> None:
    """Run the catalog's schedules until stopped."""
    terminal.set_up_logging(verbose, service=True)
    path, loaded = _required_catalog(catalog)
    # An embedded server then removes the logs and artifacts of removed runs. Prefect reads this when it is imported.
    os.environ.setdefault("PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED", "events,orphans")
    from flows.serve import serve_catalog
    from flows.server.starting import prefect_server

    with prefect_server(scheduling=True):
        serve_catalog(path, loaded, store, scheduler)


def _deliveries(outcome: "Outcome") -> dict[str, object]:
    """One report cannot speak for a run that has judged several deliveries."""

    def in_brief(report: "Report") -> dict[str, object]:
        causes = [problem.sentence for problem in report.acceptance.causes] if report.acceptance else []
        known = {"version": report.version, "delivery": report.dataset.delivery, "location": report.location}
        return known | {"decision": report.decision, "causes": causes}

    return {"published": list(map(in_brief, outcome.published)), "unresolved": list(map(in_brief, outcome.unresolved))}


def _reproduce(job: "Job", version: int, as_json: bool) -> ExitCode:
    from flows.run.reproducing import reproduce

    with in_process_session(job.request.scheduler) as executor:
        report = reproduce(executor, job, version)
    if as_json:
        terminal.print_json(report)
    else:
        terminal.print_report(report)
    return ExitCode.DONE


def _audit_in_process(job: "Job", verbose: bool) -> "Outcome":
    from flows.run.arrivals import audit_arrivals
    from flows.run.intake import list_deliveries
    from flows.run.status import recording_refusal
    from flows.run.supervisor import Supervisor

    with in_process_session(job.request.scheduler) as executor:
        if job.entry.notify:
            executor.say("Nobody will be notified of a failure: --in-process has no Prefect server to send through")
        with recording_refusal(job):
            intake = list_deliveries(job)
        outcome = audit_arrivals(executor, job, Supervisor(), intake)
    if verbose and _exit_code(outcome) == ExitCode.INTERNAL_FAILURE:
        traceback.print_exception(outcome.gravest_error)
    return outcome


def _audit_as_flow(job: "Job") -> "Outcome":
    from flows.run.intake import check_early

    intake = check_early(job)
    # An entry's flow must start even if its scheduler is gone, to raise the alert.
    may_fail_early = not (job.is_entry and job.scheduler)
    has_work = may_fail_early and intake is not None and bool(intake.arrivals.pending)
    begun = intake.begun_early if intake else None
    large = begun if begun and begun.delivery.effort != "small" else None
    with flow_session(job.scheduler, has_work, large) as cluster:
        return run_flow(job.request, cluster, intake)


def run_flow(request: "Request", cluster: "Cluster", checked_early: "Intake | None" = None) -> "Outcome":
    from flows.audit import run_audit_flow
    from flows.run.outcome import AuditFailed

    try:
        return run_audit_flow(request, cluster, checked_early)
    except AuditFailed as failure:
        (outcome,) = failure.outcomes
        return outcome


def _required_catalog(named: str | None) -> tuple[str, "Catalog"]:
    from data_catalog.catalog.file import load_catalog
    from data_catalog.catalog.jobs import catalog_path

    path = catalog_path(named)
    catalog = load_catalog(path)
    if not catalog.datasets:
        raise InputError(f"{path} has no entries. `roca init SOURCE --label COLUMN` writes one.")
    return path, catalog


def _exit_code(outcome: "Outcome") -> ExitCode:
    if isinstance(outcome.gravest_error, InputError):
        return ExitCode.BAD_INPUT
    if outcome.failures:
        return ExitCode.INTERNAL_FAILURE
    if outcome.failed_gates:
        return ExitCode.GATE_FAILED
    return ExitCode.DONE


def conclude(outcomes: Sequence["Outcome"], as_json: bool, verbose: bool) -> ExitCode:
    """Print each outcome, and give the gravest exit code: an internal failure, then bad input, then a gate."""
    for outcome in outcomes:
        if not as_json:
            _print_reports(outcome)
        failure = outcome.failure
        if any(each.is_internal for each in outcome.failures) and not verbose:
            failure = f"{failure} Run with --verbose for the details."
        for message in filter(None, (failure, *outcome.refusals)):
            terminal.complain(f"{outcome.name}: {message}" if len(outcomes) > 1 else message)
    return min((_exit_code(outcome) for outcome in outcomes if outcome.problem), default=ExitCode.DONE)


def _print_reports(outcome: "Outcome") -> None:
    for report in outcome.published:
        terminal.print_report(report)
    # Beside an error, an older report would pass for the result.
    if outcome.standing and not outcome.published and not outcome.failures:
        terminal.print_report(outcome.standing)
