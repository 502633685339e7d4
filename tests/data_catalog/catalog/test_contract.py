"""A file in the Open Data Contract Standard gives rules, and names the terms that give none."""

from pathlib import Path

import pytest
import yaml

from data_catalog.catalog.contract import read_contract
from data_catalog.storage.locations import Location
from roca.errors import InputError
from tests.support.data import SMALL, save, write_catalog
from tests.support.deliveries import trips

FARE = {
    "name": "fare",
    "logicalType": "number",
    "required": True,
    "logicalTypeOptions": {"exclusiveMinimum": 0, "multipleOf": 0.01},
}
CARRIER = {
    "name": "Carrier's name",
    "physicalName": "carrier",
    "logicalTypeOptions": {"pattern": "th$|^we", "maxLength": 5},
    "quality": [
        {
            "metric": "invalidValues",
            "arguments": {"validValues": ["north", "south"]},
            "mustBeLessThan": 50,
            "unit": "percent",
        },
        {"metric": "invalidValues", "name": "doubled", "arguments": {"pattern": r"(.)\1"}, "mustBe": 0},
        {"type": "sql", "name": "known carriers", "query": "SELECT 1", "mustBe": 0},
    ],
}


def contract(*tables, **others):
    content = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "1", "schema": list(tables)} | others
    Path("contract.yaml").write_text(yaml.safe_dump(content))
    return Location.of("contract.yaml")


def test_an_entry_is_held_to_its_contract_and_told_what_was_not_checked(audit):
    contract({"name": "trips", "properties": [FARE, CARRIER], "quality": [{"metric": "rowCount", "mustBe": 9}]})
    data = trips(0, 200)
    save(data.assign(fare=data["fare"].mask(data.index == 4, 0)), "a.parquet")
    write_catalog(
        datasets={"trips": {"source": "a.parquet", "label": "label", "contract": "contract.yaml", "test": SMALL}}
    )
    report = audit("trips").json
    breaches = [(each["names"], each["decision"]) for each in report["problems"] if each["kind"] == "rule"]
    assert breaches == [(["fare"], "reject"), (["carrier"], "accept")]
    unchecked = " ".join(report["acceptance"]["not_checked"])
    assert all(
        term in unchecked
        for term in ("multipleOf of `fare`", "`known carriers` of `carrier`", "`rowCount`", "`doubled`")
    )

    contract({"name": "trips", "properties": [CARRIER]})
    again = audit("trips")
    assert (again.code, again.json["version"]) == (0, 2)


def test_of_several_tables_the_named_one_is_taken():
    file = contract(
        {"name": "a", "properties": [FARE]}, {"name": "b", "properties": [{"name": "id", "primaryKey": True}]}
    )
    assert [(rule.required, rule.unique) for rule in read_contract(file, "b").rules["id"][1:]] == [
        (True, None),
        (False, True),
    ]
    with pytest.raises(InputError, match="none named 'c'"):
        read_contract(file, "c")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "There is no contract"),
        ("- a list", "does not follow the Open Data Contract Standard"),
        ("kind: DataContract\nmodels: {}", "models: unknown setting"),
        ("kind: DataContract", "has no schema"),
        ("schema: [{properties: [{name: a, logicalTypeOptions: {minimum: few}}]}]", "mistaken rule: rules.a.min"),
    ],
)
def test_a_bad_contract_is_refused(text, message):
    if text:
        Path("contract.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_contract(Location.of("contract.yaml"), "a")
