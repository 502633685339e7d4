"""The `Supervisor` of a flow run: time limits, artifacts, alerts, and the end of runs that were killed."""

import contextlib
from collections.abc import Iterator
from uuid import UUID

from prefect import get_client
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed
from prefect.utilities.timeout import timeout

from data_catalog.catalog.jobs import Job
from data_catalog.store.runs import Marker
from flows.run.outcome import Outcome
from flows.run.supervisor import Supervisor
from roca.errors import OutOfTime
from roca.findings.gate import failed
from roca.report.model import Report
from tasks import alerts, artifacts, secrets
from tasks.server_errors import ServerUnavailable, server_answers, server_explained

_SECONDS_AN_HOUR = 3600


class PrefectSupervisor(Supervisor):
    def __init__(self, job: Job, catalog_run: FlowRunContext | None = None) -> None:
        contexts = [context for context in (FlowRunContext.get(), catalog_run) if context]
        runs = [context.flow_run for context in contexts if context.flow_run]
        self.read_block = secrets.read_block
        self.flow_runs = [str(run.id) for run in runs]
        self.is_scheduled = any(run.auto_scheduled for run in runs)
        self._hours = job.entry.timeout_hours
        self._alerts = alerts.Alerts(job.name, job.entry.notify)

    @contextlib.contextmanager
    def time_limit(self) -> Iterator[None]:
        class Overdue(TimeoutError):
            """Tells this limit from a library's."""

        try:
            with timeout(self._hours * _SECONDS_AN_HOUR, Overdue):
                yield
        except Overdue:
            raise OutOfTime(f"It was given up after {self._hours:g} hours, the entry's timeout_hours.") from None

    def announce(self, report: Report) -> None:
        with server_explained():
            artifacts.announce(report)

    def report_death(self, killed: Marker, sentence: str) -> None:
        was_open = [end_flow_run(UUID(flow_run), sentence) for flow_run in killed.flow_runs]
        # Whoever ended its flow run has told of it.
        if not was_open or was_open[0]:
            self._alerts.send(alerts.AUDIT_FAILED, sentence)

    def conclude(self, outcome: Outcome) -> bool:
        raise_alerts(self._alerts, outcome)
        return (
            not any(isinstance(failure.error, ServerUnavailable) for failure in outcome.failures) and server_answers()
        )


def raise_alerts(channels: alerts.Alerts, outcome: Outcome) -> None:
    """One for each kind of problem."""
    if outcome.failure:
        channels.send(alerts.AUDIT_FAILED, outcome.failure + _link(outcome.report))
    if outcome.refusal:
        refused = [report for report in outcome.judged if failed(report.gates)]
        channels.send(alerts.GATE_FAILED, outcome.refusal + _link(refused[-1] if refused else None))
    if outcome.new_damage:
        channels.send(alerts.STORE_DAMAGED, " ".join([*outcome.new_damage, "Run `roca check`."]))


def _link(report: Report | None) -> str:
    return f" Report: {report.location}" if report else ""


def end_flow_run(flow_run: UUID, sentence: str) -> bool:
    """Mark a run whose process is gone as crashed. Gives False if it had ended already."""
    with server_explained(), get_client(sync_client=True) as client, contextlib.suppress(ObjectNotFound):
        state = client.read_flow_run(flow_run).state
        if state and state.is_final():
            return False
        client.set_flow_run_state(flow_run, Crashed(message=sentence), force=True)
    return True
