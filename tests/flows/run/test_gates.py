import os
import shutil
from pathlib import Path

import pytest

from tests.support.data import frame, nights, save, write_catalog
from tests.support.services import NOTIFY, wait_for

pytestmark = pytest.mark.slow


def statuses(ran):
    return {gate["name"]: gate["status"] for gate in ran.json["gates"]}


@pytest.mark.long
def test_one_bad_delivery_after_ten_good_ones_fails_until_it_is_resolved(audit, roca):
    *good, bad, mended = nights(12, 300)
    gates = {"no_mechanism_change": True, "no_flip": True}
    write_catalog(
        datasets={"daily": {"source": "in", "label": "label", "delivery": {"kind": "partition"}, "gates": gates}}
    )
    for day, rows in enumerate(good, 1):
        save(rows, f"in/day={day}/a.parquet")
    assert audit("daily").code == 0
    history = roca("history", "daily", "--json").json
    assert [version["delivery"] for version in history] == [f"day={day}" for day in range(1, 11)]

    save(bad[:150].assign(x0=bad["x0"] + 2), "in/day=11/a.parquet")
    failed = audit("daily")
    assert failed.code == 3
    assert failed.json["version"] == 11
    assert statuses(failed)["no_mechanism_change"] == "failed"
    still_failed = audit("daily")
    assert still_failed.code == 3
    assert still_failed.json["version"] == 11
    assert "nothing was computed" in still_failed.err

    save(bad[150:].assign(x0=bad["x0"] + 2), "in/day=12/a.parquet")
    assert audit("daily").code == 3
    save(good[4], "in/day=5/a.parquet")
    assert audit("daily").code == 3, "a backfill must not clear the alert"
    save(mended, "in/day=13/a.parquet")
    assert audit("daily").code == 3, "a newer delivery does not resolve the two that failed"
    for day in (11, 12):
        shutil.rmtree(f"in/day={day}")
    passed = audit("daily")
    assert passed.code == 0
    assert passed.json["reference"]["version"] == 13


def test_each_gate(audit):
    gates = {"expect": "anticausal", "no_flip": True, "min_rows": 390, "max_left_out": 0.05, "max_age_hours": 1}
    write_catalog(datasets={"a": {"source": "a.parquet", "label": "label", "gates": gates}})
    save(frame(), "a.parquet")
    assert statuses(audit("a")) == dict.fromkeys(gates, "passed") | {"no_flip": "not_run"}
    flipped = frame("causal")
    os.utime(save(flipped.assign(label=flipped["label"].mask(flipped.index < 40)), "a.parquet"), (1e9, 1e9))
    ran = audit("a")
    assert ran.code == 3
    assert statuses(ran) == dict.fromkeys([*gates, "fail_on"], "failed")
    assert "The gate no_flip failed" in Path(ran.json["location"]).read_text()


def test_an_undecided_verdict_is_never_the_expected_one(audit):
    ran = audit(save(frame().assign(label=["a", "b"] * 200), "a.parquet"), "--label", "label", "--expect", "causal")
    assert ran.code == 3
    assert ran.json["verdict"] == "no_signal"


def test_a_bad_data_set_alerts_and_does_not_stop_the_others(roca, webhook, api, scheduler):
    small = {"bootstraps": 2, "surrogates": 59, "draws": 1, "semi_supervised": False}
    entry = {
        "source": str(save(frame(), "a.parquet")),
        "label": "label",
        "test": small,
        "notify": [NOTIFY],
    }
    datasets = {"broken": entry | {"source": "gone"}, "gated": entry | {"gates": {"expect": "causal"}}, "good": entry}
    write_catalog(scheduler=scheduler, datasets=datasets)
    ran = roca("audit-all", "--json")
    assert ran.code == 2
    assert {name: found["exit_code"] for name, found in ran.json.items()} == {"broken": 2, "gated": 3, "good": 0}
    failure, refusal = webhook
    assert "does not exist" in failure
    assert "expect failed" in refusal
    assert refusal.startswith("gated, version 1: reject. The gate expect failed.")

    runs = api.post("flow_runs/filter", sort="START_TIME_DESC")
    states = {run["parameters"].get("source"): run["state_type"] for run in runs}
    assert [states[name] for name in datasets] == ["FAILED", "FAILED", "COMPLETED"]

    def events():
        found = api.post("events/filter", filter={"resource": {"id": ["roca.dataset.broken", "roca.dataset.gated"]}})
        return {event["event"] for event in found["events"]}

    wait_for(lambda: events() == {"roca.audit.failed", "roca.gate.failed"})


def test_an_unreadable_partition_does_not_hold_back_the_next(audit):
    write_catalog(datasets={"a": {"source": "in", "label": "label", "delivery": {"kind": "partition"}}})
    save(frame(), "in/2/a.parquet")
    save(frame(), "in/1/a.parquet").write_bytes(b"")
    ran = audit("a")
    assert ran.code == 2
    assert ran.json["dataset"]["delivery"] == "2"
    assert "1/a.parquet is damaged" in ran.err
