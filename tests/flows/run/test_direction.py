"""One direction for a data set, and one cut for its numeric label, over several deliveries."""

from pathlib import Path

import pytest

from tests.support.data import frame, nights, save, write_catalog
from tests.support.deliveries import houses

pytestmark = pytest.mark.slow


def catalog(label="label", **keys):
    write_catalog(datasets={"a": {"source": "in", "label": label, "delivery": {"kind": "partition"}} | keys})


def deliver(month, data):
    save(data, f"in/month={month}/a.parquet")


def page(ran):
    return Path(ran.json["location"]).read_text()


def test_the_deliveries_are_pooled_but_do_not_add_up(audit, roca):
    catalog()
    for month, rows in enumerate(nights(3, separation=2.5), 1):
        deliver(month, rows)
    ran = audit("a")
    own = [version["anticausal_probability"] for version in roca("history", "a", "--json").json]
    whole = ran.json["data_set_direction"]
    assert whole["deliveries"] == 3
    assert min(own) < whole["anticausal_probability"] < max(own)
    assert ran.json["comparison"]["direction"] == whole["direction"] == "anticausal"
    assert "Over 3 deliveries together" in page(ran)


@pytest.mark.parametrize(
    ("declared", "sentence"), [("anticausal", "The data agrees"), ("causal", "The data disagrees")]
)
def test_a_declared_direction_leads(audit, declared, sentence):
    ran = audit(save(frame(), "a.parquet"), "--label", "label", "--direction", declared)
    assert ran.json["verdict"] == "anticausal"
    assert ran.json["data_set_direction"]["direction"] == declared
    html = page(ran)
    assert html.index(f"You declared this data {declared}. {sentence}") < html.index("This data is ")
    assert ("Spend the effort on labels" in html) == (declared == "causal")


def test_later_deliveries_keep_the_first_cut(audit):
    catalog("price")
    deliver(1, houses(1))
    first = audit("a")
    assert "with a number as their label" in page(first)
    deliver(2, houses(2))
    second = audit("a")
    assert second.json["decision"] == "accept"
    deliver(3, houses(3).assign(price=lambda data: data["price"] * 1.2))
    third = audit("a")
    assert third.json["dataset"]["label_cut"] == first.json["dataset"]["label_cut"]
    assert list(third.json["dataset"]["classes"].values())[-1] > 300
    assert third.json["decision"] != "accept"


def test_a_numeric_label_is_cut_alike_on_the_cluster_and_in_shards(audit, audit_as_flow):
    data = houses(1)
    whole = audit(save(data, "whole.parquet"), "--label", "price").json
    for shard in range(3):
        save(data[200 * shard : 200 * (shard + 1)], f"shards/{shard}.parquet")
    sharded = audit_as_flow("shards", "--label", "price").json
    assert sharded["dataset"]["classes"] == whole["dataset"]["classes"]
    assert sharded["anticausal_probability"] == pytest.approx(whole["anticausal_probability"], abs=1e-3)
