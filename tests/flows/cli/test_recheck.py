"""`roca recheck` from the blind sample to the record, and `roca consensus`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.checker import fill_in, rows_of
from tests.support.data import save, write_catalog
from tests.support.deliveries import answered_by_a_crowd, trips, with_wrong_labels

ROWS = 600


def delivered(month, wrong, **columns):
    """A partition, and its true labels by the column `boarding` and `fare`, which a checker sees."""
    sound = trips(month, ROWS, separation=1.5)
    data = with_wrong_labels(sound, np.arange(ROWS) % round(1 / wrong) == 0)
    data = data.assign(trip=[f"{month}/{row}" for row in data.index], annotator=np.resize(["a", "b"], ROWS))
    data = data.assign(**columns)
    for number, piece in enumerate((data[:250], data[250:])):
        save(piece, f"in/2026-{month:02}/part-{number}.parquet")
    truth = sound.set_index(["boarding", "fare"])["label"]
    return lambda row: truth[float(row["boarding"]), float(row["fare"])]


@pytest.fixture
def entry():
    keys = {
        "delivery": {"kind": "partition"},
        "columns": {"roles": {"trip": "id"}},
        "gates": {"max_label_errors": 0.05},
    }
    write_catalog(datasets={"trips": {"source": "in", "label": "label"} | keys})


def test_a_breach_rejects_the_version_and_takes_it_out_of_the_baseline(entry, audit, roca):
    truth = delivered(1, wrong=0.125, copy=lambda data: data["label"])
    first = audit("trips")
    assert (first.code, first.json["decision"]) == (0, "review")
    report = next(Path("roca-store").rglob("report.json"))
    published = report.read_bytes()

    drawn = roca("recheck", "trips", "--json").json
    assert f"check {drawn['rows']} rows" in first.json["gates"][0]["detail"]
    rows = rows_of(drawn["workbook"])
    assert list(rows[0]) == ["key", "answer", "distance", "fare", "temperature", "boarding", "taxiing", "carrier"]
    assert len(rows) == drawn["rows"]
    fill_in(drawn["workbook"], truth)
    assert roca("recheck", "trips", "--json").json == drawn

    settled = roca("recheck", "trips", "--answers", drawn["workbook"], "--json")
    result = settled.json["result"]
    assert (settled.code, result["verdict"]) == (3, "breached")
    assert result["interval"][0] < 0.125 < result["interval"][1]
    assert (result["labellers"][0]["name"], result["labellers"][0]["part"]) == ("a", 1)
    page = Path(settled.json["record"]).read_text()
    assert page.count(">1/") == result["wrong"]
    assert str(Path.cwd()) not in page
    assert report.read_bytes() == published
    assert "The limit of 5% is breached" in Path("roca-store/datasets/trips/history.html").read_text()
    assert roca("show", "trips", "--json").json["decision"] == "reject"

    delivered(2, wrong=0.01)
    second = audit("trips")
    assert (second.code, [each["version"] for each in second.json["unresolved"]]) == (3, [1])
    assert roca("show", "trips", 2, "--json").json["acceptance"]["baseline"] == []
    assert "roca recheck trips 1" in roca("recheck", "trips", "--answers", drawn["workbook"]).err
    assert roca("check").code == 0

    Path("roca-store/datasets/trips/rechecks/1.json").write_text("{")
    refused = audit("trips")
    assert (refused.code, "`roca recheck trips 1` writes it again" in refused.err) == (2, True)
    assert roca("recheck", "trips", 1).code == 3
    assert audit("trips").code == 3


def test_the_stricter_limit_counts_and_the_same_rows_keep_their_breach(audit, roca):
    truth = delivered(1, wrong=0.125)
    write_catalog(datasets={"a": {"source": "in/2026-01", "label": "label", "gates": {"max_label_errors": 0.3}}})
    audit("a", "--max-label-errors", 0.05)
    workbook = fill_in(roca("recheck", "a", "--json").json["workbook"], truth)
    assert "The limit of 5% is breached" in roca("recheck", "a", "--answers", workbook).out

    save(pd.read_parquet("in/2026-01").sample(frac=1, random_state=0), "shuffled.parquet")
    again = audit("shuffled.parquet", "--label", "label", "--name", "a")
    assert (again.code, again.json["version"], again.json["recheck"]["verdict"]) == (3, 2, "breached")
    repeated = roca("recheck", "a", 2)
    assert (repeated.code, "re-check of version 1" in repeated.out) == (3, True)


def test_the_checker_sees_nothing_that_tells_the_label(audit, roca):
    def paths(data):
        return "my data/train set/" + data["label"] + "/no " + data["trip"]

    def sometimes(data):
        return data["label"].str.upper().where(data.index % 3 == 0)

    delivered(1, wrong=0.1, path=paths, first_opinion=sometimes, copy=lambda data: data["label"])
    audit("in/2026-01", "--label", "label", "--name", "a")
    drawn = roca("recheck", "a", "--hide", "fare", "--json").json
    assert drawn["shown"] == ["distance", "temperature", "boarding", "taxiing", "carrier"]
    assert {"path", "first_opinion", "fare"} <= set(drawn["withheld"])
    assert list(rows_of(roca("recheck", "a", "--show", "fare", "--json").json["workbook"])[0])[2] == "fare"
    assert "cannot show 'copy'" in roca("recheck", "a", "--show", "copy").err


def test_further_rounds_and_skipped_rows_end_in_an_accept(entry, audit, roca):
    truth = delivered(1, wrong=0.02)
    audit("trips")
    drawn = roca("recheck", "trips", "--rows", 30, "--json").json
    fill_in(drawn["workbook"], lambda row: None if row["key"].endswith("-1") else truth(row))
    result = roca("recheck", "trips", "--answers", drawn["workbook"], "--json").json["result"]
    assert (result["verdict"], result["skipped"]) == ("open", 1)
    assert roca("recheck", "trips", "--rows", 80).code == 2
    while result["verdict"] == "open":
        drawn = roca("recheck", "trips", "--json").json
        assert drawn["rows"] == result["rows_needed"]
        result = roca("recheck", "trips", "--answers", fill_in(drawn["workbook"], truth), "--json").json["result"]
    assert (result["verdict"], result["skipped"]) == ("met", 0)
    assert audit("trips").json["decision"] == "accept"
    assert [each["decision"] for each in roca("history", "trips", "--json").json] == ["accept"]

    Path("roca-store/datasets/trips/rechecks/1.json").write_text("{")
    assert "roca recheck trips 1" in roca("check").out
    assert roca("recheck", "trips", "--json").json["result"] == result


def test_answers_are_read_as_spreadsheets_save_them_and_bad_ones_change_nothing(audit, roca):
    truth = delivered(1, wrong=0.1)
    audit("in/2026-01", "--label", "label", "--name", "once")
    drawn = roca("recheck", "once", "--rows", 40, "--show", "trip", "--json").json
    sheet = pd.DataFrame(rows_of(fill_in(drawn["workbook"], truth)))
    assert sheet["trip"].str.startswith("1/").all()

    bad = {
        "none of the classes": sheet.assign(answer=sheet["answer"].mask(sheet.index == 5, "soon")),
        "another delivery": sheet.assign(key="r00000000" + sheet["key"].str[9:]),
        "two different answers": pd.concat([sheet.assign(answer="late"), sheet.assign(answer="early")]),
        "holds no answer": sheet.assign(answer=None),
        "no file of answers": sheet.drop(columns="key"),
    }
    for words, table in bad.items():
        table.to_csv("bad.csv", index=False)
        refused = roca("recheck", "once", "--answers", "bad.csv")
        assert (refused.code, words in refused.err) == (2, True), refused.err
    assert not list(Path("roca-store").rglob("answers-*"))

    resaved = sheet.assign(answer=sheet["answer"].str.title() + " ").sort_values("fare")
    resaved.to_csv("answers.csv", sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    result = roca("recheck", "once", "--answers", "answers.csv", "--json").json["result"]
    assert (result["checked"], result["verdict"]) == (40, None)
    assert roca("recheck", "once", "--answers", drawn["workbook"], "--json").json["result"] == result
    assert len(list(Path("roca-store").rglob("answers-*"))) == 1
    assert roca("recheck", "once", "--max-label-errors", 0.5, "--json").json["result"]["verdict"] == "met"


def test_a_source_that_has_changed_is_refused_and_one_that_has_moved_is_found(audit, roca):
    delivered(1, wrong=0.1)
    audit("in/2026-01", "--label", "label", "--name", "once", "--no-keep-sample")
    shutil.copytree("in/2026-01", "archive")
    delivered(1, wrong=0.2)
    assert "no longer holds" in roca("recheck", "once").err
    assert "blind check cannot show" in roca("recheck", "once", "--source", "archive", "--show", "label").err
    assert roca("recheck", "once", "--source", "archive").code == 0
    assert {row["id"] for row in json.loads(next(Path("roca-store").rglob("plan.json")).read_text())["rows"]} == {None}


def test_a_large_delivery_is_drawn_from_a_uniform_pool(entry, audit, roca, monkeypatch):
    monkeypatch.setattr("roca.checks.labels.pool.POOL_ROWS", 200)
    truth = delivered(1, wrong=0.1)
    audit("trips")
    drawn = roca("recheck", "trips", "--rows", 500, "--json").json
    result = roca("recheck", "trips", "--answers", fill_in(drawn["workbook"], truth), "--json").json["result"]
    assert (result["rows"], 150 < result["checked"] < 250) == (ROWS, True)
    assert result["interval"][0] < 0.1 < result["interval"][1]


def test_a_crowds_files_give_a_consensus_an_audit_and_a_recheck_of_items(audit_as_flow, roca):
    sound = trips(0, 200)
    for name, answers in answered_by_a_crowd(sound, skills=(0.9, 0.9, 0.8, 0.4)).groupby("labeller"):
        save(answers, f"crowd/{name}.parquet")
    for flags in ((), ("--no-features",)):
        assert roca("consensus", "crowd", "--csv", "agreed.csv", *flags).code == 0
        agreed = pd.read_csv("agreed.csv")
        assert (agreed["label"] == sound["label"][agreed["item"].str[3:].astype(int)].to_numpy()).mean() > 0.92

    report = audit_as_flow("crowd", "--label", "label", "--role", "item=item").json
    assert (report["dataset"]["rows"], report["agreement"]["labellers"][0]["name"]) == (200, "w3")
    unsure = roca("suspects", "crowd", "--kind", "unsure", "--json").json
    assert {row["id"] for row in unsure} == set(agreed["item"][agreed["unsure"]])
    assert all(pd.read_parquet(Path("crowd") / row["file"])["item"].iloc[row["row"] - 1] == row["id"] for row in unsure)
    rows = rows_of(roca("recheck", "crowd", "--rows", 500, "--show", "item", "--json").json["workbook"])
    assert sorted(row["item"] for row in rows) == sorted(agreed["item"])
    assert unsure[0]["id"] in Path(report["location"]).read_text()
    roca("prune", "--older-than-days", 0)
    assert unsure[0]["id"] not in Path(report["location"]).read_text()
