"""Object storage, schedules and work pools, on real processes."""

import contextlib
import http.client
import http.server
import json
import os
import subprocess
import threading
from pathlib import Path

import httpx
import pytest
import yaml

from data_catalog.store.history import Store
from tests.support.data import ROOT, frame, nights, save, write_catalog
from tests.support.services import BIN, running, wait_for

SMALL = {"bootstraps": 2, "surrogates": 59, "semi_supervised": False}


def test_a_worker_audits_s3_on_a_schedule_and_a_new_shard_gives_version_2(
    prefect_url, scheduler, s3_server, bucket, tmp_path
):
    from prefect.blocks.system import Secret

    Secret(value=s3_server.secret).save("vendor", overwrite=True)
    vendor, (first, second) = s3_server.new_bucket(), nights(2)
    entry = {
        "source": f"{vendor}/in",
        "source_options": s3_server.options | {"secret": "${block:vendor}"},
        "label": "label",
    }
    entry |= {"test": SMALL, "delivery": {"kind": "new_files"}}
    write_catalog(
        store=str(bucket),
        store_options=s3_server.options | {"secret": "${STORE_SECRET}"},
        scheduler=scheduler,
        datasets={"pool": entry},
    )
    (vendor / "in/1.parquet").write(first.to_parquet())
    httpx.post(f"{prefect_url}/work_pools/", json={"name": "roca", "type": "process"}).raise_for_status()
    # The shipped file, but due every few seconds.
    deployments = yaml.safe_load((ROOT / "deploy/prefect.yaml").read_text())
    deployments["deployments"][0]["schedules"] = [{"interval": 10}]
    Path("prefect.yaml").write_text(yaml.safe_dump(deployments))
    environment = {
        "PREFECT_API_URL": prefect_url,
        "ROCA_CATALOG": str(tmp_path / "roca.yaml"),
        "STORE_SECRET": s3_server.secret,
    }
    history = Store(bucket).dataset("pool")
    with running(BIN / "prefect", "--no-prompt", "deploy", "--all", cwd=tmp_path, **environment) as deploy:
        assert deploy.wait() == 0
    try:
        with running(
            BIN / "prefect",
            "worker",
            "start",
            "--pool",
            "roca",
            PREFECT_WORKER_QUERY_SECONDS="2",
            PREFECT_WORKER_PREFETCH_SECONDS="1",
            **environment,
        ):
            wait_for(lambda: history.latest_number() == 1)
            (vendor / "in/2.parquet").write(second.to_parquet())
            wait_for(lambda: history.latest_number() == 2)
    finally:
        httpx.delete(
            f"{prefect_url}/deployments/{httpx.get(f'{prefect_url}/deployments/name/roca-catalog/all').json()['id']}"
        )
    assert [(v.delivery, v.rows, v.change) for v in history.all()] == [
        ("1.parquet", 400, None),
        ("2.parquet", 400, "none"),
    ]


def test_serve_runs_an_entry_beside_the_users_own_modules(prefect_url, scheduler, tmp_path, roca):
    Path("tasks.py").write_text("raise SystemExit('the wrong tasks')")
    Path("flows.py").write_text("raise SystemExit('the wrong flows')")
    entry = {"source": str(save(frame(), "a.parquet")), "label": "label", "test": SMALL}
    write_catalog(
        scheduler=scheduler, datasets={"served": entry | {"schedule": {"cron": "0 6 29 2 *", "timezone": "Asia/Tokyo"}}}
    )
    with running(BIN / "roca", "serve", cwd=tmp_path, PREFECT_API_URL=prefect_url, PREFECT_RUNNER_POLL_FREQUENCY="1"):
        address = f"{prefect_url}/deployments/name/roca-audit/served"
        deployment = wait_for(lambda: httpx.get(address).is_success and httpx.get(address).json())
        assert (
            deployment["schedules"][0]["schedule"].items() >= {"cron": "0 6 29 2 *", "timezone": "Asia/Tokyo"}.items()
        )
        assert deployment["global_concurrency_limit"]["limit"] == 1
        httpx.post(
            f"{prefect_url}/deployments/{deployment['id']}/create_flow_run", json={"state": {"type": "SCHEDULED"}}
        )
        wait_for(Path("roca-store/index.html").exists)
    assert roca("show", "served", "--json").json["verdict"] == "anticausal"


