"""The rows to send back: in the store, on the page and from `roca suspects`."""

import csv
import io
import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_catalog.spreadsheet import csv_bytes
from roca.table.summary import LabelCut
from tests.support.data import ROOT, picture, save
from tests.support.deliveries import CLASSES, houses, trips, with_wrong_labels

pytestmark = pytest.mark.slow

WRONG = list(range(5, 600, 20))
WITH_IDS = ("--label", "label", "--role", "trip=id")


def delivery(wrong=WRONG):
    data = with_wrong_labels(trips(1, separation=4), np.isin(np.arange(600), wrong))
    return data.assign(trip=[f"trip-{number}" for number in range(600)])


def listed(roca, *words):
    return pd.DataFrame(roca("suspects", *words, "--json").json)


def page(report):
    return Path(report["location"]).read_text()


def test_the_suspects_are_stored_worst_first_and_shown(audit, roca):
    report = audit(save(delivery(), "trips.parquet"), *WITH_IDS).json
    rows = listed(roca, "trips")
    assert set(rows["id"]) == {f"trip-{number}" for number in WRONG}
    assert rows["probability"].is_monotonic_decreasing
    assert rows["suggested"].tolist() == trips(1)["label"][rows["row"] - 1].tolist()
    assert report["label_errors"]["suspects"] == 30
    assert report["label_errors"]["rate"] == pytest.approx(0.05, abs=0.01)
    assert rows["id"][0] in page(report)
    assert "evidence of it" in page(report)
    assert "trip-" not in json.dumps(report)
    printed = roca("suspects", "trips", 1).out
    assert "30 rows are suspect" in printed
    assert "the first 20 of 30" in printed
    assert roca("suspects", "trips", "--csv", "back.csv").code == 0
    assert pd.read_csv("back.csv")["id"].tolist() == rows["id"].tolist()


def test_files_and_rows_lead_to_the_suspects_across_shards_and_workers(audit_as_flow, audit, roca, monkeypatch):
    data = delivery().drop(columns="trip")
    data.loc[[0, 1, 230, 599], "label"] = None
    Path("in").mkdir()
    data[:200].to_csv("in/a.csv", index=False)
    data[200:400].assign(label=None).to_csv("in/b.csv", index=False)
    data[200:].to_csv("in/c.csv", index=False)
    on_cluster = audit_as_flow("in", "--label", "label").json
    rows = listed(roca, "in")
    assert sorted(rows["row"] - 1 + rows["file"].map({"a.csv": 0, "c.csv": 200})) == WRONG
    assert on_cluster["label_errors"] == audit("in", "--label", "label", "--name", "here").json["label_errors"]


def test_rows_count_on_through_the_parts_of_one_file(audit, roca, monkeypatch):
    monkeypatch.setattr("data_catalog.sources.readers.arrow._PART_BYTES", 1)
    delivery().to_parquet("trips.parquet", row_group_size=100)
    audit("trips.parquet", *WITH_IDS)
    rows = listed(roca, "trips")
    assert rows["id"].tolist() == [f"trip-{row - 1}" for row in rows["row"]]
    assert len(rows) == 30


def test_the_list_is_bounded_but_the_count_is_not(audit, roca, monkeypatch):
    audit(save(delivery(), "trips.parquet"), *WITH_IDS)
    monkeypatch.setattr("roca.table.row_list.MAX_LISTED_ROWS", 7)
    report = audit("trips.parquet", *WITH_IDS).json
    assert report["label_errors"]["suspects"] == 30
    assert listed(roca, "trips").equals(listed(roca, "trips", 1)[:7])


def test_no_row_is_kept_without_the_sample(audit, roca):
    report = audit(save(delivery(), "trips.parquet"), *WITH_IDS, "--no-keep-sample").json
    assert report["label_errors"]["suspects"] == 30
    assert not Path("roca-store/datasets/trips/rows").exists()
    assert "trip-" not in page(report)
    ran = roca("suspects", "trips")
    assert ran.code == 2
    assert "keep_sample is off" in ran.err


def test_prune_removes_the_lists_but_spares_what_the_next_snapshot_needs(audit, roca):
    audit(save(delivery([]), "trips.parquet"), *WITH_IDS)
    roca("prune", "--older-than-days", 0)
    assert "It was pruned" in roca("suspects", "trips").err
    assert audit(save(delivery(), "trips.parquet"), *WITH_IDS).json["label_errors"]["relabelled"]["changed"] == 30
    roca("prune", "--older-than-days", 0, "--references")
    assert list(Path("roca-store/datasets/trips/rows").glob("*")) == []


