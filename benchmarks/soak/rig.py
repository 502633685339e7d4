"""MinIO and `roca serve` as processes of our own, and the ways to break them."""

import contextlib
import os
import random
import sqlite3
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil
import yaml

from benchmarks.soak.deliveries import MIN_ROWS
from data_catalog.store.root import Store
from data_catalog.store.runs import Marker, read_markers
from tests.support.services import BIN, NOTIFY, S3, answers, free_port, wait_for

NAME = "soak"
_TAG = "ROCA_SOAK"
_RUN_SECONDS = 600
_OUTAGE_SECONDS = (2, 90)
_SAVE_BLOCK = """
import sys
from flows.server.starting import prefect_server
from tests.support.services import save_webhook_block
with prefect_server():
    save_webhook_block(sys.argv[1])
"""


class Rig:
    def __init__(self, folder: Path, webhook: str, rng: random.Random) -> None:
        self._folder = folder
        self._rng = rng
        self._s3 = S3(f"http://127.0.0.1:{free_port()}", is_minio=True)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PREFECT_", "ROCA_"))}
        own = {"PREFECT_HOME": str(folder / "prefect"), "AWS_EC2_METADATA_DISABLED": "true", _TAG: uuid.uuid4().hex}
        self._environment = inherited | own
        subprocess.run([sys.executable, "-c", _SAVE_BLOCK, webhook], env=self._environment, check=True)
        self._start_minio()
        bucket = self._s3.new_bucket()
        self.source = bucket / "in"
        self.store = Store(bucket / "store")
        self._write_catalog()

    def _write_catalog(self) -> None:
        entry = {
            "source": str(self.source),
            "source_options": self._s3.options,
            "label": "label",
            "delivery": {"kind": "partition"},
            "schedule": {"cron": "* * * * *"},
            "gates": {"min_rows": MIN_ROWS},
            "notify": [NOTIFY],
        }
        catalog = {"store": str(self.store.root), "store_options": self._s3.options, "datasets": {NAME: entry}}
        (self._folder / "roca.yaml").write_text(yaml.safe_dump(catalog))

    def _start(self, log: str, command: list[object], environment: dict[str, str]) -> psutil.Popen:
        with (self._folder / log).open("ab") as output:
            words = [str(word) for word in command]
            return psutil.Popen(words, cwd=self._folder, env=environment, stdout=output, stderr=output)

    def _start_minio(self) -> None:
        keys = {"MINIO_ROOT_USER": self._s3.key, "MINIO_ROOT_PASSWORD": self._s3.secret}
        environment = os.environ | keys | {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
        address = self._s3.endpoint.removeprefix("http://")
        self._minio = self._start("minio.log", ["minio", "server", "minio", "--address", address], environment)
        wait_for(lambda: answers(f"{self._s3.endpoint}/minio/health/cluster"))

    def start_serve(self) -> None:
        self.serve = self._start("serve.log", [BIN / "roca", "serve"], self._environment)

    def run_at_work(self) -> Marker:
        """Wait until a run is auditing a delivery."""

        def working() -> Marker | None:
            return next((each for each in read_markers(self.store) if each.is_alive() and each.delivery), None)

        return wait_for(working, _RUN_SECONDS)

    def kill_serve(self, run: psutil.Process) -> None:
        self.serve.kill()
        self.serve.wait()
        self.start_serve()

    def kill_run(self, run: psutil.Process) -> None:
        run.kill()

    def kill_worker(self, run: psutil.Process) -> None:
        # The run starts a fork server, and that starts the workers.
        workers = [worker for child in run.children() for worker in child.children()]
        if not workers:
            raise psutil.NoSuchProcess(run.pid)
        self._rng.choice(workers).kill()

    def kill_storage(self, run: psutil.Process) -> None:
        self._minio.kill()
        self._minio.wait()
        time.sleep(self._rng.uniform(*_OUTAGE_SECONDS))
        self._start_minio()

    def serve_mib(self) -> float:
        return self.serve.memory_info().rss / 2**20

    def flow_run_states(self) -> dict[str, int]:
        with contextlib.closing(sqlite3.connect(self._folder / "prefect" / "prefect.db")) as database:
            return dict(database.execute("SELECT state_type, count(*) FROM flow_run GROUP BY 1").fetchall())

    def processes(self) -> list[psutil.Process]:
        """Every `roca serve` that was started here, and all that they started."""
        everyone = psutil.process_iter(["environ"])
        return [each for each in everyone if (each.info["environ"] or {}).get(_TAG) == self._environment[_TAG]]

    def check_store(self) -> str:
        done = subprocess.run([BIN / "roca", "check"], cwd=self._folder, capture_output=True, text=True, check=False)
        return done.stdout.strip()

    def close(self) -> None:
        for process in [*self.processes(), self._minio]:
            with contextlib.suppress(psutil.Error):
                process.kill()
