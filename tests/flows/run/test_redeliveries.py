"""A redelivery is held against the version that it replaces."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from roca.returns import identities
from tests.support.data import SMALL, save, write_catalog
from tests.support.deliveries import booked, in_kilometres, swapped_classes, trips, with_codes, with_wrong_labels

SOUND = booked(3)
ASKED = range(100, 131)
FAULTY = with_codes(SOUND, ASKED)


def counts(report):
    account = report["acceptance"]["redelivery"]
    return {name: rows for name, rows in account.items() if type(rows) is int and rows and name != "version"}


def catalog(kind, roles):
    entry = {"source": "in", "label": "label", "delivery": {"kind": kind}, "columns": {"roles": roles}, "test": SMALL}
    write_catalog(datasets={"a": entry | {"export": {"to": "out"}}})


@pytest.fixture
def deliver(audit):
    """It audits the rows as the file of that name, after one ordinary delivery."""

    def start(kind="partition", roles=None):
        catalog(kind, {"trip": "id"} if roles is None else roles)
        save(booked(0), "in/0/a.parquet")
        audit("a")

        def again(data, name="3", *flags):
            save(data, f"in/{name}/a.parquet")
            return audit("a", *flags).json

        return again

    return start


def trained_on():
    return pd.read_parquet("out/good")


@pytest.mark.parametrize("roles", [{"trip": "id"}, {"trip": "ignored"}], ids=["by id", "by content"])
def test_each_row_is_accounted_for_and_a_fault_stands_while_its_rows_do(deliver, roles):
    again = deliver(roles=roles)
    first = again(FAULTY)
    assert first["decision"] == "review"

    changed = with_codes(SOUND, range(115, 131)).drop([115, 116, 300])
    changed = with_wrong_labels(changed, changed.index == 7).sample(frac=1, random_state=0)
    second = again(changed)
    assert counts(second) == {
        "asked": 31,
        "mended": 15,
        "untouched": 14,
        "removed": 2,
        "newly_changed": 1,
        "newly_removed": 1,
    }
    assert second["decision"] == "review"

    third = again(SOUND)
    assert third["decision"] == "accept"
    assert sorted(trained_on()["trip"]) == sorted([*booked(0)["trip"], *SOUND["trip"]])


def test_wrong_labels_that_sink_below_the_checks_are_still_a_fault(deliver, audit, roca):
    again = deliver()
    is_wrong = (SOUND.index % 4 == 2) & (SOUND.index < 124)
    assert again(with_wrong_labels(SOUND, is_wrong))["decision"] == "review"
    # What is left is spread over all labellers, so that none stands out.
    half = with_wrong_labels(SOUND, is_wrong & (SOUND.index >= 60)).assign(
        labeller=[f"w{row // 4 % 4}" for row in SOUND.index]
    )
    report = again(half)
    assert report["decision"] == "review"
    assert "Of 31 rows that went back from 3 (version 2), 16 are not mended" in report["problems"][0]["sentence"]
    assert "t3-62" not in set(trained_on()["trip"])
    assert audit("a", "--force").json["problems"] == report["problems"]
    assert roca("audit", "a", "--reproduce", 3, "--json").json["problems"] == report["problems"]
    assert again(SOUND)["decision"] == "accept"


@pytest.mark.parametrize("kind", ["partition", "new_files"])
def test_under_another_name_its_rows_tell_what_it_replaces(deliver, kind):
    again = deliver(kind)
    again(FAULTY)
    report = again(SOUND, "3-mended")
    assert (report["decision"], counts(report)) == ("accept", {"asked": 31, "mended": 31})
    assert not trained_on()["trip"].duplicated().any()
    following = again(booked(4), "4")
    assert following["acceptance"]["redelivery"] is None
    assert [title[-2] for title in following["acceptance"]["baseline"]] == ["1", "3"]


def test_only_the_mended_rows_may_come_again(deliver):
    again = deliver("new_files")
    again(FAULTY)
    report = again(SOUND.loc[ASKED], "top-up")
    assert (report["decision"], report["acceptance"]["redelivery"]["is_whole"]) == ("accept", False)
    assert sorted(trained_on()["trip"]) == sorted([*booked(0)["trip"], *SOUND["trip"]])
    assert again(SOUND, "whole")["decision"] == "accept"
    assert sorted(trained_on()["trip"]) == sorted([*booked(0)["trip"], *SOUND["trip"]])


def test_old_rows_do_not_pass_for_a_new_delivery(deliver):
    again = deliver()
    again(FAULTY)
    report = again(pd.concat([SOUND[:300], booked(5)[:100]]), "4")
    assert (report["decision"], report["problems"][0]["kind"]) == ("review", "redelivery")
    assert again(pd.concat([SOUND[:300], booked(5)[:100]]), "4")["decision"] == "review"
    for name in ("5", "6"):
        report = again(booked(0), name)
        assert (report["dataset"]["delivery"], report["problems"][0]["kind"]) == (name, "resent")


def test_new_rows_under_the_old_name_carry_no_fault_and_a_flag_names_what_nothing_else_can(deliver, audit):
    again = deliver(roles={"trip": "ignored"})
    again(with_wrong_labels(SOUND, SOUND.index % 8 == 2))
    report = again(booked(6))
    assert (report["decision"], counts(report)["added"]) == ("accept", 400)
    assert again(booked(7), "7", "--replaces", 3)["acceptance"]["redelivery"]["version"] == 3
    assert "t6-0" not in set(trained_on()["trip"])
    assert audit("a", "--replaces", 1).code == 2


def test_of_a_large_delivery_every_row_that_was_asked_for_is_known(deliver, monkeypatch):
    monkeypatch.setattr(identities, "MAX_IDENTITIES", 100)
    again = deliver()
    again(FAULTY)
    report = again(with_codes(SOUND, range(115, 131)))
    assert counts(report) == {"asked": 31, "mended": 15, "untouched": 16}
    assert not report["acceptance"]["redelivery"]["is_exact"]


def test_gaps_that_are_usual_may_stay_and_a_free_text_can_be_mended(audit):
    def month(seed):
        data = booked(seed)
        notes = [f"The trip number {seed}-{row} went much as the others did, all in all." for row in data.index]
        return data.assign(fare=data["fare"].mask(data.index % 20 == 0), note=notes)

    def audited(data, name):
        save(data, f"in/{name}/a.parquet")
        return audit("a").json

    catalog("partition", {"trip": "id"})
    audited(month(0), 0)
    sound = month(1)
    faulty = sound.assign(
        fare=sound["fare"].mask(sound.index < 80), note=sound["note"].mask(sound.index >= 370, "<p>Gone</p>")
    )
    assert {each["kind"] for each in audited(faulty, 1)["problems"]} >= {"missing_values", "damaged_text"}
    report = audited(sound, 1)
    assert (report["decision"], report["acceptance"]["returns"]["rows"]) == ("accept", 0)
    assert counts(report)["untouched"] == 20


def test_rows_that_are_left_in_the_other_units_go_back_again(deliver):
    again = deliver()
    for month in (1, 2):
        again(booked(month), month)
    assert again(in_kilometres(SOUND))["problems"][0]["reach"] == "all"
    report = again(SOUND.mask(pd.Series(SOUND.index % 20 == 0), in_kilometres(SOUND)))
    assert counts(report)["untouched"] == 20
    assert set(SOUND["trip"][::20]).isdisjoint(trained_on()["trip"])
    assert again(SOUND)["acceptance"]["returns"]["plan"] == "take"


@pytest.mark.parametrize(
    ("spoil", "column"),
    [
        (swapped_classes, "label"),
        (lambda data: data.assign(boarding=data["taxiing"], taxiing=data["boarding"]), "boarding"),
        (lambda data: data.assign(fare=data["fare"] + 25), "fare"),
    ],
    ids=["classes", "columns", "offset"],
)
def test_what_is_left_of_a_fault_in_all_rows_is_named_and_kept_from_training(audit, spoil, column):
    def audited(data, month):
        save(data.assign(trip=[f"t{month}-{row}" for row in data.index]), f"in/{month}/a.parquet")
        return audit("a").json

    catalog("partition", {"trip": "id"})
    for month in range(3):
        audited(trips(month, separation=1.2), month)
    sound = trips(5, separation=1.2)
    assert audited(spoil(sound), 5)["problems"][0]["reach"] == "all"
    partly = sound.mask(pd.Series(sound.index % 8 == 0), spoil(sound))
    left = {f"t5-{row}" for row in sound.index[partly[column] != sound[column]]}
    report = audited(partly, 5)
    assert (report["decision"], report["acceptance"]["returns"]["plan"]) == ("review", "leave_out")
    assert f"{len(left)} are not mended ({column}: " in report["problems"][0]["sentence"]
    assert left.isdisjoint(trained_on()["trip"])
    assert audited(sound, 5)["decision"] == "accept"


def test_a_doubted_label_is_settled_by_mending_another_cell_of_its_row(deliver):
    again = deliver()
    columns = ["boarding", "taxiing"]
    misjoined = SOUND.copy()
    misjoined.loc[::9, columns] = np.roll(SOUND.loc[::9, columns], 1, axis=0)
    assert again(misjoined)["problems"][0]["kind"] == "label_errors"
    report = again(SOUND)
    assert report["decision"] == "accept"
    assert "untouched" not in counts(report)


def test_mending_one_fault_of_a_row_does_not_settle_its_other(deliver):
    again = deliver()
    for month in (1, 2):
        again(booked(month), month)
    misjoined = SOUND.copy()
    misjoined.loc[::8, "fare"] = np.roll(SOUND["fare"][::8], 1)
    assert len(again(with_codes(misjoined, SOUND.index[::8]))["problems"]) == 2
    problem, *_ = again(SOUND.assign(fare=SOUND["fare"].mask(SOUND.index % 16 == 0, misjoined["fare"])))["problems"]
    assert (problem["names"][0], problem["decision"]) == ("fare", "review")


def test_gaps_in_most_rows_need_only_return_to_their_usual_share(audit):
    def audited(month, share):
        data = booked(month)
        save(data.assign(fare=data["fare"].mask(data.index % 10 < 10 * share)), f"in/{month}/a.parquet")
        return audit("a").json

    catalog("partition", {"trip": "id"})
    for month in range(3):
        audited(month, 0.3)
    assert audited(3, 0.8)["decision"] != "accept"
    assert audited(3, 0.3)["decision"] == "accept"


def test_rows_that_came_before_are_left_out_and_the_new_ones_taken(deliver):
    again = deliver()
    again(booked(1), 1)
    overlapping = pd.concat([booked(0)[:8], SOUND[:330], booked(1)[:60]])
    report = again(overlapping)
    assert [each["kind"] for each in report["problems"]] == ["resent"]
    assert report["acceptance"]["advice"].startswith("Take the delivery without the 68 listed rows")
    assert sorted(trained_on()["trip"]) == sorted([*booked(0)["trip"], *booked(1)["trip"], *SOUND["trip"][:330]])
    report = again(SOUND[:330])
    assert (report["decision"], counts(report)) == ("accept", {"asked": 68, "removed": 68})

    edited = booked(0)[100:180].assign(temperature=lambda data: data["temperature"] + 0.1)
    report = again(pd.concat([booked(5)[:280], booked(0)[:40], edited]), 5)
    assert report["acceptance"]["returns"]["plan"] in ("ask", "send_back")

    next(Path("roca-store").rglob("v2-*.identities.parquet")).unlink()
    report = again(pd.concat([booked(4)[:300], booked(1)[:100]]), 6)
    assert report["acceptance"]["returns"]["plan"] in ("ask", "send_back")


def test_repeated_ids_are_mended_by_new_ids(deliver):
    again = deliver()
    again(SOUND.assign(trip=SOUND["trip"].mask(SOUND.index.isin(ASKED), "t3-0")))
    report = again(SOUND)
    assert (report["decision"], counts(report)) == ("accept", {"asked": 31, "mended": 31})


def test_one_mended_file_brings_its_set_along(deliver, audit):
    again = deliver("new_files")
    save(SOUND[200:], "in/3/b.parquet")
    again(FAULTY[:200])
    assert counts(again(SOUND[:200])) == {"asked": 31, "mended": 31}
    assert sorted(trained_on()["trip"]) == sorted([*booked(0)["trip"], *SOUND["trip"]])
