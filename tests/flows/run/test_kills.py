"""Runs that race, hang or are killed, as real processes."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings

from data_catalog.storage.locations import Location
from data_catalog.store.pruning import prune
from data_catalog.store.root import Store
from data_catalog.store.runs import Marker, Run, read_markers
from flows.run import delivery
from tests.support import services
from tests.support.data import frame, partitioned, save
from tests.support.services import BIN, NOTIFY, running, wait_for

pytestmark = pytest.mark.server

IN_PROCESS = (BIN / "roca", "audit", "a", "--in-process")
# The command, in a process that dies as soon as the function is called for the partition.
DYING = """
import os, sys, roca_flows, flows.run.delivery
plain = flows.run.delivery._subject
def dying(executor, intake, dataset, *others):
    if dataset.parts[0].name.startswith(sys.argv[1]):
        (others[-1] / "block.arrow").write(b"staged")
        os.kill(os.getpid(), 9)
    return plain(executor, intake, dataset, *others)
flows.run.delivery._subject = dying
from flows.cli.main import main
sys.exit(main(["audit", "a", "--in-process"]))
"""


def deliveries():
    return [version.delivery for version in Store(Location.of("roca-store")).dataset("a").all()]


def left_behind():
    return [*Path("roca-store/cache").glob("runs/*"), *Path("roca-store/cache").glob("staging/*")]


def test_racing_runs_publish_each_delivery_once_and_all_see_its_gates():
    partitioned(3, gates={"min_rows": 1000})
    runs = [subprocess.Popen(IN_PROCESS, stderr=subprocess.PIPE, text=True) for _ in range(3)]
    complaints = [run.communicate()[1] for run in runs]
    assert [run.returncode for run in runs] == [3, 3, 3], complaints
    assert any("Another run has published" in complaint for complaint in complaints)
    assert deliveries() == ["1", "2", "3"]
    assert len(list(Path("roca-store/datasets/a").glob("v*-*"))) == 3
    assert left_behind() == []


def test_files_that_a_racing_run_did_not_take_are_still_audited(roca, monkeypatch):
    partitioned(2, delivery={"kind": "new_files"})
    publish = delivery.publish_report

    def let_another_run_take_the_first_file(*arguments, **keywords):
        monkeypatch.setattr(delivery, "publish_report", publish)
        os.rename("in/2", "2")
        subprocess.run(IN_PROCESS, check=True)
        os.rename("2", "in/2")
        return publish(*arguments, **keywords)

    monkeypatch.setattr(delivery, "publish_report", let_another_run_take_the_first_file)
    assert roca("audit", "a", "--in-process").code == 0
    assert deliveries() == ["1/a.parquet", "2/a.parquet"]


@pytest.mark.long
def test_a_delivery_that_kills_its_run_holds_back_no_other_and_no_alert_is_lost(audit_as_flow, webhook):
    partitioned(3, gates={"min_rows": 300}, notify=[NOTIFY])
    save(frame(rows=100), "in/1/a.parquet")
    for _ in range(3):
        assert subprocess.run([sys.executable, "-c", DYING, "2/"]).returncode == -signal.SIGKILL
    assert deliveries() == ["1", "3"]
    assert len(left_behind()) == 2

    assert audit_as_flow("a").code == 3
    assert deliveries() == ["1", "3", "2"]
    assert left_behind() == []
    death, gate = webhook
    assert "was cut off while it audited 2" in death
    assert "version 1" in gate
    assert "min_rows failed" in gate


def test_a_gate_that_failed_before_ctrl_c_is_still_told(roca, monkeypatch):
    partitioned(2, gates={"min_rows": 300})
    save(frame(rows=100), "in/1/a.parquet")
    plain = delivery._subject

    def interrupt_the_second(executor, intake, *others):
        if intake.history.latest_number():
            raise KeyboardInterrupt
        return plain(executor, intake, *others)

    with monkeypatch.context() as patch:
        patch.setattr(delivery, "_subject", interrupt_the_second)
        with contextlib.suppress(SystemExit):
            roca("audit", "a", "--in-process")
    assert roca("audit", "a", "--in-process").code == 3
    roca("accept", "a", 1)
    assert roca("audit", "a", "--in-process").code == 0


def test_whatever_a_delivery_raises_and_however_long_it_takes_the_next_is_audited(audit_as_flow, webhook, monkeypatch):
    from flows.server import supervisor as prefect_supervisor

    partitioned(4, notify=[NOTIFY], timeout_hours=1)
    Path("in/1/a.parquet").unlink()
    Path("in/1/a.jsonl").write_text('{"a":' * 2000 + "1" + "}" * 2000)
    plain = delivery._subject
    limit = prefect_supervisor.timeout
    # The listing and the first two deliveries, the one that hangs, and the last.
    seconds = iter([600, 600, 600, 3, 600])

    def misbehave(executor, intake, dataset, *others):
        partition = dataset.parts[0].name[0]
        if partition == "2":
            raise ZeroDivisionError("<!channel> \x1b[2J")
        if partition == "3":
            executor.step("hang", time.sleep, 600)
        return plain(executor, intake, dataset, *others)

    monkeypatch.setattr(delivery, "_subject", misbehave)
    monkeypatch.setattr(prefect_supervisor, "timeout", lambda _, kind: limit(next(seconds), kind))
    ran = audit_as_flow("a")
    assert ran.code == 1
    assert deliveries() == ["4"]
    (message,) = webhook
    assert "1: Cannot read 1/a.jsonl: line 1 is nested too deeply" in message
    assert "ZeroDivisionError: ‹!channel> \\x1b[2J" in message
    assert "3: It was given up after 1 hours" in message
    assert "Could not notify" not in ran.err


@pytest.mark.long
def test_after_serve_is_killed_the_next_one_cleans_up_and_catches_up(api, scheduler, webhook, tmp_path):
    partitioned(3, notify=[NOTIFY])
    serve = (BIN / "roca", "serve", "--scheduler", scheduler)
    environment = {"PREFECT_API_URL": api.url, "PREFECT_RUNNER_POLL_FREQUENCY": "1"}

    def start_run(**fields):
        return api.post(f"deployments/{deployment['id']}/create_flow_run", state={"type": "SCHEDULED"}, **fields)

    with running(*serve, cwd=tmp_path, **environment) as first:
        deployment = wait_for(lambda: api.find("deployments/name/roca-audit/a"))
        killed_run = start_run()
        wait_for(lambda: list(Path("roca-store/cache").glob("staging/*/*/*.rows")), pause=0.01)
        family = psutil.Process(first.pid).children(recursive=True)
        first.kill()
        wait_for(lambda: not any(services.is_running(process) for process in family), seconds=30)
    assert left_behind()
    assert api.find(f"flow_runs/{killed_run['id']}")["state_type"] == "RUNNING"

    with running(*serve, cwd=tmp_path, **environment):
        assert api.final_state(killed_run) == "CRASHED"
        assert api.final_state(start_run()) == "COMPLETED"
    assert deliveries() == ["1", "2", "3"]
    assert left_behind() == []
    (message,) = webhook
    assert "was cut off" in message


def test_only_a_scheduled_run_steps_aside_for_one_that_is_at_work():
    from data_catalog.catalog.jobs import Request, find_job
    from flows.run.arrivals import audit_arrivals
    from flows.run.supervisor import Supervisor
    from roca.runtime.executor import in_process

    partitioned(1)
    job = find_job(Request("a"))
    at_work = Run(job.open_store(), Marker(dataset="a")).start()
    (at_work.staging / "block.arrow").write(b"staged")
    scheduled = Supervisor()
    scheduled.is_scheduled = True
    with in_process() as executor:
        assert audit_arrivals(executor, job, scheduled).stepped_aside
        assert deliveries() == []
        assert len(audit_arrivals(executor, job, Supervisor()).published) == 1

        at_work.marker = at_work.marker.model_copy(update={"advanced_at": datetime.now(UTC) - timedelta(days=2)})
        at_work.start()
        assert "has not advanced" in audit_arrivals(executor, job, scheduled).failure
    prune(job.open_store(), timedelta(0), references_too=False, dry_run=False)
    assert (at_work.staging / "block.arrow").exists()
    at_work.finish()


@pytest.mark.long
def test_a_command_whose_prefect_server_dies_ends_and_tells(scheduler, api, roca, tmp_path):
    partitioned(2, notify=[NOTIFY])
    port = services.free_port()
    url = f"http://127.0.0.1:{port}/api"
    # It shares the other server's database, which spares the migrations.
    password = {"PREFECT_SERVER_API_AUTH_STRING": "user:password"}
    with services.webhook() as (hook, messages), services.prefect_process(port, **password) as server:
        services.save_webhook_block(hook)
        with temporary_settings({PREFECT_API_URL: url}):
            refused = roca("audit", "a", "--scheduler", scheduler)
        assert refused.code == 2
        assert "PREFECT_API_AUTH_STRING" in refused.err

        client = {"PREFECT_API_URL": url, "PREFECT_API_AUTH_STRING": "user:password", "PREFECT_CLIENT_MAX_RETRIES": "0"}
        with running(BIN / "roca", "audit", "a", "--scheduler", scheduler, cwd=tmp_path, **client) as command:
            wait_for(left_behind, pause=0.01)
            os.killpg(server.pid, signal.SIGKILL)
            assert command.wait(120) == 1
        (message,) = messages
    assert "Prefect server" in message
    assert deliveries() == ["1"]

    (marker,) = read_markers(Store(Location.of("roca-store")))
    assert roca("audit", "a", "--scheduler", scheduler).code == 0
    assert api.final_state({"id": marker.flow_runs[0]}) == "CRASHED"
    assert deliveries() == ["1", "2"]
    assert left_behind() == []
