"""The flows that audit one data set, and a whole catalog."""

import contextlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from prefect import flow
from prefect.task_runners import ThreadPoolTaskRunner

from data_catalog.catalog.file import load_catalog
from data_catalog.catalog.jobs import DEFAULT_CATALOG, Job, find_catalog, find_job, open_store
from data_catalog.locations import StorageUnavailable
from data_catalog.sources.files import newest_delivery
from flows.delivery import audit_delivery, unwalked
from roca.errors import InputError
from roca.report.gates import GateResult, check_age, check_delivery
from roca.report.model import Report
from tasks.alerts import alert
from tasks.base import Workspace, read_block, say
from tasks.cluster import holding_cluster
from tasks.staging import check_store, list_deliveries


@dataclass
class Outcome:
    name: str
    published: list[Report] = field(default_factory=list)
    # The newest delivery's report, with its gates evaluated again, where this run did not publish it.
    standing: Report | None = None
    failed_gates: list[GateResult] = field(default_factory=list)
    error: Exception | None = None

    @property
    def report(self) -> Report | None:
        return self.published[-1] if self.published else self.standing

    @property
    def failure(self) -> str | None:
        if self.error is None:
            return None
        if isinstance(self.error, InputError | StorageUnavailable):
            return str(self.error)
        return f"Internal failure: {type(self.error).__name__}: {self.error}"

    @property
    def refusal(self) -> str | None:
        return " ".join(dict.fromkeys(f"The gate {gate.name} failed. {gate.detail}" for gate in self.failed_gates))

    @property
    def problem(self) -> str | None:
        return " ".join(filter(None, (self.failure, self.refusal))) or None


class AuditFailed(Exception):
    """Fails the flow run, and carries what was published all the same."""

    def __init__(self, outcomes: list[Outcome]) -> None:
        super().__init__(" ".join(f"{outcome.name}: {outcome.problem}" for outcome in outcomes if outcome.problem))
        self.outcomes = outcomes


def _alert_of_crash(flow: Any, flow_run: Any, state: Any) -> None:
    asked = flow_run.parameters
    with contextlib.suppress(InputError):
        job = find_job(asked["source"], asked.get("catalog"), asked.get("name"), asked.get("overrides") or {})
        alert("roca.audit.failed", job.name, f"The run crashed. {state.message}", job.entry.notify)


@flow(
    name="roca-audit",
    task_runner=ThreadPoolTaskRunner(max_workers=16),
    persist_result=False,
    on_crashed=[_alert_of_crash],
)
def audit_flow(
    source: str,
    catalog: str | None = None,
    name: str | None = None,
    store: str | None = None,
    scheduler: str | None = None,
    overrides: dict[str, Any] | None = None,
    force: bool = False,
) -> Outcome:
    """Audit a path, a URL or an entry of the catalog. Parameters show in Prefect: write a secret as ${VARIABLE}."""
    outcome = Outcome(name or "audit")
    notify: tuple[str, ...] = ()
    try:
        job = find_job(source, catalog, name, overrides or {})
        outcome.name, notify = job.name, job.entry.notify
        _audit_arrivals(job, store, scheduler or job.catalog.scheduler, force, outcome)
    except Exception as error:
        outcome.error = error
    where = f" Report: {outcome.report.location}" if outcome.report else ""
    for event, message in (("roca.audit.failed", outcome.failure), ("roca.gate.failed", outcome.refusal)):
        if message:
            alert(event, outcome.name, message + where, notify)
    if outcome.problem:
        raise AuditFailed([outcome]) from outcome.error
    return outcome


def _audit_arrivals(job: Job, store_url: str | None, scheduler: str | None, force: bool, outcome: Outcome) -> None:
    source, store = job.source(read_block), open_store(store_url, job.catalog, read_block)
    history, gates = store.dataset(job.name), job.entry.gates
    arrivals, latest = list_deliveries(unwalked(job), source, store, force), history.latest()
    for reason in arrivals.waiting:
        say(f"Waiting: {reason}")
    # While a snapshot is being replaced, its age is that of the last one audited.
    age = check_age(gates, arrivals.newest or (latest.created_at if latest else None), datetime.now(UTC))
    if arrivals.pending:
        with holding_cluster(scheduler) as starting:
            work = Workspace(starting.result(), store, job.entry)
            check_store(work)
            for delivery in arrivals.pending:
                try:
                    outcome.published.append(audit_delivery(work, history, source, delivery, age))
                except InputError as error:
                    # One unreadable night must not hold back the nights after it. Every run tries it again.
                    outcome.error = outcome.error or (
                        InputError(f"{delivery.name}: {error}") if delivery.name else error
                    )
    elif latest:
        say(f"Nothing has changed since version {latest.version}, so nothing was computed")

    results = age + [gate for report in outcome.published for gate in report.gates]
    newest = newest_delivery(history, job.entry) if job.is_entry else None
    if newest and newest.version not in (report.version for report in outcome.published):
        report = history.report(newest)
        again = check_delivery(gates, report, report.reference, report.comparison)
        outcome.standing, results = report.model_copy(update={"gates": again + age}), results + again
    outcome.failed_gates = [gate for gate in results if gate.status == "failed"]


@flow(name="roca-catalog", persist_result=False)
def catalog_flow(
    catalog: str | None = None, store: str | None = None, scheduler: str | None = None, force: bool = False
) -> list[Outcome]:
    """Audit every entry of the catalog. One that fails does not stop the others."""
    outcomes = []
    catalog = find_catalog(catalog) or DEFAULT_CATALOG
    for name in load_catalog(catalog).datasets:
        say(f"Data set {name}")
        try:
            outcomes.append(audit_flow(name, catalog, store=store, scheduler=scheduler, force=force))
        except AuditFailed as failure:
            outcomes += failure.outcomes
    if any(outcome.problem for outcome in outcomes):
        raise AuditFailed(outcomes)
    return outcomes