@contextlib.contextmanager
def proxy(upstream, refuse):
    """Passes requests on to the S3 server, unless `refuse(method, path)` gives a status and an S3 error code."""

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if refusal := refuse(self.command, self.path):
                status, content = (
                    refusal[0],
                    f"<Error><Code>{refusal[1]}</Code><Message>{refusal[1]}</Message></Error>".encode(),
                )
                headers = [("Content-Length", len(content))]
            else:
                with contextlib.closing(http.client.HTTPConnection(upstream.removeprefix("http://"))) as connection:
                    connection.request(
                        self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"}
                    )
                    response = connection.getresponse()
                    status, content = response.status, response.read()
                    headers = [
                        (k, v) for k, v in response.getheaders() if k.lower() not in ("transfer-encoding", "connection")
                    ]
                    headers += [] if response.getheader("Content-Length") else [("Content-Length", len(content))]
            self.send_response_only(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content * (self.command != "HEAD"))

        do_GET = do_PUT = do_HEAD = do_DELETE = do_POST = relay

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_passing_s3_errors_are_retried(audit, s3_server, bucket):
    failures = {"report.json": 6, "a.parquet": 3}

    def refuse(method, path):
        name = path.rpartition("/")[2]
        if failures.get(name) and method != "HEAD":
            failures[name] -= 1
            return 503, "SlowDown"
        return None

    (bucket / "a.parquet").write(frame().to_parquet())
    with proxy(s3_server.endpoint, refuse) as endpoint:
        # Without botocore's own retries, six refusals outlast s3fs's five tries, and reach the task's.
        options = s3_server.options | {
            "endpoint_url": endpoint,
            "config_kwargs": {"retries": {"total_max_attempts": 1}},
        }
        write_catalog(
            store=str(bucket),
            store_options=options,
            datasets={"a": {"source": f"{bucket}/a.parquet", "source_options": options, "label": "label"}},
        )
        ran = audit("a")
    assert (ran.code, ran.json["version"], set(failures.values())) == (0, 1, {0})


@pytest.mark.parametrize(
    ("fault", "message"),
    [("keys", "Cannot read"), ("bucket", "bucket does not exist"), ("read-only", "Cannot write to the store")],
)
def test_lasting_s3_errors_are_one_line_and_not_retried(audit, s3_server, bucket, fault, message):
    if fault == "keys" and not s3_server.is_minio:
        pytest.skip("moto accepts any keys")
    writes = []
    with proxy(
        s3_server.endpoint,
        lambda method, path: (
            fault == "read-only" and method == "PUT" and (writes.append(path) or (403, "AccessDenied"))
        ),
    ) as endpoint:
        options = (
            s3_server.options | {"endpoint_url": endpoint} | ({"secret": "a-wrong-secret"} if fault == "keys" else {})
        )
        store = "s3://no-such-bucket/store" if fault == "bucket" else f"{bucket}/store"
        write_catalog(
            store=store,
            store_options=options,
            datasets={"a": {"source": str(save(frame(), "a.parquet")), "label": "label"}},
        )
        ran = audit("a")
    assert (ran.code, ran.err.count("\n"), len(writes)) == (2, 1, fault == "read-only")
    assert message in ran.err
    assert options["secret"] not in ran.err


def test_a_secret_in_a_url_appears_nowhere(prefect_url, s3_server, bucket):
    (bucket / "a.parquet").write(frame().to_parquet())
    url = f"s3://{s3_server.key}:{s3_server.secret}@{bucket.path}"
    command = [
        BIN / "roca",
        "audit",
        f"{url}/a.parquet",
        "--label",
        "label",
        "--store",
        f"{url}/store",
        "--verbose",
        "--bootstraps",
        "2",
    ]
    environment = os.environ | {"PREFECT_API_URL": prefect_url, "AWS_ENDPOINT_URL": s3_server.endpoint}
    finished = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    stored = b"".join(bucket.fs.cat(bucket.fs.find(f"{bucket.path}/store")).values()).decode("latin-1")
    known = json.dumps(
        [
            httpx.post(f"{prefect_url}/{kind}/filter", json={"sort": sort}).json()
            for kind, sort in (
                ("flow_runs", "START_TIME_DESC"),
                ("artifacts", "CREATED_DESC"),
                ("logs", "TIMESTAMP_DESC"),
            )
        ]
    )
    for text in (finished.stdout + finished.stderr, stored, known):
        assert f"{bucket}/" in text
        assert s3_server.secret not in text
