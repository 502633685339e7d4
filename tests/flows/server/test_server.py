"""The Prefect server that a command starts for itself."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
from prefect.settings import PREFECT_API_DATABASE_CONNECTION_URL, PREFECT_HOME, temporary_settings

from flows.server.embedded import schema_stamp
from tests.support.data import frame, save, write_catalog
from tests.support.services import BIN

pytestmark = pytest.mark.server

STEPS = {
    "Starting",
    "Reading",
    "Clustering",
    "Injecting",
    "Labelling",
    "Scanning",
    "Comparing",
    "Publishing",
}
# How a later Prefect might differ. Its own temporary server is another process, so these do not reach it.
GONE = "del server.create_app"
CHANGED = "server.create_app = lambda settings: None"
FAILS_TO_START = "app = server.create_app(); app.router.lifespan_context = None; server.create_app = lambda **_: app"


def query(database, statement):
    with contextlib.closing(sqlite3.connect(database, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def statuses_for_a_stranger(process):
    """How each port that speaks HTTP answers a web page that asks for the flow runs."""
    statuses = set()
    for connection in process.net_connections():
        if connection.status == "LISTEN":
            with contextlib.suppress(httpx.TransportError):
                url = f"http://127.0.0.1:{connection.laddr.port}/api/flow_runs/count"
                reply = httpx.post(url, headers={"Origin": "http://example.test"}, timeout=60)
                assert "access-control-allow-origin" not in reply.headers
                statuses.add(reply.status_code)
    return statuses


def listening_addresses(process):
    family = [process, *process.children(recursive=True)]
    connections = [connection for member in family for connection in member.net_connections()]
    return {connection.laddr.ip for connection in connections if connection.status == "LISTEN"}


def test_racing_first_runs_beside_the_users_own_modules(tmp_path):
    Path("tasks.py").write_text("raise SystemExit('the wrong tasks')")
    Path("flows").mkdir()
    Path("flows/__init__.py").write_text("raise SystemExit('the wrong flows')")
    command = [BIN / "roca", "audit", save(frame(), "a.parquet"), "--label", "label", "--json", "--surrogates", "59"]
    command += ["--bootstraps", "8", "--no-semi-supervised", "--draws", "1"]
    environment = os.environ | {"PREFECT_HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    first, second = (
        psutil.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        for _ in range(2)
    )
    # By its second line, the server listens.
    progress = [first.stderr.readline(), first.stderr.readline()]
    assert listening_addresses(first) == {"127.0.0.1"}
    assert statuses_for_a_stranger(first) - {404} == {401}

    first_out, first_err = first.communicate()
    second_out, second_err = second.communicate()
    assert first.returncode == 0, first_err
    assert second.returncode == 0, second_err
    reports = [json.loads(first_out), json.loads(second_out)]
    assert sorted(report["version"] for report in reports) == [1, 2]
    assert reports[0]["calibrated"] == reports[1]["calibrated"]
    assert {line.split()[0] for line in progress + second_err.splitlines()} <= STEPS
    noise_tasks = "SELECT state_type, sum(name LIKE 'inject-noise%') FROM task_run GROUP BY state_type"
    assert query("home/prefect.db", noise_tasks) == [("COMPLETED", 16)]


def test_migrations_are_skipped_only_for_the_database_that_had_them(tmp_path):
    def stamp(url=f"sqlite+aiosqlite:///{tmp_path}/prefect.db"):
        with temporary_settings({PREFECT_HOME: tmp_path, PREFECT_API_DATABASE_CONNECTION_URL: url}):
            return schema_stamp()

    assert stamp() is None
    query("prefect.db", "CREATE TABLE other (x)")
    assert stamp() is None
    query("prefect.db", "CREATE TABLE alembic_version AS SELECT 'a' AS version_num")
    first = stamp()
    assert first is not None
    assert stamp() == first
    assert stamp(url="sqlite+aiosqlite:///elsewhere.db") is None
    query("prefect.db", "UPDATE alembic_version SET version_num = 'b'")
    assert stamp() != first


def run_with_another_prefect(difference, *words):
    program = f"import flows, prefect.server.api.server as server, roca_flows; {difference}; "
    program += "raise SystemExit(roca_flows._run_command())"
    environment = os.environ | {"PREFECT_HOME": os.path.abspath("home")}
    return subprocess.run([sys.executable, "-c", program, *words], env=environment, capture_output=True, text=True)


@pytest.mark.long
def test_prefects_temporary_server_stands_in_where_its_internals_have_changed(scheduler):
    save(frame(), "a.parquet")
    small = ["--bootstraps", "2", "--surrogates", "59", "--no-semi-supervised"]
    ran = run_with_another_prefect(
        CHANGED, "audit", "a.parquet", "--label", "label", "--json", "--scheduler", scheduler, *small
    )
    assert ran.returncode == 0, ran.stderr
    assert "Starting its temporary server" in ran.stderr
    assert json.loads(ran.stdout)["verdict"] == "anticausal"
    assert query("home/prefect.db", "SELECT state_type FROM flow_run") == [("COMPLETED",)]


@pytest.mark.parametrize("difference", [GONE, FAILS_TO_START], ids=["gone", "fails to start"])
@pytest.mark.long
def test_serve_then_asks_for_a_server_that_runs_schedules(difference):
    write_catalog(datasets={"a": {"source": "a.parquet", "label": "label"}})
    ran = run_with_another_prefect(difference, "serve")
    assert ran.returncode == 2
    assert "prefect server start" in ran.stderr


def test_a_damaged_database_is_named_and_no_other_server_is_tried():
    Path("home").mkdir()
    Path("home/prefect.db").write_text("not a database " * 100)
    write_catalog(datasets={"a": {"source": "a.parquet", "label": "label"}})
    ran = run_with_another_prefect("pass", "serve")
    assert ran.returncode == 1
    assert "Prefect cannot use its database" in ran.stderr
