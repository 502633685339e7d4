"""Run the catalog's schedules."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Collection, Iterator
from contextvars import copy_context
from datetime import UTC, datetime
from uuid import UUID

from prefect import get_client, serve
from prefect.client.schemas import FlowRun, StateType
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.sorting import FlowRunSort
from prefect.states import Cancelled

from data_catalog.catalog.file import Catalog
from data_catalog.catalog.jobs import open_store, store_url
from data_catalog.catalog.secrets import hide_in_environment
from data_catalog.store.runs import read_markers
from flows.deployments import deploy, remove_old_runs
from flows.server.guard import descendants_guarded
from flows.server.supervisor import end_flow_run
from roca.errors import InputError
from tasks.alerts import AUDIT_FAILED, Alerts, remember_blocks
from tasks.progress import say
from tasks.secrets import read_block
from tasks.server_errors import ServerUnavailable, server_answers

_OPEN_STATES = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]
_TIDY_SECONDS = 3600
_CUT_OFF = "The run was cut off, since `roca serve` stopped. The next one takes over what it left."


def serve_catalog(path: str, catalog: Catalog, store: str | None, scheduler: str | None) -> None:
    """Serve until stopped. Every run reads the catalog afresh, so only a new schedule or entry needs a restart.

    Prefect's concurrency limits are not used, since a kill can leave their slots taken for good. A scheduled run
    itself steps aside for one that is at work.
    """
    shared = {"catalog": os.path.abspath(path), "store": _store_parameter(store, catalog), "scheduler": scheduler}
    deployments = deploy(catalog, shared)
    alerts = {}
    for (name, entry), deployment in zip(catalog.datasets.items(), deployments, strict=True):
        schedule = entry.schedule
        when = f"{schedule.cron} ({schedule.timezone})" if schedule else "no schedule; it runs on request"
        say(f"{name}: {when}")
        alerts[name] = Alerts(name, entry.notify)
        _close_earlier_runs(name, deployment, alerts[name], _runs_at_work(name, store, catalog))
    remember_blocks({name: entry.notify for name, entry in catalog.datasets.items()})
    say("Serving. Press Ctrl-C to stop")
    # Prefect imports each run's flow from the working folder first, where a user's module may hide a library.
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty), descendants_guarded(), _tidying(deployments):
        try:
            # One more than the entries, so that runs which only step aside do not queue up.
            limit = len(deployments) + 1
            # A pause at the end would also stop the schedules of a `roca serve` that has taken over.
            serve(*deployments.values(), pause_on_shutdown=False, print_starting_message=False, limit=limit)
        except Exception as error:
            is_server_gone = not server_answers()
            cause = "the Prefect server stopped answering" if is_server_gone else f"of {type(error).__name__}"
            sentence = f"`roca serve` has stopped, because {cause}. Nothing is audited until it is started again."
            for channels in alerts.values():
                channels.send(AUDIT_FAILED, sentence)
            if is_server_gone:
                raise ServerUnavailable(sentence) from None
            raise


@contextlib.contextmanager
def _tidying(deployments: Collection[UUID]) -> Iterator[None]:
    """Keep Prefect's database from growing for ever."""
    stopped = threading.Event()

    def tidy() -> None:
        while not stopped.is_set():
            try:
                remove_old_runs(deployments)
            except Exception as error:
                say(f"Could not remove old runs from Prefect ({type(error).__name__})")
            stopped.wait(_TIDY_SECONDS)

    threading.Thread(target=copy_context().run, args=[tidy], name="roca-tidying", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _runs_at_work(name: str, store: str | None, catalog: Catalog) -> set[str]:
    """The flow runs of another `roca serve`, as while one takes over from the other."""
    with contextlib.suppress(InputError, OSError):
        markers = read_markers(open_store(store, catalog, read_block), name)
        return {flow_run for marker in markers if marker.is_alive() for flow_run in marker.flow_runs}
    return set()


def _close_earlier_runs(name: str, deployment: UUID, alerts: Alerts, at_work: set[str]) -> None:
    """End the runs that died with the last `roca serve`, and keep only the last of those that it missed."""
    with get_client(sync_client=True) as client:

        def runs_in(states: list[StateType], **conditions: object) -> list[FlowRun]:
            wanted = {"deployment_id": {"any_": [deployment]}, "state": {"type": {"any_": states}}, **conditions}
            flow_run_filter = FlowRunFilter.model_validate(wanted)
            return client.read_flow_runs(flow_run_filter=flow_run_filter, sort=FlowRunSort.EXPECTED_START_TIME_ASC)

        for run in runs_in(_OPEN_STATES):
            if str(run.id) in at_work:
                continue
            say(f"{name}: {_CUT_OFF}")
            alerts.send(AUDIT_FAILED, _CUT_OFF)
            end_flow_run(run.id, _CUT_OFF)
        due = runs_in([StateType.SCHEDULED], expected_start_time={"before_": datetime.now(UTC)})
        for run in [run for run in due if run.auto_scheduled][:-1]:
            client.set_flow_run_state(run.id, Cancelled(message="A later run catches up."), force=True)


def _store_parameter(named: str | None, catalog: Catalog) -> str | None:
    """Runs start in another folder, so a relative store is made absolute. The catalog's own is found by each run."""
    url = store_url(named, catalog)
    is_path = "://" not in url and not url.startswith("${")
    if is_path and url != catalog.store:
        return os.path.abspath(os.path.expanduser(url))
    return hide_in_environment(named)
