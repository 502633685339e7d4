"""The records are the truth, and a damaged file is named and costs only what it held."""

import contextlib
import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from data_catalog.storage.locations import Location
from data_catalog.store.root import Store
from flows.cli.main import main
from tests.support.data import ROOT, frame, partitioned, save

pytestmark = pytest.mark.slow

FOLDER = Path("roca-store/datasets/a")


@pytest.fixture(scope="module")
def audited_once(tmp_path_factory):
    """Three partitions with their versions, and a fourth beside them."""
    folder = tmp_path_factory.mktemp("audited")
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "environ", os.environ.copy())
        save(partitioned(3), "later/a.parquet")
        # A record holds each file's time. In whole seconds, those are all of one length.
        for file in Path("in").glob("*/a.parquet"):
            seconds = int(file.stat().st_mtime)
            os.utime(file, (seconds, seconds))
        assert main(["audit", "a", "--in-process"]) == 0
    return folder


@pytest.fixture
def run(audited_once, roca):
    shutil.copytree(audited_once, ".", dirs_exist_ok=True)
    return lambda *words: roca("audit", "a", "--in-process", "--json", *words)


def only(pattern):
    (file,) = FOLDER.glob(pattern)
    return file


def truncate(file):
    file.write_bytes(file.read_bytes()[:40])


def deliveries():
    return [(version.version, version.delivery) for version in Store(Location.of("roca-store")).dataset("a").all()]


@pytest.mark.parametrize(
    ("pattern", "baseline", "can_be_repaired"),
    [
        ("samples/v3-*[0-9a-f].parquet", 2, True),
        ("samples/v3-*.census.json", 3, True),
        ("v3-*/delivery.json", 3, False),
        ("v3-*/report.json", 2, False),
        ("versions/3.json", 3, True),
    ],
)
def test_a_damaged_file_is_named_and_the_next_delivery_is_audited(run, roca, pattern, baseline, can_be_repaired):
    file = only(pattern)
    truncate(file)
    shutil.move("later", "in/4")
    ran = run()
    assert ran.code == 0
    assert f"{file} is damaged" in ran.err
    assert len(ran.json["acceptance"]["baseline"]) == baseline
    assert deliveries() == [(1, "1"), (2, "2"), (3, "3"), (4, "4")]

    checked = roca("check", "--json")
    assert checked.code == 2
    assert [finding["file"] for finding in checked.json["findings"]] == [str(file.absolute())]
    assert roca("check", "--repair").code == (0 if can_be_repaired else 2)
    assert roca("check", "--json").json["sound"] == can_be_repaired


def test_gates_that_cannot_be_checked_do_not_pass(run):
    truncate(only("v3-*/report.json"))
    ran = run()
    assert ran.code == 2
    assert "report.json is damaged" in ran.err
    assert run("--force").code == 0
    assert run().json["version"] == 4


def test_a_record_that_was_made_anew_replaces_the_old_one_everywhere(run, roca):
    roca("accept", "a", 3)
    (FOLDER / "versions/3.json").unlink()
    stale_index = (FOLDER / "history.json").read_bytes()
    save(frame(rows=300), "in/3/a.parquet")
    assert run().json["version"] == 3
    (FOLDER / "history.json").write_bytes(stale_index)
    versions = roca("history", "a", "--json").json
    assert [version["rows"] for version in versions] == [400, 400, 300]
    assert versions[2]["accepted"] is None
    assert roca("accept", "a", 3, "--json").json["accepted"]


def test_an_index_that_was_altered_is_not_believed(run, roca):
    run()
    index = FOLDER / "history.json"
    index.write_text(index.read_text().replace('"rows": 400', '"rows": 7'))
    assert {version["rows"] for version in roca("history", "a", "--json").json} == {400}


def test_a_gap_hides_no_later_version_and_can_be_repaired(run, roca):
    record = FOLDER / "versions/2.json"
    stored = record.read_bytes()
    for file in (record, FOLDER / "latest", FOLDER / "history.json"):
        file.unlink()
    assert deliveries() == [(1, "1"), (3, "3")]
    assert roca("show", "a", "--json").json["version"] == 3
    assert "2.json is missing" in roca("check").out
    assert roca("check", "--repair").code == 0
    assert record.read_bytes() == stored
    assert (FOLDER / "latest").read_text() == "3"


@pytest.mark.parametrize("lost", ["3.json", "*.json"])
def test_reports_whose_records_are_lost_are_not_taken_for_drafts(run, roca, lost):
    for record in FOLDER.glob(f"versions/{lost}"):
        record.unlink()
    roca("prune", "--older-than-days", 0)
    assert roca("check", "a", "--repair").code == 0
    assert deliveries() == [(1, "1"), (2, "2"), (3, "3")]


def test_a_disk_that_fills_after_the_record_costs_no_version_and_no_page(run, monkeypatch):
    replace = os.replace

    def fill_at_the_hint(draft, target):
        if target.endswith("/latest"):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(draft, target)

    shutil.move("later", "in/4")
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", fill_at_the_hint)
        ran = run()
    assert ran.code == 0
    assert "No space left" in ran.err
    assert not list(FOLDER.glob(".*"))
    assert "Nothing has changed" in run().err
    assert "version 4" in Path("roca-store/index.html").read_text()
    assert (FOLDER / "latest").read_text() == "4"


def test_each_version_records_only_its_own_delivery(run):
    assert len({file.stat().st_size for file in FOLDER.glob("v*/delivery.json")}) == 1


def test_partitions_that_the_release_recorded_are_not_audited_again(run):
    seen = {}
    for file in sorted(FOLDER.glob("v*/delivery.json")):
        record = json.loads(file.read_text())
        seen |= record["covers"]
        file.write_text(json.dumps({"files": record["files"], "seen": seen, "settings": record["settings"]}))
    (FOLDER / "history.json").write_text(json.dumps([json.loads((FOLDER / "versions/1.json").read_text())]))
    assert "Nothing has changed" in run().err
    shutil.move("later", "in/4")
    assert run().json["version"] == 4
    assert "Nothing has changed" in run().err


def test_the_store_of_format_1_is_sound(roca):
    shutil.copytree(ROOT / "tests/fixtures/store-format-1", "roca-store")
    assert roca("check", "--json").json == {"sound": True, "findings": []}


def test_no_more_rows_are_stored_than_were_asked_for(audit):
    audit(save(frame(rows=600, classes=15), "a.parquet"), "--label", "label", "--sample-rows", 100)
    history = Store(Location.of("roca-store")).dataset("a")
    assert history.batch(history.latest()).sample.num_rows == 100


def test_the_command_that_reproduces_a_report_stores_no_rows_either(audit):
    report = audit(save(frame(), "a.parquet"), "--label", "label", "--no-keep-sample").json
    assert "--no-keep-sample" in Path(report["location"]).read_text()
