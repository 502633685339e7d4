"""The pipeline asks no more of a source than the protocol says, and reads it once."""

import contextlib
import sqlite3
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from data_catalog.catalog.jobs import Job
from data_catalog.locations import Location
from data_catalog.sources import reading
from data_catalog.sources.protocol import Arrivals, Split
from tests.support.data import frame, nights, save, write_catalog

DATABASE = "orders.db"


def select(statement, *parameters):
    with contextlib.closing(sqlite3.connect(DATABASE)) as database:
        return pd.read_sql(statement, database, params=parameters)


@dataclass(frozen=True)
class Day:
    """One day's rows of a table: a delivery, and its only part."""

    name: str
    effort = "small"
    folder = Location.of(".")

    @property
    def stamps(self):
        return {self.name: "written once"}

    covers = stamps

    def tables(self):
        rows = select("SELECT * FROM orders WHERE day = ?", self.name)
        yield pa.Table.from_pandas(rows.drop(columns="day"))

    def without(self, columns):
        return self

    def first_batches(self):
        return ((self, table) for table in self.tables())

    def split(self, run):
        return Split([self], skipped={})

    def check_unchanged(self):
        pass


class Table:
    def __str__(self):
        return "sqlite:orders"

    def find_arrivals(self, last, again):
        seen = last.seen if last else {}
        days = select("SELECT DISTINCT day FROM orders ORDER BY day")["day"]
        return Arrivals([Day(day) for day in days if day not in seen], waiting=[], newest=None)


def test_a_table_in_a_database_can_be_a_source(audit, monkeypatch):
    days = dict(zip(["monday", "tuesday"], nights(2), strict=True))
    from_a_file = audit(save(days["monday"], "monday.parquet"), "--label", "label").json

    monkeypatch.setattr(Job, "open_source", lambda job, read_block: Table())
    write_catalog(datasets={"orders": {"source": "unused", "label": "label"}})
    reports = []
    for day, rows in days.items():
        with contextlib.closing(sqlite3.connect(DATABASE)) as database:
            rows.assign(day=day).to_sql("orders", database, index=False, if_exists="append")
        reports.append(audit("orders").json)

    assert [report["dataset"]["delivery"] for report in reports] == list(days)
    assert reports[0]["dataset"]["source"] == "sqlite:orders"
    assert reports[0]["calibrated"] == from_a_file["calibrated"]
    assert reports[1]["change"] == "none"
    assert audit("orders").json["version"] == 2


def test_the_flow_goes_on_from_the_early_check(audit_as_flow, monkeypatch):
    reads = []
    for_audit = reading.DatasetReader.for_audit

    def counted(*arguments, **keywords):
        reads.append(arguments)
        return for_audit(*arguments, **keywords)

    monkeypatch.setattr(reading.DatasetReader, "for_audit", counted)
    assert audit_as_flow(save(frame(), "a.parquet"), "--label", "label").json["version"] == 1
    assert len(reads) == 1
