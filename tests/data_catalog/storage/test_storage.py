"""Each kind of storage, as it really answers and fails."""

import contextlib
import email.utils
import errno
import gzip
import http.server
import json
import os
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import pytest

from data_catalog.sources.listing import list_source
from data_catalog.storage.errors import Missing, Refused, StorageUnavailable
from data_catalog.storage.file_info import FileInfo
from data_catalog.storage.locations import Location
from data_catalog.store.root import Store
from tests.support.data import frame, save, write_catalog
from tests.support.reading import reading_of
from tests.support.services import free_port, web_server
from tests.support.storage_proxy import Refusal, storage_proxy

ROWS = 3000
TABLE = frame(rows=ROWS)
CSV = TABLE.to_csv(index=False).encode()


def rows_in(location, **read):
    return reading_of(location, read=read).dataset().summary.rows


@pytest.fixture(params=["s3", "azure", "gcs"])
def cloud(request):
    """A bucket, and a way to reach it through a proxy that refuses some requests."""
    server = request.getfixturevalue(f"{request.param}_server")
    bucket = server.new_bucket()

    @contextlib.contextmanager
    def behind_proxy(refuse):
        with storage_proxy(server.endpoint, refuse) as endpoint:
            is_s3 = request.param == "s3"
            options = server.options | {"endpoint_url": endpoint} if is_s3 else server.options(endpoint)
            yield Location.of(bucket.url, options)

    return bucket, behind_proxy


def test_an_audit_reads_from_and_publishes_to_each_storage(root, audit, roca):
    (root / "in/a.parquet").write(frame().to_parquet())
    entry = {"source": f"{root}/in", "source_options": root.options, "label": "label"}
    write_catalog(store=f"{root}/store", store_options=root.options, datasets={"a": entry})
    first = audit("a")
    assert first.json["dataset"]["rows"] == 400
    assert ("ignores conditional writes" in first.err) == (root.protocol == "gs")
    assert "Nothing has changed" in audit("a").err
    assert roca("check").code == 0


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_shard_is_neither_damage_nor_retried(cloud, status):
    bucket, behind_proxy = cloud
    for name in ("a.csv", "b.csv"):
        (bucket / "in" / name).write(CSV)
    refused = []

    def refuse_content(method, path):
        is_metadata = method == "HEAD" or (bucket.protocol == "gs" and "alt=media" not in path)
        if "b.csv" in path and not is_metadata:
            refused.append(path)
            return Refusal(status, "AccessDenied")
        return None

    with behind_proxy(refuse_content) as proxied, pytest.raises(Refused, match=r"b\.csv"):
        rows_in(proxied / "in", skip_bad_shards=True)
    assert len(refused) == 1


def test_a_refused_listing_is_not_an_empty_folder(cloud):
    _, behind_proxy = cloud
    with behind_proxy(lambda method, path: Refusal(403, "AccessDenied")) as proxied:
        for ask in (Location.exists, Location.children, Location.read_if_present, list_source):
            with pytest.raises(Refused):
                ask(proxied / "in")
        with pytest.raises(Refused):
            (proxied / "in").create(b"x")


def test_what_is_not_there_is_missing(root):
    (root / "other").write(b"x")
    assert (root / "a").read_if_present() is None
    assert not (root / "a").exists()
    assert (root / "a").children() == []
    with pytest.raises(Missing):
        (root / "a").read()


def test_a_busy_server_is_a_passing_fault(cloud, monkeypatch):
    import asyncio

    bucket, behind_proxy = cloud
    (bucket / "a.csv").write(CSV)
    # Each driver first retries by itself, for up to a minute.
    sleep = asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds, *more: sleep(0, *more))
    with behind_proxy(lambda method, path: Refusal(503, "ServerBusy")) as proxied, pytest.raises(StorageUnavailable):
        (proxied / "a.csv").read_if_present()


def test_a_key_that_someone_else_removes_does_not_end_a_removal(s3_server, bucket):
    for name in "abc":
        (bucket / "folder" / name).write(b"x")

    def lose_the_first(method, path):
        return Refusal(404, "NoSuchKey") if method == "DELETE" and path.endswith("/a") else None

    with storage_proxy(s3_server.endpoint, lose_the_first) as endpoint:
        Location.of(f"{bucket}/folder", s3_server.options | {"endpoint_url": endpoint}).remove()
    assert [file.name for file in (bucket / "folder").children()] == ["a"]


