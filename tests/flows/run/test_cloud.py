"""Audits on object storage that fails, or whose URL holds a secret."""

import json
import os
import subprocess

import pytest

from tests.support.data import frame, save, write_catalog
from tests.support.services import BIN
from tests.support.storage_proxy import Refusal, storage_proxy


def test_passing_s3_errors_are_retried(audit_as_flow, s3_server, bucket):
    # Without botocore's own retries, six refusals outlast s3fs's five tries, and reach the task's.
    no_retries = {"config_kwargs": {"retries": {"total_max_attempts": 1}}}
    refusals_left = {"report.json": 6, "a.parquet": 3}

    def refuse(method, path):
        name = path.rpartition("/")[2]
        if refusals_left.get(name) and method != "HEAD":
            refusals_left[name] -= 1
            return Refusal(503, "SlowDown")
        return None

    (bucket / "a.parquet").write(frame().to_parquet())
    with storage_proxy(s3_server.endpoint, refuse) as endpoint:
        options = s3_server.options | no_retries | {"endpoint_url": endpoint}
        entry = {"source": f"{bucket}/a.parquet", "source_options": options, "label": "label"}
        write_catalog(store=str(bucket), store_options=options, datasets={"a": entry})
        ran = audit_as_flow("a")
    assert ran.code == 0
    assert ran.json["version"] == 1
    assert set(refusals_left.values()) == {0}


@pytest.fixture
def refusal_of_store(audit_as_flow):
    """Audit into a store that cannot be used, and give the one line that says so."""

    def audit_into(store, options):
        entry = {"source": str(save(frame(), "a.parquet")), "label": "label"}
        write_catalog(store=store, store_options=options, datasets={"a": entry})
        ran = audit_as_flow("a")
        assert ran.code == 2
        assert ran.err.count("roca: ") == 1
        assert options["secret"] not in ran.err
        return ran.err

    return audit_into


def test_wrong_keys_are_one_line(refusal_of_store, s3_server, bucket):
    if not s3_server.is_minio:
        pytest.skip("moto accepts any keys")
    assert "signature" in refusal_of_store(f"{bucket}/store", s3_server.options | {"secret": "a-wrong-secret"})


def test_a_missing_bucket_is_one_line(refusal_of_store, s3_server):
    assert "bucket does not exist" in refusal_of_store("s3://no-such-bucket/store", s3_server.options)


def test_a_read_only_store_is_one_line_and_not_retried(refusal_of_store, s3_server, bucket):
    writes = []

    def refuse_writes(method, path):
        if method != "PUT":
            return None
        writes.append(path)
        return Refusal(403, "AccessDenied")

    with storage_proxy(s3_server.endpoint, refuse_writes) as endpoint:
        message = refusal_of_store(f"{bucket}/store", s3_server.options | {"endpoint_url": endpoint})
    assert "Cannot write to the store" in message
    assert len(writes) == len(set(writes))


def test_a_secret_in_a_url_appears_nowhere(api, s3_server, bucket):
    (bucket / "a.parquet").write(frame().to_parquet())
    url = f"s3://{s3_server.key}:{s3_server.secret}@{bucket.path}"
    flags = ["--label", "label", "--store", f"{url}/store", "--verbose", "--bootstraps", "2"]
    environment = os.environ | {"PREFECT_API_URL": api.url, "AWS_ENDPOINT_URL": s3_server.endpoint}
    command = [BIN / "roca", "audit", f"{url}/a.parquet", *flags]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr

    stored_files = bucket.fs.cat(bucket.fs.find(f"{bucket.path}/store"))
    places = {
        "terminal": finished.stdout + finished.stderr,
        "store": b"".join(stored_files.values()).decode("latin-1"),
        "parameters": json.dumps(api.post("flow_runs/filter", sort="START_TIME_DESC")),
        "artifacts": json.dumps(api.post("artifacts/filter", sort="CREATED_DESC")),
        "logs": json.dumps(api.post("logs/filter", sort="TIMESTAMP_DESC")),
    }
    for place, text in places.items():
        assert f"{bucket}/" in text, place
        assert s3_server.secret not in text, place
