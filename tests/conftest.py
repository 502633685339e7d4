import gc
import json
import os
import shutil
import tempfile
from dataclasses import dataclass

import pytest
from hypothesis import settings

from tests.support import services
from tests.support.prefect_api import PrefectApi

# Before Prefect is imported: the tests must not touch a developer's own Prefect, catalog or cloud account.
for name in [
    name for name in os.environ if name.startswith(("PREFECT_", "ROCA_", "AWS_", "AZURE_", "GOOGLE_", "OPENLINEAGE"))
]:
    del os.environ[name]
os.environ |= {
    "PREFECT_HOME": tempfile.mkdtemp(prefix="roca-tests-"),
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    # The tests' matrices are small, and threads would only fight the servers and other tests for the cores.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "false",
    # An idle cluster would otherwise spend a twentieth of a core on watching itself.
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "5s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__GIL__ENABLED": "false",
    "AWS_EC2_METADATA_DISABLED": "true",
    # Or gcsfs would ask Google about each bucket, over a protocol that the emulator does not speak.
    "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}
# With Prefect and torch loaded, each full collection walks millions of objects.
gc.set_threshold(100_000)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


SERVERS = {"prefect_url", "scheduler", "s3_server", "azure_server", "gcs_server", "postgresql"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that uses a server's fixture needs no mark of its own."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        kinds = {value for value in parameters if isinstance(value, str)}
        if SERVERS.intersection(item.fixturenames) or kinds & {"s3", "azure", "gcs", "postgresql"}:
            item.add_marker("server")


@pytest.fixture(scope="session", autouse=True)
def _without_checks_of_each_trees_labels():
    """That check changes no result, and takes a sixth of a small audit. Other processes keep it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sklearn.tree._classes.check_classification_targets", lambda y: None, raising=False)
        yield


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def prefect_url():
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import PREFECT_API_URL, temporary_settings

    with services.prefect_server() as url, temporary_settings({PREFECT_API_URL: url}):
        yield url
        # Or they would send what they still hold at exit, to a server that is gone.
        APILogWorker.drain_all(timeout=60)
        EventsWorker.drain_all(timeout=60)


@pytest.fixture
def api(prefect_url):
    return PrefectApi(prefect_url)


@pytest.fixture
def webhook(prefect_url):
    """The messages that reach the block NOTIFY."""
    with services.webhook() as (url, messages):
        services.save_webhook_block(url)
        yield messages


@pytest.fixture(scope="session")
def scheduler():
    with services.dask_cluster(workers=2) as (address, _):
        yield address


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    with services.s3_server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def bucket(s3_server):
    return s3_server.new_bucket()


@pytest.fixture(scope="session")
def azure_server():
    if not shutil.which("azurite-blob"):
        pytest.skip("Azurite is not on the PATH")
    with services.azurite() as server:
        yield server


@pytest.fixture(scope="session")
def gcs_server():
    with services.gcs_emulator() as server:
        yield server


@pytest.fixture(scope="session")
def postgresql():
    if not services.postgresql_programs():
        pytest.skip("PostgreSQL is not installed")
    with services.postgresql() as server:
        yield server


@pytest.fixture(params=["disk", "s3", "azure", "gcs"])
def root(request, tmp_path):
    """An empty place on each kind of storage."""
    from data_catalog.storage.locations import Location

    if request.param == "disk":
        return Location.of(str(tmp_path / "store"))
    return request.getfixturevalue(f"{request.param}_server").new_bucket()


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


@pytest.fixture
def roca(capsys, monkeypatch):
    """The command, in this process."""
    from flows.cli.main import main

    def run(*words):
        capsys.readouterr()
        with monkeypatch.context() as patch:
            # The command quiets its libraries through the environment, which later tests must not inherit.
            patch.setattr(os, "environ", os.environ.copy())
            code = main([str(word) for word in words])
        return Ran(code, *capsys.readouterr())

    return run


SMALL_TESTS = ("--bootstraps", 3, "--surrogates", 59, "--draws", 1, "--no-semi-supervised")


@pytest.fixture
def audit(roca):
    """`roca audit --json` with small tests, and with no server."""
    return lambda *words: roca("audit", *words, "--json", "--in-process", *SMALL_TESTS)


@pytest.fixture
def audit_as_flow(roca, prefect_url, scheduler):
    """The same as a flow, on the shared server and cluster."""
    return lambda *words: roca("audit", *words, "--json", "--scheduler", scheduler, *SMALL_TESTS)


@pytest.fixture
def shared_cluster_as_local(monkeypatch, scheduler):
    """Spares a command that takes no --scheduler the start of a cluster of its own."""
    from tasks import cluster

    monkeypatch.setattr(cluster, "start_local_cluster", lambda stack, _: cluster.join_cluster(scheduler, stack))
