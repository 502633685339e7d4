"""Run the catalog's schedules."""

import contextlib
import os
import tempfile

from prefect import serve
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from data_catalog.catalog.file import Catalog
from data_catalog.catalog.jobs import DEFAULT_STORE
from data_catalog.catalog.secrets import hide_in_environment
from flows.audit import audit_flow
from tasks.base import say


def serve_catalog(path: str, catalog: Catalog, store: str | None, scheduler: str | None) -> None:
    """Every run reads the catalog afresh. Only a change of schedule, or a new entry, needs a restart."""
    path = os.path.abspath(path)
    # Runs start in another folder, so a relative store is made absolute. Its URL, if it is one, stays as it was given.
    folder = store or catalog.store or os.environ.get("ROCA_STORE") or DEFAULT_STORE
    if "://" not in folder and not folder.startswith("${") and folder != catalog.store:
        store = os.path.abspath(os.path.expanduser(folder))
    store = hide_in_environment(store)
    deployments = []
    for name, entry in catalog.datasets.items():
        schedule = entry.schedule
        say(f"{name}: {f'{schedule.cron} ({schedule.timezone})' if schedule else 'no schedule; it runs on request'}")
        deployments.append(
            audit_flow.to_deployment(
                name,
                schedule=Cron(schedule.cron, timezone=schedule.timezone) if schedule else None,
                parameters={"source": name, "catalog": path, "store": store, "scheduler": scheduler},
                # A run that is due while the last is still going is dropped. The next one catches up.
                concurrency_limit=ConcurrencyLimitConfig(
                    limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
                ),
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
        )
    say("Serving. Press Ctrl-C to stop")
    # Prefect imports each run's flow from the working folder first, where a user's own flows/ or tasks.py may lie.
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):
        serve(*deployments, print_starting_message=False, limit=max(2, len(deployments)))  # type: ignore[arg-type]
