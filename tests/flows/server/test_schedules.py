"""Schedules and work pools, on real processes."""

import re
import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from data_catalog.catalog.file import Catalog
from data_catalog.store.root import Store
from tests.support.data import ROOT, SMALL, frame, nights, save, write_catalog
from tests.support.services import BIN, running, wait_for

pytestmark = pytest.mark.server

QUICK_POLLS = {"PREFECT_WORKER_QUERY_SECONDS": "2", "PREFECT_WORKER_PREFETCH_SECONDS": "1"}


def test_a_worker_audits_s3_on_a_schedule_and_a_new_shard_gives_version_2(api, scheduler, s3_server, bucket, tmp_path):
    from prefect.blocks.system import Secret

    Secret(value=s3_server.secret).save("vendor", overwrite=True)
    vendor = s3_server.new_bucket()
    entry = {
        "source": f"{vendor}/in",
        "source_options": s3_server.options | {"secret": "${block:vendor}"},
        "label": "label",
        "test": SMALL,
        "delivery": {"kind": "new_files"},
    }
    store_options = s3_server.options | {"secret": "${STORE_SECRET}"}
    write_catalog(store=str(bucket), store_options=store_options, scheduler=scheduler, datasets={"pool": entry})
    first, second = nights(2)
    (vendor / "in/1.parquet").write(first.to_parquet())

    # The shipped file, but due every few seconds.
    deployments = yaml.safe_load((ROOT / "deploy/prefect.yaml").read_text())
    deployments["deployments"][0]["schedules"] = [{"interval": 10}]
    Path("prefect.yaml").write_text(yaml.safe_dump(deployments))
    environment = {
        "PREFECT_API_URL": api.url,
        "ROCA_CATALOG": str(tmp_path / "roca.yaml"),
        "STORE_SECRET": s3_server.secret,
    }
    api.post("work_pools/", name="roca", type="process")
    with running(BIN / "prefect", "--no-prompt", "deploy", "--all", cwd=tmp_path, **environment) as deploy:
        assert deploy.wait() == 0

    history = Store(bucket).dataset("pool")
    try:
        with running(BIN / "prefect", "worker", "start", "--pool", "roca", **QUICK_POLLS, **environment):
            wait_for(lambda: history.latest_number() == 1)
            (vendor / "in/2.parquet").write(second.to_parquet())
            wait_for(lambda: history.latest_number() == 2)
    finally:
        deployment = api.find("deployments/name/roca-catalog/all")
        api.delete(f"deployments/{deployment['id']}")
    versions = history.all()
    assert [version.delivery for version in versions] == ["1.parquet", "2.parquet"]
    assert [version.rows for version in versions] == [400, 400]
    assert [version.change for version in versions] == [None, "none"]


def test_serve_runs_an_entry_beside_the_users_own_modules(api, scheduler, tmp_path, roca):
    Path("tasks.py").write_text("raise SystemExit('the wrong tasks')")
    Path("flows").mkdir()
    Path("flows/__init__.py").write_text("raise SystemExit('the wrong flows')")
    schedule = {"cron": "0 6 29 2 *", "timezone": "Asia/Tokyo"}
    entry = {"source": str(save(frame(), "a.parquet")), "label": "label", "test": SMALL, "schedule": schedule}
    write_catalog(scheduler=scheduler, datasets={"served": entry})
    environment = {"PREFECT_API_URL": api.url, "PREFECT_RUNNER_POLL_FREQUENCY": "1", "PYTHONPATH": str(tmp_path)}
    with running(BIN / "roca", "serve", cwd=tmp_path, **environment) as process:
        deployment = wait_for(lambda: api.find("deployments/name/roca-audit/served"))
        assert deployment["schedules"][0]["schedule"].items() >= schedule.items()
        run = api.post(f"deployments/{deployment['id']}/create_flow_run", state={"type": "SCHEDULED"})
        assert api.final_state(run) == "COMPLETED"
        process.send_signal(signal.SIGINT)
        process.wait(60)
    # C1: another `roca serve` may have taken over.
    stopped = api.find("deployments/name/roca-audit/served")
    assert (stopped["paused"], stopped["schedules"][0]["active"]) == (False, True)
    assert roca("show", "served", "--json").json["verdict"] == "anticausal"


def deployed(path, *names):
    from flows.deployments import deploy

    catalog = Catalog.model_validate({"datasets": {name: {"source": "a", "label": "b"} for name in names}})
    return list(deploy(catalog, {"catalog": path, "store": None, "scheduler": None}))


def test_c1_entries_of_one_name_in_two_catalogs_each_keep_their_own_deployment(api):
    north, dropped = deployed("/north.yaml", "twin", "dropped")
    [south] = deployed("/south.yaml", "twin")
    assert deployed("/north.yaml", "twin") == [north]
    assert deployed("/south.yaml", "twin") == [south]
    assert api.find(f"deployments/{north}")["parameters"]["catalog"] == "/north.yaml"
    assert api.find(f"deployments/{south}")["parameters"]["catalog"] == "/south.yaml"
    assert api.find(f"deployments/{dropped}") is None


def test_c2_only_the_old_runs_of_the_served_entries_are_removed(api):
    from flows.deployments import remove_old_runs

    ours, theirs = deployed("/old.yaml", "ours", "theirs")

    def finished_run(deployment, days_ago):
        time = (datetime.now(UTC) - timedelta(days=days_ago)).isoformat()
        state = {"type": "SCHEDULED", "state_details": {"scheduled_time": time}}
        run = api.post(f"deployments/{deployment}/create_flow_run", state=state)
        api.post(f"flow_runs/{run['id']}/set_state", state={"type": "COMPLETED"}, force=True)
        return run["id"]

    runs = [finished_run(ours, 31), finished_run(ours, 29), finished_run(theirs, 31)]
    remove_old_runs([ours])
    assert [api.find(f"flow_runs/{run}") is not None for run in runs] == [False, True, True]


@pytest.mark.parametrize("file", ["compose.yaml", "kubernetes/prefect.yaml"])
def test_c2_the_shipped_servers_remove_old_runs(file, monkeypatch):
    from prefect.settings.models.server.services import ServerServicesDBVacuumSettings

    manifest = (ROOT / "deploy" / file).read_text()
    for name, value in re.findall(r'(PREFECT_\w+VACUUM\w+)(?::|, value:) "?([\w,]+)', manifest):
        monkeypatch.setenv(name, value)
    vacuum = ServerServicesDBVacuumSettings()
    assert "flow_runs" in vacuum.enabled_vacuum_types
    assert vacuum.retention_period == timedelta(days=30)