@pytest.mark.parametrize("source", ["vendor/in", "vendor/in/", "vendor/in/*.csv", "vendor/in/a.csv"])
def test_credentials_for_one_prefix_can_read_it(s3_server, bucket, source):
    import boto3

    if not s3_server.is_minio:
        pytest.skip("moto enforces no policy")
    (bucket / "vendor/in/a.csv").write(CSV)
    arn = f"arn:aws:s3:::{bucket.path}"
    within = {"StringLike": {"s3:prefix": ["vendor/in/*"]}}
    statements = [
        {"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": [f"{arn}/vendor/in/*"]},
        {"Effect": "Allow", "Action": ["s3:ListBucket"], "Resource": [arn], "Condition": within},
    ]
    keys = {"aws_access_key_id": s3_server.key, "aws_secret_access_key": s3_server.secret}
    tokens = boto3.client("sts", "us-east-1", endpoint_url=s3_server.endpoint, **keys)
    policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
    role = tokens.assume_role(RoleArn="arn:xxx:xxx:xxx:xxxx", RoleSessionName="vendor", Policy=policy)["Credentials"]
    limited = {"key": role["AccessKeyId"], "secret": role["SecretAccessKey"], "token": role["SessionToken"]}
    assert rows_in(Location.of(f"{bucket}/{source}", s3_server.options | limited)) == ROWS
    with pytest.raises(Refused):
        rows_in(Location.of(f"{bucket}/vendor", s3_server.options | limited))


def test_a_gcs_object_that_is_stored_compressed_is_read_whole(gcs_server):
    bucket = gcs_server.new_bucket()
    bucket.fs.pipe_file(f"{bucket.path}/a.csv", gzip.compress(CSV), fixed_key_metadata={"content_encoding": "gzip"})

    def as_gcs_does(path):
        return {"Content-Encoding": "gzip"} if "alt=media" in path else {}

    with storage_proxy(gcs_server.endpoint, lambda method, path: None, as_gcs_does) as endpoint:
        assert rows_in(Location.of(f"{bucket}/a.csv", gcs_server.options(endpoint))) == ROWS


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
@pytest.mark.parametrize("cloud", ["azure", "s3"])
def test_b7_an_object_with_a_content_encoding_is_read_whole(request, cloud, name):
    file = request.getfixturevalue(f"{cloud}_server").new_bucket() / name
    encoding = {"azure": {"content_settings": {"content_encoding": "gzip"}}, "s3": {"ContentEncoding": "gzip"}}
    file.fs.pipe_file(file.path, gzip.compress(CSV), **encoding[cloud])
    assert rows_in(file) == ROWS


