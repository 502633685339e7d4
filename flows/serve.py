"""Run the catalog's schedules."""

import contextlib
import os
import tempfile
from typing import cast

from prefect import serve
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from data_catalog.catalog.entry import Schedule
from data_catalog.catalog.file import Catalog
from data_catalog.catalog.jobs import store_url
from data_catalog.catalog.secrets import hide_in_environment
from flows.audit import audit_flow
from tasks.progress import say

# A run that is due while the last is still going is dropped. The next one catches up.
_ONE_AT_A_TIME = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)


def serve_catalog(path: str, catalog: Catalog, store: str | None, scheduler: str | None) -> None:
    """Serve until stopped. Every run reads the catalog afresh, so only a new schedule or entry needs a restart."""
    shared = {"catalog": os.path.abspath(path), "store": _store_parameter(store, catalog), "scheduler": scheduler}
    deployments = []
    for name, entry in catalog.datasets.items():
        schedule = entry.schedule
        when = f"{schedule.cron} ({schedule.timezone})" if schedule else "no schedule; it runs on request"
        say(f"{name}: {when}")
        deployments.append(_deployment(name, schedule, {"source": name} | shared))
    say("Serving. Press Ctrl-C to stop")
    # Prefect imports each run's flow from the working folder first, where a user's module may hide a library.
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):
        serve(*deployments, print_starting_message=False, limit=max(2, len(deployments)))


def _store_parameter(named: str | None, catalog: Catalog) -> str | None:
    """Runs start in another folder, so a relative store is made absolute. The catalog's own is found by each run."""
    url = store_url(named, catalog)
    is_path = "://" not in url and not url.startswith("${")
    if is_path and url != catalog.store:
        return os.path.abspath(os.path.expanduser(url))
    return hide_in_environment(named)


def _deployment(name: str, schedule: Schedule | None, parameters: dict[str, str | None]) -> RunnerDeployment:
    deployment = audit_flow.to_deployment(
        name,
        schedule=Cron(schedule.cron, timezone=schedule.timezone) if schedule else None,
        parameters=parameters,
        concurrency_limit=_ONE_AT_A_TIME,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    # Each run is a new process, in which `flows` may be the user's own package.
    return cast(RunnerDeployment, deployment).model_copy(update={"entrypoint": "roca_flows.audit_flow"})