@pytest.mark.parametrize("matched_by", ["id", "features"])
def test_a_snapshot_lists_the_rows_whose_label_changed(audit, roca, matched_by):
    flags = WITH_IDS if matched_by == "id" else ("--label", "label")
    first = audit(save(delivery([3, 4]), "trips.parquet"), *flags, "--sample-rows", 100).json
    assert first["label_errors"]["relabelled"] is None
    assert "earlier snapshot" in roca("suspects", "trips", "--kind", "relabelled").err
    grown = pd.concat([trips(2, 50, separation=4).assign(trip="new"), delivery([4, 9])[::-1]])
    if matched_by == "id":
        grown["fare"] += 1
    report = audit(save(grown, "trips.parquet"), *flags, "--sample-rows", 100).json
    assert report["label_errors"]["relabelled"] == {
        "since": "version 1",
        "matched_by": matched_by,
        "compared": 600,
        "by_thirds": False,
        "changed": 2,
    }
    rows = listed(roca, "trips", "--kind", "relabelled")
    assert grown["trip"].iloc[rows["row"] - 1].tolist() == ["trip-9", "trip-3"]
    assert rows["earlier_label"].tolist() == delivery([3, 4])["label"][[9, 3]].tolist()
    assert "2 have another label now" in page(report)


def test_numbers_that_changed_or_disagree_are_listed_as_numbers(audit, roca):
    sound = houses(0, 300)
    audit(save(sound, "houses.parquet"), "--label", "price")
    raised = sound.assign(price=sound["price"].mask(sound.index == 7, sound["price"] + 1).round(2))
    twin = sound[20:21].assign(price=lambda row: (row["price"] + 1).round(2))
    report = audit(save(pd.concat([raised, twin, sound[30:31]]), "houses.parquet"), "--label", "price").json
    [changed] = listed(roca, "houses", "--kind", "relabelled").to_dict("records")
    assert (float(changed["earlier_label"]), float(changed["label"])) == (sound["price"][7], raised["price"][7])
    assert report["label_errors"]["relabelled"]["changed"] == 1
    assert report["health"]["duplicates"]["conflicting"] == 2
    conflicts = listed(roca, "houses", "--kind", "duplicates").query("conflict")
    assert conflicts["label"].astype(float).tolist() == [sound["price"][20], twin["price"][20]]


def test_a_snapshot_that_kept_only_thirds_is_compared_by_those(audit):
    sound = houses(0, 300)
    cut = LabelCut(**audit(save(sound, "houses.parquet"), "--label", "price").json["dataset"]["label_cut"])
    [file] = Path("roca-store").rglob("*.labels.parquet")
    kept = pd.read_parquet(file)
    thirds = pd.Categorical.from_codes(np.searchsorted(cut.edges, kept["label"]), cut.classes)
    kept.assign(label=thirds).to_parquet(file)
    lowest = sound["price"] == sound["price"].min()
    changed = sound.assign(price=sound["price"].mask(lowest, sound["price"].max()))
    relabelled = audit(save(changed, "houses.parquet"), "--label", "price").json["label_errors"]["relabelled"]
    assert (relabelled["by_thirds"], relabelled["changed"]) == (True, 1)


def test_rows_that_are_alike_by_nature_are_not_called_relabelled(audit):
    for seed in (1, 2):
        coarse = trips(seed)[["boarding", "taxiing", "label"]].round()
        report = audit(save(coarse, "trips.parquet"), "--label", "label").json
    assert report["label_errors"]["relabelled"] is None


def test_duplicates_are_listed_with_conflicts_first(audit, roca):
    data = delivery([])
    audit(save(pd.concat([data, data[:1], delivery([7])[7:8], data[:1]]), "trips.parquet"), "--label", "label")
    rows = listed(roca, "trips", "--kind", "duplicates")
    assert rows["row"].tolist() == [8, 602, 1]
    assert rows["group"].tolist() == [1, 1, 2]
    assert rows["copies"].tolist() == [1, 1, 3]
    assert rows["conflict"].tolist() == [True, True, False]


@pytest.mark.parametrize(("limit", "code", "status"), [(0.02, 3, "failed"), (0.1, 0, "passed")])
def test_the_gate_holds_the_rate_to_a_limit(audit, limit, code, status):
    ran = audit(save(delivery(), "trips.parquet"), *WITH_IDS, "--max-label-errors", limit)
    assert ran.code == code
    assert ran.json["gates"][0]["status"] == status


@pytest.mark.parametrize(("every", "kinds"), [(20, []), (3, ["label_errors"])])
def test_a_first_delivery_gets_a_review_for_very_many_wrong_labels(audit, every, kinds):
    report = audit(save(delivery(wrong=range(0, 600, every)), "trips.parquet"), *WITH_IDS).json
    assert [problem["kind"] for problem in report["acceptance"]["problems"]] == kinds
    assert report["acceptance"]["decision"] == ("review" if kinds else "accept")


def test_chance_outcomes_are_only_surprising_and_do_not_pass_the_gate(audit, roca):
    ran = audit(save(trips(1, separation=0.5), "trips.parquet"), "--label", "label", "--max-label-errors", 0.5)
    assert ran.json["label_errors"]["rate"] is None
    assert [gate["status"] for gate in ran.json["gates"]] == ["not_run"]
    assert "The most surprising rows" in page(ran.json)
    assert "only surprising" in roca("suspects", "trips").out
    assert not listed(roca, "trips")["suspect"].any()


