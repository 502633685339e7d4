import os
from pathlib import Path

import pytest

from data_catalog.catalog.entry import Entry
from data_catalog.catalog.file import load_catalog
from data_catalog.catalog.jobs import default_name, find_job
from data_catalog.locations import Location
from data_catalog.sources.files import check_unchanged, find_arrivals, with_history
from roca.errors import InputError
from tests.support.data import frame, save

ENTRY = "datasets:\n  orders:\n    source: in\n    label: label\n"


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("    gates:\n      expct: causal", r"line 6: datasets\.orders\.gates\.expct: unknown setting"),
        ("    test: {alpha: 7}", r"line 5: datasets\.orders\.test\.alpha"),
        ("    schedule: {cron: daily}", "not a cron schedule"),
        ("    schedule: {cron: '0 6 * * *', timezone: Mars}", "not a time zone"),
        ("    label: other", r"line 5: datasets\.orders\.label is given twice"),
        ("  ../x: {source: a, label: b}", "line 5: '../x' cannot name"),
        ("    source_options: {secret: hunter2: x}", "line 5: not valid YAML"),
        ("    image: a\n    text: b", "not both"),
    ],
)
def test_mistakes_point_at_the_entry_and_key(more, message):
    Path("roca.yaml").write_text(ENTRY + more)
    with pytest.raises(InputError, match=message) as refusal:
        load_catalog("roca.yaml")
    assert "hunter2" not in str(refusal.value)


def test_flags_override_an_entry_and_secrets_come_from_the_environment(monkeypatch, tmp_path):
    Path("conf").mkdir()
    Path("conf/c.yaml").write_text(ENTRY + "    test: {alpha: 0.1}\n    source_options: {token: '${VENDOR}'}")
    job = find_job("orders", "conf/c.yaml", None, {"test": {"seed": 3}})
    assert (job.entry.test.alpha, job.entry.test.seed) == (0.1, 3)
    with pytest.raises(InputError, match="VENDOR is not set"):
        job.source()
    monkeypatch.setenv("VENDOR", "hunter2")
    assert (job.source().url, job.source().options) == (str(tmp_path / "conf/in"), {"token": "hunter2"})
    assert "hunter2" not in repr(job) + repr(job.source())


def test_init_writes_entries_that_load_and_keeps_comments(roca):
    save(frame(), "in/a b.parquet")
    assert roca("init", "in/a b.parquet", "--label", "Label").code == 0
    Path("roca.yaml").write_text(Path("roca.yaml").read_text() + "# mine\nscheduler: tcp://127.0.0.1:1\n")
    assert roca("init", "in", "--label", "label", "--role", "x0=ignored").code == 0
    datasets = load_catalog("roca.yaml").datasets
    assert (datasets["a-b"].label, datasets["in"].columns.roles) == ("label", {"x0": "ignored"})
    assert "# mine" in Path("roca.yaml").read_text()
    assert roca("init", "in", "--label", "label").code == 2


@pytest.mark.parametrize(
    ("source", "name"), [("a/b.csv.gz", "b"), ("a/b/", "b"), ("s3://k:s@a/b/*.parquet", "b"), ("v1.2", "v1.2")]
)
def test_default_names(source, name):
    assert default_name(source) == name


class Inbox:
    def __init__(self, **delivery):
        self.entry, self.source, self.last = Entry(source="in", label="y", delivery=delivery), Location.of("in"), None

    def put(self, name, age=0):
        path = Path("in", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("never read")
        os.utime(path, (1e9 - age, 1e9 - age))

    def take(self):
        pending = find_arrivals(self.source, self.entry, self.last, again=False).pending
        for delivery in pending:
            self.last = with_history(delivery, self.last).manifest
        return [list(delivery.manifest.files) for delivery in pending]


def test_a_snapshot_is_due_when_its_listing_or_its_settings_change():
    inbox = Inbox()
    inbox.put("a.csv", age=9)
    assert (inbox.take(), inbox.take()) == ([["a.csv"]], [])
    inbox.put("notes.md")
    assert inbox.take() == []
    inbox.put("a.csv")
    assert inbox.take() == [["a.csv"]]
    inbox.entry = inbox.entry.overridden({"test": {"seed": 1}})
    assert inbox.take() == [["a.csv"]]


def test_new_files_wait_for_a_marker_that_is_newer():
    inbox = Inbox(kind="new_files", marker="_SUCCESS")
    inbox.put("a.csv", age=90)
    assert inbox.take() == []
    inbox.put("_SUCCESS", age=60)
    inbox.put("b.csv", age=30)
    assert (inbox.take(), inbox.take()) == ([["a.csv"]], [])
    inbox.put("_SUCCESS")
    assert (inbox.take(), inbox.take()) == ([["b.csv"]], [])


def test_missed_partitions_are_caught_up_in_order():
    inbox = Inbox(kind="partition", marker="done")
    for name in ("day=10/a.csv", "day=10/done", "day=9/a.csv", "day=9/done", "day=11/a.csv"):
        inbox.put(name)
    assert (inbox.take(), inbox.take()) == ([["day=9/a.csv"], ["day=10/a.csv"]], [])
    inbox.put("day=11/done")
    assert inbox.take() == [["day=11/a.csv"]]


def test_files_that_change_during_a_run_fail_it():
    inbox = Inbox(kind="partition")
    inbox.put("1/a.csv", age=5)
    (delivery,) = find_arrivals(inbox.source, inbox.entry, None, again=False).pending
    inbox.put("2/a.csv")
    check_unchanged(inbox.source, inbox.entry, delivery)
    inbox.put("1/a.csv")
    with pytest.raises(InputError, match=r"'1/a\.csv' changed during the audit"):
        check_unchanged(inbox.source, inbox.entry, delivery)
