"""What holds for Delta and Iceberg tables alike."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

from data_catalog.storage.locations import Location
from roca.errors import InputError
from tests.support.data import write_catalog
from tests.support.lakehouse import DATA, Delta, Iceberg, assert_holds
from tests.support.reading import read


@pytest.fixture(params=[Delta, Iceberg])
def table(request):
    return request.param(Location.of("table"))


@pytest.mark.parametrize("kind", [Delta, Iceberg])
@pytest.mark.parametrize("is_on_s3", [False, True])
def test_only_the_current_rows_are_read(kind, is_on_s3, s3_server):
    if is_on_s3:
        table = kind(Location.of(f"{s3_server.new_bucket()}/table", s3_server.options), s3_server)
    else:
        table = kind(Location.of("table"))
    table.append(DATA[:300])
    table.append(DATA[300:])
    table.delete("x0 > 0")
    assert_holds(table.location, DATA[DATA["x0"] <= 0])
    assert read(table.location).summary.rows == (DATA["x0"] <= 0).sum()


def test_a_new_version_is_a_new_snapshot(table, audit):
    table.append(DATA)
    write_catalog(datasets={"a": {"source": "table", "label": "label"}})
    assert audit("a").json["dataset"]["rows"] == 400
    assert "Nothing has changed" in audit("a").err
    table.delete("row < 50")
    report = audit("a").json
    assert report["version"] == 2
    assert report["dataset"]["rows"] == 350


def test_partitions_are_deliveries(table, roca, audit):
    table.append(DATA[:200])
    roca("init", "table", "--label", "label")
    assert yaml.safe_load(Path("roca.yaml").read_text())["datasets"]["table"]["delivery"] == {"kind": "partition"}
    audit("table")
    table.append(DATA[200:300])
    table.delete("row < 5")
    audit("table")
    versions = roca("history", "table", "--json").json
    assert [version["delivery"] for version in versions] == [f"day=2026-01-0{day}" for day in (1, 2, 1, 3)]
    assert "Nothing has changed" in audit("table").err


def test_a_copied_table_is_read_where_it_lies(table):
    table.append(DATA)
    shutil.move("table", "a copy")
    assert_holds("a copy", DATA)


def test_damage_and_a_missing_extra_are_named(table, monkeypatch):
    table.append(DATA)
    next(Path("table").rglob("*.parquet")).write_bytes(b"cut")
    with pytest.raises(InputError):
        read("table")
    max(Path("table").rglob("*.json")).write_text("cut")
    with pytest.raises(InputError, match=type(table).__name__):
        read("table")
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(InputError, match=rf"pip install \".\[{type(table).__name__.lower()}\]"):
        read("table")


def age_by(hours):
    """Move the table's commits so far into the past."""

    def earlier(found):
        return f"{found[1]}{int(found[2]) - hours * 3_600_000}"

    for file in Path("table").rglob("*.json"):
        file.write_text(re.sub(r'(timestamp(?:-ms)?":\s*)(\d+)', earlier, file.read_text()))


@pytest.mark.parametrize("kind", ["snapshot", "partition"])
def test_b4_upkeep_is_no_delivery_and_hides_no_dead_feed(table, audit, kind):
    table.append(DATA[:50])
    table.append(DATA[50:100])
    age_by(240)
    entry = {"source": "table", "label": "label", "delivery": {"kind": kind}, "gates": {"max_age_hours": 24}}
    write_catalog(datasets={"a": entry})
    assert audit("a").code == 3
    again = audit("a")
    assert (again.code, again.json["version"]) == (3, 1)
    table.upkeep()
    after = audit("a")
    assert after.code == 3
    assert "240.0 hours old" in after.err
    assert after.json["version"] == 1 or kind == "partition"
