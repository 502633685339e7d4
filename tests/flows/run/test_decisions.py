"""Deliveries that arrive in a store, one after another."""

import json
import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
import yaml

from tests.support.data import ROOT, save, write_catalog
from tests.support.deliveries import in_kilometres, swapped_classes, trips, with_wrong_labels

pytestmark = pytest.mark.slow

HISTORY = Path("roca-store/datasets/trips")


def catalog(kind="partition", source="in", **gates):
    write_catalog(datasets={"trips": {"source": source, "label": "label", "delivery": {"kind": kind}, "gates": gates}})


def deliver(month, data):
    return save(data, f"in/month={month}/a.parquet")


def kinds(ran):
    return [problem["kind"] for problem in ran.json["problems"]]


def statuses(ran):
    return {gate["name"]: gate["status"] for gate in ran.json["gates"]}


@pytest.fixture
def three_months(audit, tmp_path_factory):
    """The first test audits them, and the others start from a copy."""
    audited = tmp_path_factory.getbasetemp() / "three-months"
    if audited.exists():
        shutil.copytree(audited, ".", dirs_exist_ok=True)
        return
    catalog(fail_on="reject")
    for month in (1, 2, 3):
        deliver(month, trips(month))
    assert audit("trips").code == 0
    shutil.copytree(".", audited)


def test_a_rejected_delivery_alerts_until_it_is_corrected(three_months, audit, roca):
    deliver(4, in_kilometres(trips(4)))
    ran = audit("trips")
    assert ran.code == 3
    assert ran.json["decision"] == "reject"
    assert ran.json["problems"][0]["names"] == ["distance"]
    assert "roca: trips month=4, version 4: reject. `distance` is 1." in ran.err
    shown = roca("show", "trips").out
    assert shown.lstrip().startswith("trips month=4, version 4: reject. `distance`")
    for text in (shown, Path(ran.json["location"]).read_text(), ran.out):
        assert "keep the model" not in text.lower()
        assert "retrain" not in text.lower()
    assert audit("trips").code == 3
    assert audit("trips", "--force").code == 3

    deliver(4, trips(4))
    corrected = audit("trips")
    assert corrected.code == 0
    assert corrected.json["reference"]["version"] == 3


def test_a_user_who_opts_out_gets_0_but_it_is_never_a_reference(three_months, audit):
    catalog(fail_on="never")
    deliver(4, swapped_classes(trips(4)))
    deliver(5, trips(5))
    ran = audit("trips")
    assert ran.code == 0
    assert ran.json["reference"]["version"] == 3
    assert "reject" in (HISTORY / "history.html").read_text()


def test_accepting_a_version_clears_its_alert_and_admits_it(three_months, audit, roca):
    deliver(4, in_kilometres(trips(4)))
    report = Path(audit("trips").json["location"]).with_suffix(".json")
    before = report.read_bytes()
    assert roca("accept", "trips", 9, "--reason", "A typo").code == 2
    assert roca("accept", "trips", 4, "--reason", "<b>Metric</b> from now on").code == 0
    assert "already" in roca("accept", "trips", 4, "--reason", "Again").out
    assert report.read_bytes() == before
    assert audit("trips").code == 0
    assert roca("history", "trips", "--json").json[3]["accepted"]["reason"] == "<b>Metric</b> from now on"
    assert "&lt;b&gt;Metric" in Path("roca-store/index.html").read_text()

    deliver(5, in_kilometres(trips(5)))
    following = audit("trips").json
    assert following["decision"] == "accept"
    assert following["reference"]["version"] == 4


def test_a_month_sent_twice_is_rejected_but_a_correction_replaces_its_partition(three_months, audit):
    deliver(2, trips(2).assign(fare=lambda data: data["fare"].mask(data.index < 5, 70.0)))
    assert audit("trips").json["decision"] == "accept"
    Path("in/month=4").mkdir()
    trips(1)[::-1].to_csv("in/month=4/a.csv", index=False)
    resent = audit("trips")
    assert kinds(resent) == ["resent"]
    assert "All the rows were in month=1 (version 1)" in resent.err


