"""Real servers on loopback."""

import base64
import contextlib
import glob
import http.server
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
import uuid
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import psutil

BIN = Path(sys.executable).parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=180, pause=0.2):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if result := condition():
                return result
        time.sleep(pause)
    raise TimeoutError(f"{condition} did not hold within {seconds} s")


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def answers(url):
    with urllib.request.urlopen(url, timeout=5) as response:
        return response.status == 200


@contextlib.contextmanager
def running(*command, cwd=None, user=None, **environment):
    with tempfile.TemporaryFile() as log, tempfile.TemporaryDirectory() as empty:
        words = [str(word) for word in command]
        process = subprocess.Popen(
            words,
            env={**os.environ, **environment},
            cwd=cwd or empty,
            stdout=log,
            stderr=log,
            user=user,
            start_new_session=True,
        )
        try:
            yield process
        except BaseException:
            log.seek(0)
            print(f"{words}:\n{log.read()[-4000:].decode(errors='replace')}")
            raise
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextlib.contextmanager
def prefect_process(port, **environment):
    start = (BIN / "prefect", "server", "start", "--host", "127.0.0.1", "--port", port, "--no-ui")
    with running(
        *start, PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS="2", **environment
    ) as process:
        wait_for(lambda: answers(f"http://127.0.0.1:{port}/api/health"))
        yield process


@contextlib.contextmanager
def prefect_server():
    port = free_port()
    with prefect_process(port):
        yield f"http://127.0.0.1:{port}/api"


_NO_DASHBOARD = ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@contextlib.contextmanager
def dask_scheduler():
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with running(BIN / "dask", "scheduler", "--host", address, *_NO_DASHBOARD) as process:
        wait_for(lambda: _listens(port))
        yield address, process


def dask_worker(address, *flags, **environment):
    command = (BIN / "dask", "worker", address, "--host", "127.0.0.1", "--nthreads", 1, "--no-nanny", *_NO_DASHBOARD)
    return running(*command, *flags, **{"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | environment)


@contextlib.contextmanager
def dask_cluster(workers, *worker_flags, **worker_environment):
    from distributed import Client

    with contextlib.ExitStack() as stack:
        address, _ = stack.enter_context(dask_scheduler())
        starts = [dask_worker(address, *worker_flags, **worker_environment) for _ in range(workers)]
        processes = [stack.enter_context(start) for start in starts]
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield address, processes


@dataclass
class S3:
    endpoint: str
    is_minio: bool
    key: str = "test-access-key"
    secret: str = "very-secret-test-value"

    @property
    def options(self):
        return {"key": self.key, "secret": self.secret, "endpoint_url": self.endpoint}

    def new_bucket(self):
        return _made(f"s3://test-{uuid.uuid4().hex[:12]}", self.options)


@contextlib.contextmanager
def s3_server(folder):
    port = free_port()
    minio = shutil.which("minio")
    server = S3(f"http://127.0.0.1:{port}", bool(minio))
    if minio:
        command = (minio, "server", folder, "--address", f"127.0.0.1:{port}")
        health = "/minio/health/cluster"
    else:
        command = (BIN / "moto_server", "--host", "127.0.0.1", "--port", port)
        health = "/moto-api/"
    keys = {"MINIO_ROOT_USER": server.key, "MINIO_ROOT_PASSWORD": server.secret}
    with running(*command, MINIO_BROWSER="off", MINIO_UPDATE="off", **keys):
        wait_for(lambda: answers(server.endpoint + health))
        yield server


@dataclass
class Azure:
    endpoint: str
    account: str = "roca"
    key: str = base64.b64encode(b"very-secret-test-value").decode()

    def options(self, endpoint=None):
        address = f"{endpoint or self.endpoint}/{self.account}"
        return {"connection_string": f"AccountName={self.account};AccountKey={self.key};BlobEndpoint={address};"}

    def new_bucket(self):
        return _made(f"az://test-{uuid.uuid4().hex[:12]}", self.options())


@contextlib.contextmanager
def azurite():
    port = free_port()
    server = Azure(f"http://127.0.0.1:{port}")
    flags = ("--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent")
    command = ("azurite-blob", "--blobHost", "127.0.0.1", "--blobPort", port, *flags)
    with running(*command, AZURITE_ACCOUNTS=f"{server.account}:{server.key}"):
        wait_for(lambda: _listens(port))
        yield server


@dataclass
class Gcs:
    endpoint: str

    def options(self, endpoint=None):
        return {"token": "anon", "project": "test", "endpoint_url": endpoint or self.endpoint}

    def new_bucket(self):
        return _made(f"gs://test-{uuid.uuid4().hex[:12]}", self.options())


@contextlib.contextmanager
def gcs_emulator():
    port = free_port()
    with running(BIN / "gcp-storage-emulator", "start", "--host", "127.0.0.1", "--port", port, "--in-memory"):
        wait_for(lambda: _listens(port))
        yield Gcs(f"http://127.0.0.1:{port}")


@dataclass
class PostgreSQL:
    port: int
    password: str = "very-secret/test@value"

    def url(self, password=None, database="postgres"):
        return f"postgresql://tester:{quote(password or self.password, safe='')}@127.0.0.1:{self.port}/{database}"


def postgresql_programs():
    """Their folder. Debian keeps it off the PATH."""
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found else None


@contextlib.contextmanager
def postgresql():
    server = PostgreSQL(free_port())
    programs = postgresql_programs()
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.getuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(server.password)
        if user:
            shutil.chown(folder, user)
        access = ("--username", "tester", "--pwfile", "password", "--auth", "scram-sha-256")
        initialise = [programs / "initdb", "data", "--no-sync", "--encoding", "UTF8", "--locale", "C", *access]
        subprocess.run(initialise, cwd=folder, user=user, check=True, capture_output=True)
        start = (programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", server.port, "-k", "")
        is_ready = [programs / "pg_isready", "--quiet", "--host", "127.0.0.1", "--port", str(server.port)]
        with running(*start, cwd=folder, user=user) as process:
            wait_for(lambda: subprocess.run(is_ready).returncode == 0)
            yield server
            # Its children lead process groups of their own, so it must end them itself.
            process.send_signal(signal.SIGQUIT)
            process.wait()


def _listens(port):
    socket.create_connection(("127.0.0.1", port)).close()
    return True


def _made(url, options):
    from data_catalog.storage.locations import Location

    bucket = Location.of(url, options)
    bucket.fs.mkdir(bucket.path)
    return bucket


@contextlib.contextmanager
def web_server(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextlib.contextmanager
def webhook(status=200):
    """Yields its URL, and the list of the messages that it has received."""
    messages = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            messages.append(content.get("message", content))
            self.send_response_only(status)
            self.end_headers()

    with web_server(Handler) as url:
        yield url, messages


NOTIFY = "custom-webhook/team"


def save_webhook_block(url):
    """Save it as NOTIFY, on the server that Prefect's settings name."""
    from prefect.blocks.notifications import CustomWebhookNotificationBlock

    CustomWebhookNotificationBlock(name="team", url=url, json_data={"message": "{{body}}"}).save("team", overwrite=True)
