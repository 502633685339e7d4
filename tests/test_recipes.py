"""The manual's recipes stop a pipeline on a rejection, and only then.

Airflow and Dagster are too large for CI. Install each in an environment of its own, and name that one's Python in
AIRFLOW_PYTHON and DAGSTER_PYTHON.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.data import ROOT, SMALL, frame, save, write_catalog
from tests.support.services import BIN

pytestmark = pytest.mark.server

MANUAL = (ROOT / "docs/export.md").read_text().partition("## Stopping a pipeline")[2]
(CI,) = re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL)
AIRFLOW, DAGSTER = re.findall(r"```py\n(.*?)```", MANUAL, re.DOTALL)


def in_ci():
    return ["sh", "-ec", f"{CI}echo Training starts"]


def in_airflow():
    python = os.environ.get("AIRFLOW_PYTHON") or pytest.skip("AIRFLOW_PYTHON is not set")
    Path("airflow/dags").mkdir(parents=True, exist_ok=True)
    Path("airflow/dags/orders.py").write_text(AIRFLOW)
    return ["sh", "-ec", '"$0" -m airflow db migrate; "$0" -m airflow dags test orders', python]


def in_dagster():
    python = os.environ.get("DAGSTER_PYTHON") or pytest.skip("DAGSTER_PYTHON is not set")
    return [python, "-c", f"{DAGSTER}\ndg.materialize([audited_orders, model])"]


@pytest.mark.parametrize("pipeline", [in_ci, in_airflow, in_dagster])
def test_training_runs_only_after_a_delivery_that_passed(pipeline):
    command = pipeline()
    environment = os.environ | {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "ROCA_CATALOG": str(Path("roca.yaml").resolve()),
        "AIRFLOW_HOME": str(Path("airflow").resolve()),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
    }
    save(frame(), "orders.parquet")
    for least, passes in ((0, False), (-100, True)):
        entry = {"source": "orders.parquet", "label": "label", "test": SMALL, "rules": {"x0": {"min": least}}}
        write_catalog(store="store", datasets={"orders": entry})
        ran = subprocess.run(command, env=environment, capture_output=True, text=True)
        said = ran.stdout + ran.stderr
        assert (ran.returncode == 0, "Training starts" in said, "must be at least 0" in said) == (
            passes,
            passes,
            not passes,
        )
