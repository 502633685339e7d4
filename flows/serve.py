"""Run the catalog's schedules."""

import os

from prefect import serve
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from data_catalog.catalog import Catalog
from flows.audit import audit_flow
from tasks.base import say


def serve_catalog(path: str, catalog: Catalog, store: str | None, scheduler: str | None) -> None:
    """Every run reads the catalog afresh. Only a change of schedule, or a new entry, needs a restart."""
    # Runs are started with `python -m`, which would put a user's own flows/ or tasks.py ahead of ours.
    os.environ["PYTHONSAFEPATH"] = "1"
    deployments = []
    for name, entry in catalog.datasets.items():
        schedule = entry.schedule
        say(f"{name}: {f'{schedule.cron} ({schedule.timezone})' if schedule else 'no schedule; it runs on request'}")
        deployments.append(
            audit_flow.to_deployment(
                name,
                schedule=Cron(schedule.cron, timezone=schedule.timezone) if schedule else None,
                parameters={"source": name, "catalog": os.path.abspath(path), "store": store, "scheduler": scheduler},
                # A run that is due while the last is still going is dropped. The next one catches up.
                concurrency_limit=ConcurrencyLimitConfig(
                    limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
                ),
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
        )
    say("Serving. Press Ctrl-C to stop")
    serve(*deployments, print_starting_message=False, limit=max(2, len(deployments)))  # type: ignore[arg-type]