def test_a_snapshot_may_repeat_its_rows(audit):
    catalog("snapshot", "a.parquet", fail_on="review")
    whole = trips(0, 900)
    for rows in (500, 600, 700, 800, 810):
        save(whole[:rows], "a.parquet")
        assert audit("trips").code == 0


@pytest.mark.parametrize(
    "unfit", [lambda d: d.drop(columns="label"), lambda d: d.assign(label=None), lambda d: d.query("label == 'late'")]
)
def test_a_delivery_without_two_classes_gets_a_version_and_clears_no_alert(audit, roca, unfit):
    catalog(min_rows=100, no_flip=True)
    deliver(1, trips(1))
    deliver(2, trips(2)[:90])
    deliver(3, unfit(trips(3, 900)))
    assert audit("trips").code == 3
    ran = roca("show", "trips", "--json")
    assert ran.json["version"] == 3
    assert ran.json["not_tested"]
    assert ran.json["calibrated"] is None
    assert statuses(ran) == {"no_flip": "not_run", "min_rows": "passed"}
    assert ("no_labels" in kinds(ran)) == (not ran.json["dataset"]["classes"])
    assert "The direction was not tested" in Path(ran.json["location"]).read_text()
    assert "not tested" in Path("roca-store/index.html").read_text()
    assert audit("trips").code == 3, "the short month is still the last that could be tested"

    shutil.rmtree("in/month=2")
    shutil.rmtree("in/month=3")
    deliver(4, trips(4))
    following = audit("trips")
    assert following.code == 0
    assert following.json["reference"]["version"] == 1


def test_a_mistyped_label_is_still_an_error(audit):
    save(trips(1), "a.parquet")
    audit("a.parquet", "--label", "label")
    assert "Did you mean 'label'?" in audit("a.parquet", "--label", "lable").err


def test_labels_that_are_partly_missing_are_a_fault(three_months, audit):
    deliver(4, trips(4).assign(label=lambda data: data["label"].mask(data.index % 2 == 0)))
    [problem] = audit("trips").json["problems"]
    assert problem["kind"] == "missing_values"
    assert problem["names"] == ["label"]


def test_a_role_that_the_user_changes_is_no_fault(three_months, audit):
    deliver(4, trips(4))
    assert audit("trips", "--role", "carrier=ignored").json["problems"] == []
    deliver(5, trips(5))
    taken_back = audit("trips").json
    assert taken_back["problems"] == []
    assert taken_back["dataset"]["columns"]["carrier"] == "categorical"


def test_a_version_is_a_reference_once_its_gate_is_relaxed(audit):
    catalog(min_rows=1000, no_mechanism_change=True)
    deliver(1, trips(1))
    assert audit("trips").code == 3
    catalog(min_rows=100, no_mechanism_change=True)
    assert audit("trips").code == 0
    deliver(2, swapped_classes(trips(2)))
    assert statuses(audit("trips"))["no_mechanism_change"] == "failed"


@pytest.mark.parametrize("kind", ["partition", "new_files", "snapshot"])
def test_a_delivery_is_never_compared_with_itself(audit, kind):
    catalog(kind)
    deliver(1, trips(1))
    audit("trips")
    deliver(1 if kind == "snapshot" else 2, trips(2).assign(temperature=lambda data: data["temperature"] + 5))
    audit("trips")
    catalog(kind, no_mechanism_change=True)
    assert audit("trips").code == 3
    forced = audit("trips", "--force")
    assert forced.code == 3
    assert forced.json["reference"]["version"] == 1


def test_only_the_newest_partition_is_fresh_and_none_at_all_is_an_error(audit):
    catalog(max_age_hours=1)
    for month in (9, 10):
        os.utime(deliver(month, trips(month)), (1e9, 1e9))
    assert audit("trips").code == 3
    deliver(9, trips(9))
    assert statuses(audit("trips")) == {"max_age_hours": "failed"}
    shutil.rmtree("in")
    os.mkdir("in")
    emptied = audit("trips")
    assert emptied.code == 2
    assert "no partition any more" in emptied.err