def test_a_file_that_a_server_has_unpacked_is_read_though_its_name_says_gz(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(CSV)
    assert rows_in(Location.of("a.csv.gz")) == ROWS


def test_an_azure_address_keeps_its_account_and_loses_its_token():
    location = Location.of("abfss://box@account.dfs.core.windows.net/in?sv=2024&sig=very%2Bsecret")
    assert str(location.at("box/in/a.csv")) == "abfss://box@account.dfs.core.windows.net/in/a.csv"
    assert location.options == {"sas_token": "sv=2024&sig=very%2Bsecret"}


def test_a_sas_token_in_the_url_opens_a_folder(azure_server):
    from azure.storage.blob import generate_container_sas

    bucket = azure_server.new_bucket()
    (bucket / "in/a.csv").write(CSV)
    expiry = datetime.now(UTC) + timedelta(hours=1)
    token = generate_container_sas(azure_server.account, bucket.path, azure_server.key, permission="rl", expiry=expiry)
    host = f"{azure_server.endpoint}/{azure_server.account}"
    options = {"account_name": azure_server.account, "account_host": host}
    location = Location.of(f"{bucket}/in?{token}", options)
    # adlfs always speaks HTTPS to an account's host, and Azurite does not.
    signed = f"BlobEndpoint={host};SharedAccessSignature={location.options['sas_token']}"
    assert rows_in(Location(location.url, {"connection_string": signed})) == ROWS


@dataclass
class Site:
    content: bytes = CSV
    status: int = 200
    states_length: bool = True
    serves_ranges: bool = False
    headers: dict = field(default_factory=dict)
    url: str = ""


@pytest.fixture
def site():
    served = Site()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            content = served.content
            status = served.status if self.path.partition("?")[0].endswith((".csv", ".parquet")) else 404
            if status == 200 and served.serves_ranges and "Range" in self.headers:
                first, last = self.headers["Range"].removeprefix("bytes=").split("-")
                content = content[int(first) : int(last) + 1]
                status = 206
            self.send_response_only(status)
            length = {"Content-Length": len(content)} if served.states_length else {}
            for name, value in (length | served.headers).items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                with contextlib.suppress(ConnectionError):
                    self.wfile.write(content)

        do_HEAD = do_GET

    with web_server(Handler) as served.url:
        yield served


@pytest.mark.parametrize(("states_length", "serves_ranges"), [(True, True), (True, False), (False, False)])
@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.csv?sig=secret"])
def test_any_web_server_can_be_read(site, name, states_length, serves_ranges):
    site.states_length = states_length
    site.serves_ranges = serves_ranges
    if name == "a.parquet":
        site.content = TABLE.to_parquet()
    # Small blocks, so that the file takes several requests where ranges are served.
    assert rows_in(Location.of(f"{site.url}/{name}", {"block_size": 4096})) == ROWS


@pytest.mark.parametrize(
    ("status", "kind"), [(404, Missing), (401, Refused), (403, Refused), (503, StorageUnavailable)]
)
def test_a_web_servers_status_decides(site, status, kind):
    site.status = status
    with pytest.raises(kind):
        rows_in(Location.of(f"{site.url}/a.csv"))


def test_a_web_server_that_is_down_is_a_passing_fault():
    with pytest.raises(StorageUnavailable):
        rows_in(Location.of(f"http://127.0.0.1:{free_port()}/a.csv"))


def test_a_download_that_breaks_off_is_not_damage(site):
    site.headers = {"Content-Length": len(CSV) + 100, "ETag": "1"}
    with pytest.raises(StorageUnavailable):
        rows_in(Location.of(f"{site.url}/a.csv"), skip_bad_shards=True)


def test_a_change_on_a_web_server_is_seen_with_or_without_a_date(site):
    def shard():
        return list_source(Location.of(f"{site.url}/a.csv")).shards[0]

    before = shard().stamp
    site.content = CSV.replace(b"c0", b"c1")
    assert shard().stamp != before
    site.headers = {"Last-Modified": "Wed, 21 Oct 2026 07:28:00 GMT"}
    dated = shard()
    assert dated.modified == datetime(2026, 10, 21, 7, 28, tzinfo=UTC)
    site.headers = {"Last-Modified": "Thu, 22 Oct 2026 07:28:00 GMT"}
    assert shard().stamp != dated.stamp


def test_a_date_that_is_only_the_time_of_the_request_is_no_change(site):
    class Now:
        def __str__(self):
            return email.utils.formatdate(usegmt=True)

    site.headers = {"Last-Modified": Now()}
    first, second = (list_source(Location.of(f"{site.url}/a.csv")).shards[0] for _ in range(2))
    assert first.modified != second.modified
    assert first.stamp == second.stamp


def test_a_file_on_the_hugging_face_hub_is_stamped_by_its_content():
    assert FileInfo.of({"size": 9, "blob_id": "a"}).stamp != FileInfo.of({"size": 9, "blob_id": "b"}).stamp


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet", "a.xlsx"])
def test_no_reader_turns_a_failing_disk_into_damage(name, monkeypatch):
    from fsspec.implementations.local import LocalFileOpener

    {"xlsx": TABLE[:50].to_excel, "parquet": TABLE.to_parquet}.get(name.rpartition(".")[2], TABLE.to_csv)(name)

    def fail(*arguments):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(LocalFileOpener, "read", fail)
    with pytest.raises(StorageUnavailable, match="Input/output"):
        rows_in(Location.of(name), skip_bad_shards=True)


def test_a_mount_without_hard_links_is_refused_before_any_work(audit, monkeypatch):
    def no_links(*arguments):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", no_links)
    ran = audit(save(frame(), "a.parquet"), "--label", "label")
    assert ran.code == 2
    assert "hard links" in ran.err
    assert "Reading" not in ran.err
    assert Store(Location.of("roca-store")).root.children() == []
