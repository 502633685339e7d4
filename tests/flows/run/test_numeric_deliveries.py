"""Deliveries whose label is a number, through the command, on a store that commit cb97ccc wrote with cut labels."""

import json
import shutil

import jsonschema
import pytest

from data_catalog.storage.locations import Location
from data_catalog.store.root import Store
from tests.support.checker import fill_in
from tests.support.data import ROOT, save
from tests.support.deliveries import houses
from tests.support.pinned import leaves


@pytest.fixture(autouse=True)
def history(_in_an_empty_folder):
    shutil.copytree(ROOT / "tests/fixtures/store-cb97ccc-cut", ".", dirs_exist_ok=True)
    return Store(Location.of("store")).existing("houses")


def deliver(month, spoil=lambda price: price):
    data = houses(month, 300)
    save(data.assign(price=spoil(data["price"])), f"houses/2026-{month:02}/houses.parquet")
    return data


def test_the_cut_versions_open_whole(history, roca):
    schema = json.loads((ROOT / "docs/report.schema.json").read_text())
    for version in history.all():
        stored = json.loads(history.file(version, "report.json").read())
        jsonschema.validate(stored, schema)
        del stored["accepted"]
        assert leaves(stored).items() <= leaves(history.report(version).model_dump(mode="json")).items()
        assert roca("show", "houses", version.version).code == 0


def test_they_stay_in_the_baseline_beside_the_new_ones(audit):
    deliver(4)
    fourth = audit("houses").json
    assert (fourth["decision"], len(fourth["acceptance"]["baseline"])) == ("accept", 3)
    deliver(5)
    fifth = audit("houses").json
    assert (fifth["decision"], len(fifth["acceptance"]["baseline"])) == ("accept", 4)
    assert fifth["acceptance"]["score"]["error"]["mean"] < 100


def test_they_alone_show_other_units_as_the_labels_fault(audit):
    deliver(4, lambda price: price / 1000)
    report = audit("houses").json
    assert report["decision"] != "accept"
    assert {name for problem in report["problems"] for name in problem["names"]} == {"price"}
    assert "Retrain" not in report["acceptance"]["advice"]


def test_slipped_digits_are_listed_and_settled_by_a_recheck(audit, roca):
    truth = deliver(4, lambda price: price.mask(price.index % 8 == 0, price * 10)).set_index(["area", "plot", "age"])
    assert audit("houses", "--max-label-errors", 0.03).json["decision"] != "accept"
    worst = roca("suspects", "houses", "--json").json[0]
    assert float(worst["label"]) / worst["suggested"] == pytest.approx(10, rel=0.25)

    def rounded_truth(row):
        return f"{truth['price'][float(row['area']), float(row['plot']), float(row['age'])]:,.0f}"

    workbook = roca("recheck", "houses", "--rows", 100, "--tolerance", "1%", "--json").json["workbook"]
    result = roca("recheck", "houses", "--answers", fill_in(workbook, rounded_truth), "--json").json["result"]
    assert (result["verdict"], result["tolerance"]) == ("breached", "1%")
    assert result["interval"][0] < 0.127 < result["interval"][1]
