import json
import shutil
import signal
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import jsonschema
import pytest

from data_catalog.secrets.redaction import redact
from data_catalog.storage.locations import Location
from data_catalog.store.pages import refresh_pages
from data_catalog.store.pruning import prune
from data_catalog.store.root import Store
from roca.errors import InputError
from roca.report.model import Report
from tests.support import writer
from tests.support.data import ROOT
from tests.support.pinned import leaves


def start_writer(root, *arguments):
    command = [sys.executable, "-m", "tests.support.writer", root.url, json.dumps(root.options), *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT)


def test_eight_racing_writers_get_versions_one_to_eight(root):
    if root.protocol == "gs":
        pytest.skip("the emulator ignores conditional writes")
    assert start_writer(root, "race", 8).wait() == 0
    history = Store(root).dataset("a")
    versions = history.all()
    assert [version.version for version in versions] == list(range(1, 9))
    assert len({history.file(version, "writer").read() for version in versions}) == 8
    assert [history.report(version).version for version in versions] == list(range(1, 9))
    assert sum(child.name.startswith("v") and "-" in child.name for child in history.folder.children()) == 8


def test_a_kill_at_each_step_of_publishing_leaves_a_readable_store(root):
    # The writer kills a child with SIGKILL at each write in turn, and checks the store after each.
    assert start_writer(root, "kill", signal.SIGKILL.value).wait() == 0
    history = Store(root).dataset("a")
    assert [history.report(version).version for version in history.all()] == list(range(1, history.latest_number() + 1))
    assert history.latest_number() >= 6

    assert len(history.folders()) > history.latest_number()
    prune(Store(root), timedelta(0), False, False)
    assert set(history.folders()) == {version.folder for version in history.all()}
    assert not [file for file in root.fs.find(root.path) if file.endswith(".draft")]


def test_reading_the_history_does_not_take_a_request_for_each_version(tmp_path, monkeypatch):
    store = Store(Location.of(str(tmp_path)))
    history = store.dataset("a")
    reads = []
    read = Location.read
    monkeypatch.setattr(Location, "read", lambda location: reads.append(location) or read(location))
    counts = []
    for more in (2, 30):
        for _ in range(more):
            writer.publish(history)
        refresh_pages(store, history)
        reads.clear()
        assert history.latest() == history.all()[-1]
        assert history.last_manifest().seen
        counts.append(len(reads))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("hint", [b"", b"1", b"99", b"junk"])
def test_a_wrong_hint_does_no_harm(tmp_path, hint):
    history = Store(Location.of(str(tmp_path))).dataset("a")
    for _ in range(3):
        writer.publish(history)
    (history.folder / "latest").write(hint)
    assert history.latest_number() == 3


def test_the_store_of_format_1_opens_whole():
    store = Store(Location.of(str(ROOT / "tests/fixtures/store-format-1")))
    history = store.existing("orders")
    schema = json.loads((ROOT / "docs/report.schema.json").read_text())
    reports = [history.report(version) for version in history.all()]
    assert [(report.verdict, report.change) for report in reports] == [("anticausal", None), ("anticausal", "cause")]
    for version, report in zip(history.all(), reports, strict=True):
        stored = json.loads(history.file(version, "report.json").read())
        jsonschema.validate(stored, schema)
        assert leaves(stored).items() <= leaves(report.model_dump(mode="json")).items()
        assert history.batch(version).sample.num_rows == report.dataset.rows


def test_a_report_opens_with_settings_that_users_cannot_type(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/store-format-1", tmp_path / "store")
    history = Store(Location.of(str(tmp_path / "store"))).existing("orders")
    version = history.summary(1)
    stored = json.loads(history.file(version, "report.json").read())
    stored["settings"] |= {"of_another_release": 3, "method": "renamed since"}
    history.file(version, "report.json").write(json.dumps(stored).encode())
    assert history.report(version).settings.model_dump().items() >= stored["settings"].items()


def test_the_published_schema_is_current():
    assert json.loads((ROOT / "docs/report.schema.json").read_text()) == Report.model_json_schema(mode="serialization")


def test_a_newer_format_is_refused_by_name(tmp_path):
    history = Store(Location.of(str(tmp_path))).dataset("a")
    history.record(1).write(b'{"schema_version": 7}')
    with pytest.raises(InputError, match="format 7"):
        history.latest()


@pytest.mark.parametrize("name", ["../x", "..", "a/b", "a\\b", "", ".hidden", "a\n", "a."])
def test_a_name_cannot_leave_the_store(name):
    with pytest.raises(InputError, match="cannot name"):
        Store(Location.of("store")).dataset(name)


def test_pruning_spares_reports_and_the_baseline(root):
    store = Store(root)
    history = store.dataset("a")
    # The first is replaced by its correction. The last failed, but may yet be accepted.
    deliveries = [("1", True), ("1", True), ("2", False), ("3", True), ("4", False)]
    versions = [writer.publish(history, passed=passed, delivery=day) for day, passed in deliveries]
    refresh_pages(store, history)
    (store.embeddings / "model/a.parquet").write(b"x")
    (store.staging / "run/0.arrow").write(b"x")
    assert prune(store, timedelta(days=1), False, False).files == 0
    assert prune(store, timedelta(0), False, True).files == prune(store, timedelta(0), False, False).files == 4
    assert [history.batch(version) is not None for version in versions] == [False, True, False, True, True]
    assert prune(store, timedelta(0), True, False).files == 3
    assert [history.report(version).version for version in history.all()] == [1, 2, 3, 4, 5]
    assert b"version 5" in (root / "index.html").read()


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("s3://KEY:se/cr+et@bucket/a", "s3://bucket/a"),
        ("s3://KEY:12/abcdefghijklmnop+q@bucket/a", "s3://bucket/a"),
        ("ftp://me:p@ss@host/a@b", "ftp://host/a@b"),
        ("https://me:secret@host/a.csv?sig=secret", "https://host/a.csv"),
        ("abfs://box@account.dfs.core.windows.net/a", "abfs://box@account.dfs.core.windows.net/a"),
        ("s3://bucket/time=10:30/me@home.csv", "s3://bucket/time=10:30/me@home.csv"),
        ("https://localhost:8000/me@home.csv", "https://localhost:8000/me@home.csv"),
        (str(Path("/a/b?.csv")), "/a/b?.csv"),
    ],
)
def test_urls_are_shown_without_secrets(url, shown):
    assert redact(url) == shown
