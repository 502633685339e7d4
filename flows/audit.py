"""The flows that audit one data set, and a whole catalog."""

import contextlib
from collections.abc import Sequence
from typing import Any

from prefect import flow
from prefect.client.schemas import FlowRun
from prefect.states import State

from data_catalog.catalog.entry import Overrides
from data_catalog.catalog.file import load_catalog
from data_catalog.catalog.jobs import Request, catalog_path, find_job
from flows.arrivals import audit_arrivals
from flows.flow_runs import flow_options, run_as_flow
from flows.intake import Intake
from flows.outcome import AuditFailed, Outcome
from roca.checks.gate import failed
from roca.errors import InputError
from roca.report.model import Report
from tasks.alerts import alert
from tasks.artifacts import announce
from tasks.cluster import Cluster
from tasks.prefect_executor import PrefectExecutor
from tasks.progress import say
from tasks.secrets import read_block


def _alert_of_crash(flow: object, flow_run: FlowRun, state: State) -> None:
    asked = flow_run.parameters
    with contextlib.suppress(InputError):
        overrides = Overrides.of(asked.get("overrides"))
        job = find_job(Request(asked["source"], asked.get("catalog"), asked.get("name"), overrides=overrides))
        alert("roca.audit.failed", job.name, f"The run crashed. {state.message}", job.entry.notify)


_AUDIT: dict[str, Any] = flow_options("roca-audit") | {"on_crashed": [_alert_of_crash]}
_CATALOG = flow_options("roca-catalog")


@flow(**_AUDIT)
def audit_flow(
    source: str,
    catalog: str | None = None,
    name: str | None = None,
    store: str | None = None,
    scheduler: str | None = None,
    overrides: dict[str, Any] | None = None,
    force: bool = False,
) -> Outcome:
    """Audit what is new in a source, and publish a version for each delivery.

    Prefect stores and shows the parameters, so write a secret in them as ${VARIABLE} or ${block:name}.

    Parameters
    ----------
    source
        A path, a URL, or the name of an entry in the catalog.
    catalog, name, store, scheduler, force
        As the flags of `roca audit`.
    overrides
        Keys of a catalog entry. A path or a URL needs at least the label.

    Returns
    -------
    Outcome
        Its `report` is the newest delivery's, and `published` has all that this run published.

    Raises
    ------
    AuditFailed
        If a gate failed, or a delivery could not be audited. Its `outcomes` hold what was published all the same.

    Examples
    --------
    >>> audit_flow("orders.parquet", overrides={"label": "returned"}).report.verdict  # doctest: +SKIP
    'causal'
    """
    try:
        request = Request(source, catalog, name, store, scheduler, Overrides.of(overrides), force)
    except InputError as error:
        return _conclude(Outcome(name or "audit", error=error))
    return _audit(request)


@flow(**_CATALOG)
def catalog_flow(
    catalog: str | None = None, store: str | None = None, scheduler: str | None = None, force: bool = False
) -> list[Outcome]:
    """Audit every entry of the catalog, each as a run of `audit_flow`. One that fails does not stop the others."""
    path = catalog_path(catalog)
    with Cluster(scheduler or load_catalog(path).scheduler) as cluster:
        return _audit_catalog(path, store, scheduler, force, cluster)


def run_audit_flow(request: Request, cluster: Cluster, checked_early: Intake | None = None) -> Outcome:
    """Run `audit_flow` for a caller that has a cluster, and may have begun to read."""
    shown = {
        "source": request.source,
        "catalog": request.catalog,
        "name": request.name,
        "store": request.store,
        "scheduler": request.scheduler,
        "overrides": request.overrides.given(),
        "force": request.force,
    }
    return run_as_flow(_AUDIT, lambda: _audit(request, cluster, checked_early), shown)


def run_catalog_flow(
    catalog: str, store: str | None, scheduler: str | None, force: bool, cluster: Cluster
) -> list[Outcome]:
    """Run `catalog_flow` for a caller that has a cluster."""
    shown = {"catalog": catalog, "store": store, "scheduler": scheduler, "force": force}
    return run_as_flow(_CATALOG, lambda: _audit_catalog(catalog, store, scheduler, force, cluster), shown)


def _audit(request: Request, cluster: Cluster | None = None, checked_early: Intake | None = None) -> Outcome:
    try:
        job = checked_early.job if checked_early else find_job(request)
    except Exception as error:
        return _conclude(Outcome(request.name or "audit", error=error))
    with contextlib.ExitStack() as stack:
        if cluster is None:
            cluster = stack.enter_context(Cluster(job.scheduler))
        outcome = audit_arrivals(PrefectExecutor(cluster), job, checked_early, read_block, announce)
    return _conclude(outcome, job.entry.notify)


def _conclude(outcome: Outcome, notify: Sequence[str] = ()) -> Outcome:
    """Raise an alert for each kind of problem, and fail the run if there is any."""
    if outcome.failure:
        alert("roca.audit.failed", outcome.name, outcome.failure + _link(outcome.report), notify)
    if outcome.refusal:
        refused = [report for report in outcome.judged if failed(report.gates)]
        alert("roca.gate.failed", outcome.name, outcome.refusal + _link(refused[-1] if refused else None), notify)
    if outcome.problem:
        raise AuditFailed([outcome]) from outcome.error
    return outcome


def _link(report: Report | None) -> str:
    return f" Report: {report.location}" if report else ""


def _audit_catalog(
    catalog: str, store: str | None, scheduler: str | None, force: bool, cluster: Cluster
) -> list[Outcome]:
    outcomes = []
    for name in load_catalog(catalog).datasets:
        say(f"Data set {name}")
        request = Request(name, catalog, store=store, scheduler=scheduler, force=force)
        try:
            outcomes.append(run_audit_flow(request, cluster))
        except AuditFailed as failure:
            outcomes += failure.outcomes
    if any(outcome.problem for outcome in outcomes):
        raise AuditFailed(outcomes)
    return outcomes
