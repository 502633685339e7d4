"""RoCA beside a Prefect project that has its own flows/ and tasks/."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.data import frame, save
from tests.support.services import BIN

pytestmark = pytest.mark.server

THEIR_TASK = """
from prefect import task


@task
def extract():
    return "a.parquet"
"""
THEIR_FLOW = """
import sys

from prefect import flow
from tasks.extract import extract

from roca_flows import audit_flow


@flow
def nightly():
    test = {"bootstraps": 2, "surrogates": 59, "semi_supervised": False}
    outcome = audit_flow(extract(), scheduler=sys.argv[1], overrides={"label": "label", "test": test})
    from tasks.cluster import OWNER

    return outcome.report.verdict, OWNER


print(*nightly())
"""


def write_project(files, packages):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    for package in packages:
        Path(package).mkdir(exist_ok=True)
        Path(package, "__init__.py").touch()


def run(*command, **environment):
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_folders_without_an_init_file_are_found_beside_ours():
    write_project({"flows/nightly.py": "NAME = 'nightly'", "tasks/extract.py": "NAME = 'extract'"}, packages=[])
    program = "from flows import audit, nightly; from tasks import extract; "
    program += "print(nightly.NAME, extract.NAME, audit.audit_flow.name)"
    assert run(sys.executable, "-c", program).split() == ["nightly", "extract", "roca-audit"]


@pytest.mark.parametrize("packages", [["flows", "tasks"], ["tasks"]], ids="+".join)
def test_their_flow_calls_an_audit_and_keeps_its_own_packages(packages, prefect_url, scheduler):
    # RoCA has a module tasks.cluster too.
    files = {"flows/nightly.py": THEIR_FLOW, "tasks/extract.py": THEIR_TASK, "tasks/cluster.py": "OWNER = 'theirs'"}
    write_project(files, packages)
    save(frame(), "a.parquet")
    output = run(sys.executable, "-m", "flows.nightly", scheduler, PREFECT_API_URL=prefect_url)
    assert output.split() == ["anticausal", "theirs"]


def test_the_command_runs_with_their_packages_on_the_path(tmp_path):
    write_project({f"{name}/__init__.py": "raise SystemExit('the wrong one')" for name in ("flows", "tasks")}, [])
    save(frame(), "a.parquet")
    output = run(BIN / "roca", "inspect", "a.parquet", "--label", "label", "--json", PYTHONPATH=str(tmp_path))
    assert json.loads(output)["rows"] == 400


def test_the_flows_import_nothing_of_the_shared_names_once_they_run():
    """By then the names may be the project's again."""
    program = """
import sys, flows.audit
for name, module in sys.modules.items():
    if name.partition(".")[0] in ("flows", "tasks"):
        print(module.__file__)
"""
    files = run(sys.executable, "-c", program).splitlines()
    assert len(files) > 10
    late = []
    for file in files:
        tree = ast.parse(Path(file).read_text())
        for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
            imports = [
                ast.unparse(node) for node in ast.walk(function) if isinstance(node, ast.Import | ast.ImportFrom)
            ]
            late += [(file, line) for line in imports if line.split()[1].startswith(("flows", "tasks"))]
    assert late == []