def test_a_store_of_format_1_supplies_the_baseline(audit):
    shutil.copytree(ROOT / "tests/fixtures/store-format-1", "roca-store")
    stored = Path("roca-store/datasets/orders")
    label = json.loads(next(stored.glob("v1-*/report.json")).read_text())["dataset"]["label"]
    rows = pq.read_table(next(stored.glob("samples/v1-*"))).to_pandas()
    ran = audit(save(rows[::-1], "again.parquet"), "--label", label, "--name", "orders")
    assert len(ran.json["acceptance"]["baseline"]) == 2
    assert ran.json["decision"] == "reject"
    assert kinds(ran) == ["resent"]


def test_the_sample_keeps_ids_only_as_hashes_and_nothing_is_kept_on_request(audit):
    save(trips(1).assign(row=[f"secret-{n}" for n in range(600)]), "a.parquet")
    audit("a.parquet", "--label", "label", "--role", "row=id")
    [sample] = Path("roca-store").glob("datasets/a/samples/*.parquet")
    assert "row" not in pd.read_parquet(sample)
    assert "secret" not in sample.with_suffix(".census.json").read_text()
    audit("a.parquet", "--label", "label", "--name", "b", "--no-keep-sample")
    assert not Path("roca-store/datasets/b/samples").exists()


def test_the_baseline_survives_pruning(three_months, audit, roca):
    samples = set((HISTORY / "samples").iterdir())
    assert len(samples) == 6
    assert roca("prune", "--older-than-days", 0).code == 0
    assert set((HISTORY / "samples").iterdir()) == samples


@pytest.mark.parametrize(
    ("folders", "delivery"),
    [
        (["2026-01", "2026-02", "2026-03"], {"kind": "partition"}),
        (["month=1", "month=2", "month=3"], {"kind": "partition"}),
        (["2025/12", "2026/01", "2026/02"], {"kind": "partition", "depth": 2}),
        (["day=1/shop=a", "day=2/shop=a", "day=3/shop=b"], {"kind": "partition"}),
        (["train", "test", "validation"], {"kind": "snapshot"}),
        (["shop=1", "shop=2", "shop=3"], {"kind": "snapshot"}),
    ],
)
def test_init_recognises_partitions_and_writes_the_gate(roca, folders, delivery):
    for number, folder in enumerate(folders):
        save(trips(number), f"in/{folder}/a.parquet")
    assert roca("init", "in", "--label", "label").code == 0
    entry = yaml.safe_load(Path("roca.yaml").read_text())["datasets"]["in"]
    assert entry["delivery"] == delivery
    assert entry["gates"]["fail_on"] == "reject"
    assert entry["gates"]["min_rows"] == (120 if delivery["kind"] == "partition" else 900)


def test_compare_reads_each_entry_in_its_own_way(roca):
    save(trips(1), "old.parquet")
    new = trips(2).rename(columns={"label": "Ankunft"}).replace({"carrier": {"south": "süd"}})
    new.to_csv("new.csv", index=False, encoding="cp1252")
    own = {"source": "new.csv", "label": "Ankunft", "read": {"encoding": "cp1252"}}
    write_catalog(datasets={"old": {"source": "old.parquet", "label": "label"}, "new": own})
    found = roca("compare", "old", "new", "--direction", "anticausal", "--in-process", "--json").json
    assert found["class_shares_from"] == "labels"
    assert "süd" in found["problems"][0]["sentence"]
    assert roca("compare", "old", "new", "--in-process").out.startswith("Decision: review. `carrier` holds `süd`")


def test_names_in_a_problem_stay_text(audit):
    name = "<img src=x> `*a*`"
    catalog()
    deliver(1, trips(1).rename(columns={"fare": name}))
    deliver(2, trips(2).drop(columns="fare"))
    report = audit("trips").json
    assert report["problems"][0]["names"] == [name]
    for page in (Path(report["location"]), HISTORY / "history.html", Path("roca-store/index.html")):
        assert "<img" not in page.read_text()
        assert "&lt;img src=x&gt;" in page.read_text()


def test_a_suspected_fault_does_not_become_usual_until_it_is_accepted(audit, roca):
    catalog(fail_on="reject")
    for month in (1, 2, 3, 4, 5):
        data = trips(month)
        deliver(month, data.assign(fare=data["fare"].mask(data.index % 5 > 0)) if month in (3, 5) else data)
    assert kinds(audit("trips")) == ["missing_values"]
    roca("accept", "trips", 5, "--reason", "Most fares come later now")
    deliver(6, trips(6).assign(fare=lambda data: data["fare"].mask(data.index % 5 > 0)))
    assert kinds(audit("trips")) == []