def test_no_signal_is_not_said_of_labels_that_the_quick_model_predicts(audit):
    data = pd.DataFrame(np.random.default_rng(1).random((1500, 4)), columns=list("abcd"))
    data["label"] = (24 * data["a"]).astype(int) % 2
    report = audit(save(data, "stripes.parquet"), "--label", "label").json
    assert report["verdict"] == "no_signal"
    assert report["health"]["quick_score"]["beats_chance"]
    assert "do not predict the label" not in page(report)


def test_columns_of_probabilities_replace_the_learners(audit, roca):
    data = delivery()[["trip", "temperature", "label"]]
    probabilities = 0.02 + 0.94 * pd.get_dummies(trips(1)["label"], prefix="p")
    data.join(probabilities).to_csv("trips.csv", index=False)
    roles = [word for name in CLASSES for word in ("--role", f"p_{name}=probability")]
    report = audit("trips.csv", *WITH_IDS, *roles).json
    assert report["label_errors"]["scored_by"] == "probabilities"
    assert report["health"]["leaks"] == []
    assert sorted(listed(roca, "trips")["row"] - 1) == WRONG
    partly = audit("trips.csv", *WITH_IDS, *roles[:4], "--role", "p_on_time=ignored", "--name", "partly").json
    assert partly["label_errors"]["scored_by"] == "learners"
    assert "were not used" in partly["warnings"][-1]


def test_a_version_of_an_earlier_release_says_why_it_has_no_list(roca):
    shutil.copytree(ROOT / "tests/fixtures/store-format-1", "roca-store")
    name = min(Path("roca-store/datasets").iterdir()).name
    ran = roca("suspects", name)
    assert ran.code == 2
    assert "An earlier release" in ran.err


def test_users_text_stays_text(audit, roca):
    names = {"early": "=HYPERLINK(1)", "late": "<script>x</script>", "on_time": "-1"}
    data = delivery().replace({"label": names}).assign(trip=lambda data: "@<b>" + data["trip"])
    report = audit(save(data, "trips.parquet"), *WITH_IDS).json
    assert "<script>" not in page(report)
    assert "@<b>" not in page(report)
    rows = pd.read_csv(io.StringIO(roca("suspects", "trips", "--csv", "-").out), dtype=str)
    assert set(rows["label"]) == {"'=HYPERLINK(1)", "<script>x</script>", "-1"}
    assert rows["id"].str.startswith("'@").all()


@given(st.text(st.sampled_from("=+-@\t\r\n ,;\"'1a("), min_size=1, max_size=6))
def test_no_cell_becomes_a_formula(text):
    content = csv_bytes(pa.table({"label": [text]})).decode("utf-8-sig")
    [_, [cell]] = csv.reader(io.StringIO(content, newline=""))
    assert cell in (text, f"'{text}")
    assert not cell.lstrip().startswith(("=", "+", "-", "@")) or cell[1:].isdigit()


class TestImagesAndText:
    @pytest.fixture(autouse=True)
    def _needs_encoders(self):
        pytest.importorskip("transformers")

    def test_a_misfiled_image_is_named_by_its_path_and_shown(self, audit, roca):
        rng = np.random.default_rng(0)
        for number in range(120):
            kind = ("across", "down")[number % 2]
            folder = Path("photos", "down" if number in (10, 20, 30) else kind)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.png").write_bytes(picture(kind, rng))
        Path("photos/down/0-damaged.png").write_bytes(b"not an image")
        flags = ("--label", "label", "--image-size", 28)
        report = audit("photos", *flags).json
        rows = listed(roca, "photos")
        assert set(rows["file"]) == {"down/10.png", "down/20.png", "down/30.png"}
        assert rows["row"].isna().all()
        assert page(report).count('class="thumbnail"') == 3
        assert "data:image" not in page(audit("photos", *flags, "--no-examples").json)

    def test_texts_have_excerpts_and_near_duplicates(self, audit, roca):
        food = ["bread", "cheese", "apples", "soup", "rice", "pasta", "honey", "beans", "eggs", "fish", "cake", "milk"]
        sport = ["tennis", "rugby", "rowing", "judo", "golf", "skiing", "boxing", "hockey", "polo", "cycling", "diving"]
        data = pd.DataFrame(
            [
                {"body": f"{one} and {other}", "label": label}
                for label, words in (("food", food), ("sport", sport))
                for one, other in itertools.combinations(words, 2)
            ]
        )
        story = "We baked a loaf of rye bread on Sunday and ate it warm with butter, jam and a pot of tea"
        data.loc[121] = [f"{story}.", "food"]
        data.loc[122] = [f"{story}!", "sport"]
        data.loc[123] = data.loc[0]
        data.loc[[3, 19, 40, 50], "label"] = "sport"
        report = audit(save(data, "notes.parquet"), "--label", "label", "--text", "body").json
        assert report["health"]["duplicates"]["repeated"] == 1
        assert report["health"]["near_duplicates"] == {"probed": 124, "found": 2, "conflicting": 2}
        rows = listed(roca, "notes", "--kind", "duplicates")
        assert rows["row"].tolist() == [122, 123, 1]
        assert rows["group"].tolist() == [1, 1, 2]
        assert {4, 20, 41, 51} <= set(listed(roca, "notes")["row"])
        assert data["body"][3] in page(report).split("<h2>Classes and columns")[0]
