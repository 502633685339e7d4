"""The Prefect deployments of `roca serve`: one for each entry of a catalog, apart from those of other catalogs."""

import hashlib
from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from typing import cast
from uuid import UUID

from filelock import FileLock
from prefect import get_client
from prefect.client.schemas import StateType
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType

from data_catalog.catalog.entry import Schedule
from data_catalog.catalog.file import Catalog
from data_catalog.catalog.secrets import is_hidden_in_environment
from flows.audit import audit_flow

# The store keeps each version for good. Prefect's record of a run, with its log, takes about 0.3 MB.
RUNS_KEPT = timedelta(days=30)
_FINAL_STATES = [StateType.COMPLETED, StateType.FAILED, StateType.CRASHED, StateType.CANCELLED]
_PAGE = 200

Parameters = Mapping[str, str | None]


def deploy(catalog: Catalog, shared: Parameters) -> dict[UUID, RunnerDeployment]:
    """Deploy the entries in order, with the `shared` parameters. The deployments of entries that are gone go too."""
    home = get_current_settings().home
    home.mkdir(parents=True, exist_ok=True)
    # Two catalogs that start together must not both find a name free.
    with FileLock(home / "roca-deploy.lock"), get_client(sync_client=True) as client:
        existing = _existing_deployments()
        own = {each.parameters.get("source"): each for each in existing if _is_own(each, shared)}
        taken = {each.name for each in existing}
        deployed = {}
        for name, entry in catalog.datasets.items():
            title = _with_owner(name, shared) if name in taken else name
            if name in own:
                title = own.pop(name).name
            deployment = _deployment(title, entry.schedule, {"source": name, **shared})
            deployed[cast(UUID, deployment.apply())] = deployment
        for gone in own.values():
            client.delete_deployment(gone.id)
    return deployed


def _existing_deployments() -> list[DeploymentResponse]:
    of_audits = FlowFilter.model_validate({"name": {"any_": [audit_flow.name]}})
    found: list[DeploymentResponse] = []
    with get_client(sync_client=True) as client:
        while page := client.read_deployments(flow_filter=of_audits, limit=_PAGE, offset=len(found)):
            found += page
    return found


def _owner(parameters: Parameters) -> str:
    """The catalog and the store. A store's URL that holds a secret has another reference at each start."""
    store = parameters.get("store")
    return f"{parameters.get('catalog')} {'hidden' if store and is_hidden_in_environment(store) else store}"


def _is_own(deployment: DeploymentResponse, shared: Parameters) -> bool:
    """Whether `roca serve` made it for this catalog. A user may have deployed the same flow in another way."""
    name = str(deployment.parameters.get("source"))
    is_served = deployment.work_pool_name is None and deployment.name in (name, _with_owner(name, shared))
    return is_served and _owner(deployment.parameters) == _owner(shared)


def _with_owner(name: str, shared: Parameters) -> str:
    return f"{name}-{hashlib.sha256(_owner(shared).encode()).hexdigest()[:8]}"


def _deployment(name: str, schedule: Schedule | None, parameters: dict[str, str | None]) -> RunnerDeployment:
    deployment = audit_flow.to_deployment(
        name,
        schedule=Cron(schedule.cron, timezone=schedule.timezone) if schedule else None,
        parameters=parameters,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    # Each run is a new process, in which `flows` may be the user's own package.
    return cast(RunnerDeployment, deployment).model_copy(update={"entrypoint": "roca_flows.audit_flow"})


def remove_old_runs(deployments: Collection[UUID]) -> None:
    """Prefect's own vacuum would also remove the runs of the user's flows, which may share its database."""
    old = FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": list(deployments)},
            "state": {"type": {"any_": _FINAL_STATES}},
            "expected_start_time": {"before_": datetime.now(UTC) - RUNS_KEPT},
        }
    )
    with get_client(sync_client=True) as client:
        while runs := client.read_flow_runs(flow_run_filter=old, limit=_PAGE):
            for run in runs:
                client.delete_flow_run(run.id)