def test_pinning_a_delivery_still_accepts_it(three_months, audit):
    deliver(4, swapped_classes(trips(4)))
    assert audit("trips").code == 3
    entries = yaml.safe_load(Path("roca.yaml").read_text())["datasets"]
    write_catalog(datasets={"trips": entries["trips"] | {"compare": {"reference": 4}}})
    assert audit("trips").code == 0
    write_catalog(datasets=entries)
    deliver(5, swapped_classes(trips(5)))
    assert audit("trips").code == 0


def test_a_column_that_once_copied_the_label_can_be_mended(audit):
    catalog()
    deliver(1, trips(1).assign(carrier=lambda data: data["label"]))
    assert kinds(audit("trips")) == ["leak"]
    deliver(2, trips(2))
    assert audit("trips").json["dataset"]["columns"]["carrier"] == "categorical"


def noisy(month, every):
    data = trips(month, separation=3.0)
    return with_wrong_labels(data, data.index % every == 0)


def test_very_many_wrong_labels_are_not_accepted_until_someone_says_so(audit, roca):
    catalog()
    for month in (1, 2):
        deliver(month, noisy(month, every=3))
    ran = audit("trips")
    assert [each["decision"] for each in ran.json["published"]] == ["review", "review"]
    [problem] = ran.json["problems"]
    assert f"An estimated {ran.json['label_errors']['rate']:.1%} of the labels are wrong" in problem["sentence"]

    assert roca("accept", "trips", 2, "--reason", "The crowd is like that").code == 0
    deliver(3, noisy(3, every=3))
    assert audit("trips").json["decision"] == "accept"


def test_a_rise_in_wrong_labels_is_told_by_the_one_estimate(three_months, audit):
    data = trips(4)
    deliver(4, with_wrong_labels(data, data.index % 6 == 0))
    report = audit("trips").json
    [problem] = report["problems"]
    assert problem["kind"] == "label_errors"
    assert f"An estimated {report['label_errors']['rate']:.1%} of the labels are wrong, where" in problem["sentence"]


def test_a_labeller_has_one_figure_on_the_whole_page(three_months, audit):
    data = trips(4).assign(annotator=lambda data: (data.index % 4).map("team {}".format))
    deliver(4, with_wrong_labels(data, data.index % 8 == 1))
    report = audit("trips").json
    worst = report["label_errors"]["labellers"][0]
    assert [problem["names"] for problem in report["problems"]] == [["team 1"]]
    page = Path(report["location"]).read_text()
    assert set(re.findall(r"team 1</b> stands out: an estimated ([\d.]+%)", page)) == {f"{worst['rate']:.1%}"}
    assert f"{worst['rate']:.1%}" in report["problems"][0]["sentence"]


def test_a_suspicion_of_wrong_labels_does_not_let_another_fault_become_usual(audit):
    catalog()
    deliver(1, noisy(1, every=3))
    for month in (2, 3):
        data = trips(month, separation=3.0)
        deliver(month, data.assign(fare=data["fare"].mask(data.index % 2 == 0)))
    ran = audit("trips")
    assert [each["decision"] for each in ran.json["published"]] == ["review"] * 3
    assert kinds(ran)[0] == "missing_values"


def test_what_the_small_stored_samples_could_not_show_is_no_new_fault(audit):
    def with_old_flaws(month):
        data = trips(month, 1500, shares=(0.49, 0.49, 0.02), separation=3.0)
        data = data.assign(fare=data["fare"].mask(data["label"] == "on_time"), annotator=(data.index % 20).astype(str))
        return data.assign(label=data["label"].mask((data.index % 40 == 0) & data["fare"].notna(), "late"))

    catalog()
    for month in (1, 2, 3, 4):
        deliver(month, with_old_flaws(month))
    published = audit("trips", "--sample-rows", 150).json["published"]
    assert "reject" not in [each["decision"] for each in published]
