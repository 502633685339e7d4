"""The flows that audit one data set, and a whole catalog."""

import contextlib
from typing import Any, NoReturn, cast

from prefect import flow
from prefect.client.schemas import FlowRun
from prefect.context import FlowRunContext
from prefect.states import Cancelled, State

from data_catalog.catalog.entry import Overrides
from data_catalog.catalog.file import load_catalog
from data_catalog.catalog.jobs import Request, catalog_path, find_job
from data_catalog.store.root import is_name
from flows.run.arrivals import audit_arrivals
from flows.run.intake import Intake
from flows.run.outcome import AuditFailed, Outcome
from flows.server.flow_runs import flow_options, run_as_flow
from flows.server.supervisor import PrefectSupervisor, raise_alerts
from roca.errors import InputError
from tasks.alerts import AUDIT_FAILED, Alerts, blocks_at_start
from tasks.cluster import Cluster
from tasks.prefect_executor import PrefectExecutor
from tasks.progress import say


def _alert_of_crash(flow: object, flow_run: FlowRun, state: State) -> None:
    asked = flow_run.parameters
    with contextlib.suppress(InputError):
        overrides = Overrides.of(asked.get("overrides"))
        job = find_job(Request(asked["source"], asked.get("catalog"), asked.get("name"), overrides=overrides))
        Alerts(job.name, job.entry.notify).send(AUDIT_FAILED, f"The run crashed. {state.message}")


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
        If a delivery stands rejected, a gate failed, or a delivery could not be audited.
        Its `outcomes` hold what was published all the same.

    Examples
    --------
    >>> audit_flow("orders.parquet", overrides={"label": "returned"}).report.verdict  # doctest: +SKIP
    'causal'
    """
    try:
        request = Request(source, catalog, name, store, scheduler, Overrides.of(overrides), force)
    except InputError as error:
        _refuse(name, source, error)
    outcome = _audit(request)
    if outcome.stepped_aside:
        # Only a scheduled run does, and no caller gets its result. It checked no gate, so it must not read as passed.
        return cast(Outcome, Cancelled(message="Another run is at work on this data set."))
    return outcome


@flow(**_CATALOG)
def catalog_flow(
    catalog: str | None = None, store: str | None = None, scheduler: str | None = None, force: bool = False
) -> list[Outcome]:
    """Audit every entry of the catalog, each as a run of `audit_flow`. One that fails does not stop the others."""
    path = catalog_path(catalog)
    try:
        loaded = load_catalog(path)
    except InputError as error:
        Alerts("catalog").send(AUDIT_FAILED, str(error))
        raise
    with Cluster(scheduler or loaded.scheduler) as cluster:
        return _audit_catalog(path, store, scheduler, force, cluster)


def run_audit_flow(
    request: Request, cluster: Cluster, checked_early: Intake | None = None, catalog_run: FlowRunContext | None = None
) -> Outcome:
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
    return run_as_flow(_AUDIT, lambda: _audit(request, cluster, checked_early, catalog_run), shown)


def run_catalog_flow(
    catalog: str, store: str | None, scheduler: str | None, force: bool, cluster: Cluster
) -> list[Outcome]:
    """Run `catalog_flow` for a caller that has a cluster."""
    shown = {"catalog": catalog, "store": store, "scheduler": scheduler, "force": force}
    return run_as_flow(_CATALOG, lambda: _audit_catalog(catalog, store, scheduler, force, cluster), shown)


def _audit(
    request: Request,
    cluster: Cluster | None = None,
    checked_early: Intake | None = None,
    catalog_run: FlowRunContext | None = None,
) -> Outcome:
    try:
        job = checked_early.job if checked_early else find_job(request)
    except Exception as error:
        return _refuse(request.name, request.source, error)
    with contextlib.ExitStack() as stack:
        if cluster is None:
            cluster = stack.enter_context(Cluster(job.scheduler))
        outcome = audit_arrivals(PrefectExecutor(cluster), job, PrefectSupervisor(job, catalog_run), checked_early)
    if outcome.problem:
        raise AuditFailed([outcome]) from outcome.gravest_error
    return outcome


def _refuse(name: str | None, source: str, error: Exception) -> NoReturn:
    """Fail a run that has no job. A run of `roca serve` still tells those whom its entry named at the start."""
    outcome = Outcome.of_failure(name or (source if is_name(source) else "audit"), error)
    raise_alerts(Alerts(outcome.name, blocks_at_start(source)), outcome)
    raise AuditFailed([outcome]) from outcome.gravest_error


def _audit_catalog(
    catalog: str, store: str | None, scheduler: str | None, force: bool, cluster: Cluster
) -> list[Outcome]:
    outcomes = []
    for name in load_catalog(catalog).datasets:
        say(f"Data set {name}")
        request = Request(name, catalog, store=store, scheduler=scheduler, force=force)
        try:
            outcomes.append(run_audit_flow(request, cluster, catalog_run=FlowRunContext.get()))
        except AuditFailed as failure:
            outcomes += failure.outcomes
    if any(outcome.problem for outcome in outcomes):
        raise AuditFailed(outcomes)
    return outcomes
