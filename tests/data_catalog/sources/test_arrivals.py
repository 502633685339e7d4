"""Which files make up each delivery."""

import os
from pathlib import Path

import pytest

from data_catalog.sources.file_source import FileSource
from data_catalog.sources.protocol import Manifest
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.settings import DeliverySettings
from data_catalog.storage.locations import Location
from roca.errors import InputError


class Inbox:
    def __init__(self, **delivery):
        self.source = FileSource(Location.of("in"), DeliverySettings(**delivery), ReadSettings())
        self.last = None

    def put(self, name, age=0):
        path = Path("in", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("never read")
        os.utime(path, (1e9 - age, 1e9 - age))

    def take(self, again=False):
        """The files of each pending delivery, which then count as published."""
        pending = self.source.find_arrivals(self.last, again).pending
        for delivery in pending:
            seen = self.last.seen if self.last else {}
            self.last = Manifest(files=delivery.stamps, seen=seen | delivery.covers, settings="")
        return [list(delivery.stamps) for delivery in pending]


def test_a_snapshot_is_due_when_its_data_files_change():
    inbox = Inbox()
    inbox.put("a.csv", age=9)
    assert inbox.take() == [["a.csv"]]
    assert inbox.take() == []
    inbox.put("notes.md")
    assert inbox.take() == []
    inbox.put("a.csv")
    assert inbox.take() == [["a.csv"]]


@pytest.mark.parametrize(
    ("kind", "repeated"),
    [("snapshot", ["1/a.csv", "2/a.csv"]), ("new_files", ["2/a.csv"]), ("partition", ["2/a.csv"])],
)
def test_again_repeats_only_the_last_delivery(kind, repeated):
    inbox = Inbox(kind=kind)
    for name in ("1/a.csv", "2/a.csv"):
        inbox.put(name)
        inbox.take()
    assert inbox.take(again=True) == [repeated]


def test_new_files_wait_for_a_marker_that_is_newer():
    inbox = Inbox(kind="new_files", marker="_SUCCESS")
    inbox.put("a.csv", age=90)
    assert inbox.take() == []
    inbox.put("_SUCCESS", age=60)
    inbox.put("b.csv", age=30)
    assert inbox.take() == [["a.csv"]]
    assert inbox.take() == []
    inbox.put("_SUCCESS")
    assert inbox.take() == [["b.csv"]]
    assert inbox.take() == []


def test_missed_partitions_are_caught_up_in_order():
    inbox = Inbox(kind="partition", marker="done")
    for name in ("day=10/a.csv", "day=10/done", "day=9/a.csv", "day=9/done", "day=11/a.csv"):
        inbox.put(name)
    assert inbox.take() == [["day=9/a.csv"], ["day=10/a.csv"]]
    assert inbox.take() == []
    inbox.put("day=11/done")
    assert inbox.take() == [["day=11/a.csv"]]


@pytest.mark.parametrize("kind", ["partition", "new_files"])
def test_files_that_change_during_a_run_fail_it(kind):
    inbox = Inbox(kind=kind)
    inbox.put("1/a.csv", age=5)
    (delivery,) = inbox.source.find_arrivals(None, again=False).pending
    inbox.put("2/a.csv")
    delivery.check_unchanged()
    inbox.put("1/a.csv")
    with pytest.raises(InputError, match=r"'1/a\.csv' changed during the run"):
        delivery.check_unchanged()
