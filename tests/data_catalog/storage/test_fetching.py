"""Many small files at a time, from each kind of storage."""

import fsspec
import pytest

from data_catalog.storage.errors import Refused
from data_catalog.storage.fetching import read_many
from data_catalog.storage.locations import Location
from data_catalog.storage.s3_objects import get_objects
from tests.support.storage_proxy import Refusal, storage_proxy

NAMES = ["plain.png", "a b+c&d=e.png", "ünï/猫 [1].png", "100%25 ~(x).png"]


def write_files(root):
    for name in NAMES:
        (root / name).write(name.encode())


def test_each_file_comes_in_its_place_and_a_missing_one_is_none(root):
    write_files(root)
    names = [*NAMES, "gone.png", NAMES[0]]
    expected = [None if name == "gone.png" else name.encode() for name in names]
    assert read_many([root / name for name in names]) == expected


@pytest.mark.parametrize("from_environment", [False, True])
def test_obstore_gets_the_drivers_credentials(bucket, s3_server, monkeypatch, from_environment):
    write_files(bucket)
    if from_environment:
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", s3_server.key)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3_server.secret)
        bucket = Location.of(str(bucket), {"client_kwargs": {"endpoint_url": s3_server.endpoint}})
    expected = {(bucket / name).path: name.encode() for name in NAMES}
    assert get_objects([bucket / name for name in NAMES]) == expected


def test_c8_fsspecs_configuration_reaches_the_requests(bucket, s3_server, monkeypatch):
    write_files(bucket)
    monkeypatch.setitem(fsspec.config.conf, "s3", {"requester_pays": True})
    headers = []
    with storage_proxy(s3_server.endpoint, lambda method, path: None, seen=headers) as url:
        file = Location.of(str(bucket), s3_server.options | {"endpoint_url": url}) / NAMES[0]
        assert get_objects([file]) == {file.path: NAMES[0].encode()}
    assert [each["x-amz-request-payer"] for each in headers] == ["requester"]


def test_an_option_that_obstore_lacks_leaves_the_objects_to_the_driver(bucket, monkeypatch):
    write_files(bucket)
    monkeypatch.setitem(fsspec.config.conf, "s3", {"version_aware": True})
    assert get_objects([bucket / NAMES[0]]) == {}
    assert read_many([bucket / NAMES[0]]) == [NAMES[0].encode()]


def test_the_driver_makes_up_for_a_passing_failure_but_a_refusal_is_named_and_not_retried(bucket, s3_server):
    write_files(bucket)
    failures = [Refusal(503, "SlowDown"), Refusal(403, "SignatureDoesNotMatch")]
    refused = []

    def refuse(method, path):
        if "secret" in path:
            refused.append(method)
            return Refusal(403, "AccessDenied")
        return failures.pop() if failures else None

    with storage_proxy(s3_server.endpoint, refuse) as url:
        root = Location.of(str(bucket), s3_server.options | {"endpoint_url": url})
        assert read_many([root / name for name in NAMES]) == [name.encode() for name in NAMES]
        with pytest.raises(Refused, match=r"secret\.png"):
            read_many([root / NAMES[0], root / "secret.png"])
    assert refused == ["GET"]
