"""What a store's baseline learns, and what it must not. The flagged rows are kept as the settings allow."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from data_catalog.store import baseline
from data_catalog.store.seasons import date_of
from tests.support.data import save, write_catalog
from tests.support.deliveries import trips, with_wrong_labels

pytestmark = pytest.mark.slow

ROWS = 300


def catalog(**keys):
    write_catalog(datasets={"trips": {"source": "in", "label": "label", "delivery": {"kind": "partition"}} | keys})


def month(number, **changes):
    return trips(number, ROWS).assign(**changes)


@pytest.fixture
def deliver(audit):
    def audited(name, data):
        save(data, f"in/{name}/a.parquet")
        location = audit("trips").json["published"][-1]["location"]
        report = json.loads(Path(location).with_suffix(".json").read_text())
        return report["decision"], [problem["kind"] for problem in report["problems"]]

    return audited


@pytest.fixture
def three_months(audit, tmp_path_factory):
    audited = tmp_path_factory.getbasetemp() / "three-small-months"
    if not audited.exists():
        catalog()
        for number in (1, 2, 3):
            save(month(number), f"in/2025-0{number}/a.parquet")
        assert audit("trips").code == 0
        shutil.copytree(".", audited)
    shutil.copytree(audited, ".", dirs_exist_ok=True)


def test_suspect_labels_do_not_excuse_the_next_wrong_ones(three_months, deliver):
    assert deliver("2025-04", month(4, label="late")) == ("review", ["missing_class"])
    assert deliver("2025-05", month(5).query("label != 'early'")) == ("review", ["missing_class"])
    assert deliver("2025-06", with_wrong_labels(month(6), np.arange(ROWS) % 3 == 0)) == ("reject", ["label_errors"])


def test_a_fault_that_fills_the_whole_baseline_is_still_suspected(three_months, deliver, monkeypatch):
    monkeypatch.setattr(baseline, "BASELINE_SIZE", 1)
    for number in (4, 5):
        gappy = month(number, fare=lambda data: data["fare"].mask(data.index % 25 == 0))
        assert deliver(f"2025-0{number}", gappy) == ("review", ["missing_values"])


def test_an_accepted_change_is_a_new_level(three_months, deliver, roca):
    def times(factor, number):
        return month(number, distance=lambda data: data["distance"] * factor)

    assert deliver("2025-04", times(10, 4)) == ("reject", ["rescaled"])
    assert roca("accept", "trips", 4, "--reason", "New units").code == 0
    assert deliver("2025-05", times(10, 5)) == ("accept", [])
    assert deliver("2025-06", times(30, 6)) == ("reject", ["rescaled"])
    assert deliver("2025-07", times(1, 7)) == ("reject", ["rescaled"])


def test_the_same_season_of_the_year_before_counts_as_usual(three_months, deliver, roca, monkeypatch):
    def without_late(number):
        return month(number).query("label != 'late'")

    assert deliver("2025-04", without_late(4))[0] == "review"
    assert roca("accept", "trips", 4, "--reason", "Nothing is late in April").code == 0
    assert deliver("2025-05", month(5))[0] == "accept"
    monkeypatch.setattr(baseline, "BASELINE_SIZE", 1)
    monkeypatch.setattr(baseline, "MIN_FOR_USUAL_RANGE", 1)
    assert "missing_class" in deliver("2026-02", without_late(14))[1]
    assert "missing_class" not in deliver("2026-04", without_late(16))[1]


def test_deliveries_that_only_fail_the_limit_on_wrong_labels_still_tell_what_is_usual(deliver):
    catalog(gates={"max_label_errors": 0.01})
    for number in (1, 2):
        noisy = with_wrong_labels(trips(number, ROWS, separation=3), np.arange(ROWS) % 12 == 0)
        assert deliver(f"2025-0{number}", noisy) == ("reject", ["gate"])
    assert "missing_column" in deliver("2025-03", trips(3, ROWS, separation=3).drop(columns="fare"))[1]


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("day=2025-03-14", (2025, 3, 14)),
        ("year=2025/month=3", (2025, 3, 1)),
        ("202503", (2025, 3, 1)),
        ("batch 2077", None),
    ],
)
def test_a_delivery_is_dated_by_its_name_or_else_by_its_audit(name, date):
    audited = datetime(2026, 1, 1, tzinfo=UTC)
    assert date_of(name, audited) == (datetime(*date, tzinfo=UTC) if date else audited)


@pytest.fixture
def spoilt_shard(three_months):
    data = trips(4, 600).assign(carrier=lambda data: data["carrier"].mask(data.index == 2, "=<b>east"))
    for number, shard in enumerate(np.split(np.arange(600), 3)):
        rows = data.iloc[shard]
        is_spoilt = (rows.index % 10 == 0) & (number == 1)
        save(rows.assign(fare=rows["fare"].mask(is_spoilt, 123_456 + rows.index)), f"in/2025-04/part-{number}.parquet")


def test_flagged_rows_are_listed_with_their_files_until_they_are_pruned(spoilt_shard, audit, roca):
    catalog(rules={"carrier": {"one_of": ["north", "south", "west"]}})
    report = audit("trips").json
    problem = next(each for each in report["problems"] if each["kind"] == "implausible_values")
    assert (problem["rows"], Path(problem["where"]).name) == (20, "part-1.parquet")
    page = Path(report["location"])
    assert "123656" in page.read_text()
    assert "<b>east" not in page.read_text().replace("<b>=&lt;b&gt;east", "")
    assert "123656" in roca("suspects", "trips").out
    assert "--kind flags" in roca("suspects", "trips", "--json").err
    assert roca("suspects", "trips", "--kind", "rule", "--csv", "back.csv").code == 0
    assert pd.read_csv("back.csv")[["row", "value"]].to_numpy().tolist() == [[3, "'=<b>east"]]
    assert roca("audit", "trips", "--reproduce", report["version"], "--json").json["problems"] == report["problems"]

    assert roca("prune", "--older-than-days", 0).code == 0
    assert "123656" not in page.read_text()
    assert roca("suspects", "trips", "--kind", "flags").code == 2


@pytest.mark.parametrize("flag", ["--no-keep-sample", "--no-examples"])
def test_the_settings_keep_flagged_values_off_the_page(spoilt_shard, audit, flag):
    report = audit("trips", flag).json
    assert report["decision"] == "reject"
    assert "rows where" not in json.dumps(report)
    assert "123656" not in Path(report["location"]).read_text()
    assert bool(list(Path("roca-store").rglob("v4-*.flags.parquet"))) == (flag == "--no-examples")
