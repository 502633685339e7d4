"""A user who sets nothing gets no pass without a check, one decision, and no rows where they were not wanted."""

import html
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import roca as api
from tests.support.data import SMALL, frame, save, write_catalog
from tests.support.deliveries import trips, with_wrong_labels

pytestmark = pytest.mark.slow

STORE = Path("roca-store")


def month(number):
    return trips(number, rows=200, separation=3.0)


def catalog(kind="partition", **keys):
    entry = {"source": "in", "label": "label", "delivery": {"kind": kind}, "test": SMALL} | keys
    write_catalog(datasets={"trips": entry})


def deliver(number, data):
    return save(data, f"in/{number}/a.parquet")


def kinds(ran):
    return [problem["kind"] for problem in ran.json["problems"] if problem["decision"] != "accept"]


def page_of(ran):
    return Path(ran.json["location"]).read_text()


def stored_files():
    return {file: file.read_bytes() for file in STORE.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("spoil", "kind"),
    [
        (lambda data: data[:10], "row_count"),
        (lambda data: data.assign(fare=data["fare"].astype(str).mask(data.index == 3, "free")), "changed_type"),
    ],
)
def test_a1_a_rejection_exits_with_3_and_never_changes_only_the_exit_code(audit, spoil, kind):
    audit(save(month(1), "a.parquet"), "--label", "label")
    save(spoil(month(2)), "a.parquet")
    by_default = audit("a.parquet", "--label", "label")
    opted_out = audit("a.parquet", "--label", "label", "--fail-on", "never")
    assert (by_default.code, opted_out.code) == (3, 0)
    assert by_default.json["decision"] == opted_out.json["decision"] == "reject"
    assert kinds(by_default)[0] == kinds(opted_out)[0] == kind


def test_a1_compare_exits_with_3_too(roca):
    sides = (save(month(1), "a.parquet"), save(month(2).drop(columns="fare"), "b.parquet"))
    words = ("compare", *sides, "--label", "label", "--direction", "anticausal", "--in-process")
    assert (roca(*words).code, roca(*words, "--fail-on", "never").code) == (3, 0)


def test_a1_a_rejection_fails_the_flow(audit, prefect_url, scheduler):
    from roca_flows import AuditFailed, audit_flow

    audit(save(month(1), "a.parquet"), "--label", "label")
    save(month(2)[:10], "a.parquet")
    with pytest.raises(AuditFailed, match="cut short"):
        audit_flow("a.parquet", scheduler=scheduler, overrides={"label": "label", "test": SMALL})


@pytest.mark.parametrize("obstacle", ["pruned", "never kept", "another label"])
def test_a4_a_baseline_that_cannot_be_used_is_no_reason_to_accept(audit, roca, obstacle):
    def delivered(number):
        return month(number).assign(on_time=lambda data: data["taxiing"] + data["fare"] / 40 > 1)

    keeping = ["--no-keep-sample"] if obstacle == "never kept" else []
    audit(save(delivered(1), "a.parquet"), "--label", "label", *keeping)
    if obstacle == "pruned":
        roca("prune", "--references", "--older-than-days", 0)
    flags = ("--label", "on_time" if obstacle == "another label" else "label", *keeping)
    lacking = audit(save(delivered(2).drop(columns="distance"), "a.parquet"), *flags)
    assert (lacking.code, kinds(lacking)) == (3, ["missing_column", "no_baseline"])
    sound = audit(save(delivered(3), "a.parquet"), *flags)
    assert (sound.code, sound.json["decision"], kinds(sound)) == (0, "review", ["no_baseline"])
    assert "There is no earlier delivery" not in page_of(sound)


def test_a4_samples_that_were_kept_serve_a_delivery_that_keeps_none(audit):
    audit(save(month(1), "a.parquet"), "--label", "label")
    ran = audit(save(month(2), "a.parquet"), "--label", "label", "--no-keep-sample")
    assert (ran.json["decision"], ran.json["acceptance"]["baseline"]) == ("accept", ["version 1"])


def test_a5_labels_that_nothing_predicts_get_a_review_until_someone_accepts_them(audit, roca):
    def shuffled(number):
        data = month(number)
        return save(data.assign(label=np.random.default_rng(number).permutation(data["label"])), "a.parquet")

    for number in (1, 2):
        assert kinds(audit(shuffled(number), "--label", "label")) == ["unpredictable_labels"]
    roca("accept", "a", 2)
    assert "unpredictable_labels" not in kinds(audit(shuffled(3), "--label", "label"))


@pytest.mark.parametrize("classes", [2, 3])
def test_a5_45_percent_wrong_labels_never_pass_a_limit(audit, classes):
    x, y = api.simulate.anticausal(400, columns=4, classes=classes, separation=4)
    data = x.assign(label=api.simulate.add_label_errors(x, y, kind="symmetric", rate=0.45))
    ran = audit(save(data, "a.parquet"), "--label", "label", "--fail-on", "review", "--max-label-errors", 0.05)
    assert ran.code == 3
    assert "gate" in kinds(ran)


def test_a5_a_limit_that_cannot_be_judged_gets_a_review_but_a_first_delivery_cannot_flip(audit):
    save(frame(separation=1.2), "in/a.parquet")
    catalog("snapshot", gates={"max_label_errors": 0.05, "no_flip": True, "no_mechanism_change": True})
    [problem] = audit("trips").json["problems"]
    assert (problem["names"], problem["decision"]) == (["max_label_errors"], "review")


def test_a6_a_failed_gate_is_the_decision_everywhere_until_it_is_relaxed(audit, roca):
    catalog(gates={"min_rows": 150})
    deliver(1, month(1))
    deliver(2, month(2)[:140])
    ran = audit("trips")
    assert (ran.code, kinds(ran)) == (3, ["gate"])
    assert ran.json["decision"] == ran.json["comparison"]["decision"] == "reject"
    assert "Reject this delivery" in page_of(ran)
    assert "version 2: reject. The gate min_rows failed." in roca("show", "trips").out
    assert "Accept" not in (STORE / "index.html").read_text()

    catalog(gates={"min_rows": 100})
    relaxed = audit("trips")
    assert (relaxed.code, relaxed.json["decision"], relaxed.json["comparison"]["decision"]) == (0, "accept", "accept")
    deliver(3, month(3))
    assert len(audit("trips").json["acceptance"]["baseline"]) == 2


@pytest.mark.parametrize(
    ("kind", "remedy"),
    [("partition", "replace"), ("partition", "remove"), ("partition", "accept"), ("new_files", "remove")],
)
def test_a7_a_rejected_delivery_stands_until_it_is_resolved(audit, roca, kind, remedy):
    catalog(kind)
    for number, data in enumerate([month(1), month(2).drop(columns="fare"), month(3)], start=1):
        deliver(number, data)
        if kind == "new_files" and number < 3:
            audit("trips")
    for ran in (audit("trips"), audit("trips")):
        assert (ran.code, ran.json["decision"], ran.json["version"]) == (3, "reject", 2)
        assert [each["version"] for each in ran.json["unresolved"]] == [2]
        assert "(version 2) is still rejected" in (STORE / "index.html").read_text()

    if remedy == "replace":
        deliver(2, month(2))
    elif remedy == "remove":
        shutil.rmtree("in/2")
    else:
        roca("accept", "trips", 2)
        assert "still rejected" not in (STORE / "index.html").read_text()
    ran = audit("trips")
    assert (ran.code, ran.json["decision"], ran.json["unresolved"]) == (0, "accept", [])
    assert "No data set needs attention" in (STORE / "index.html").read_text()


def test_an_acceptance_outlasts_new_files_but_not_new_rows(audit, roca):
    catalog(gates={"min_rows": 500})
    deliver(1, month(1))
    assert audit("trips").code == 3
    roca("accept", "trips", 1, "--reason", "A short month")
    deliver(1, month(1)[::-1])
    ran = audit("trips")
    assert (ran.code, ran.json["version"], ran.json["accepted"]["reason"]) == (0, 2, "A short month")
    assert "No data set needs attention" in (STORE / "index.html").read_text()
    deliver(1, month(2))
    assert audit("trips").code == 3


def test_a7_removing_the_newest_delivery_resolves_it_too(audit):
    catalog()
    deliver(1, month(1))
    deliver(2, month(2).drop(columns="fare"))
    assert [each["decision"] for each in audit("trips").json["published"]] == ["accept", "reject"]
    shutil.rmtree("in/2")
    assert audit("trips").code == 0
    assert "No data set needs attention" in (STORE / "index.html").read_text()


@pytest.mark.parametrize("function", [api.audit, api.find_label_errors])
@pytest.mark.parametrize("index", [range(199, -1, -1), range(100, 300)])
def test_a8_different_indexes_are_refused_with_both_ways_to_pair_them(function, index):
    data = month(1)
    with pytest.raises(api.InputError, match=re.escape("y.loc[X.index]") + ".*" + re.escape("y.to_numpy()")):
        function(data.drop(columns="label"), data["label"].set_axis(index))


def test_a8_holds_for_pairs_too():
    data = month(1)
    with pytest.raises(api.InputError, match="different indexes"):
        api.infer_direction(data["fare"], data["distance"][::-1])


def test_a8_probabilities_go_by_their_index_and_their_columns():
    y = pd.Series(np.arange(90) % 3)
    probabilities = pd.DataFrame(0.05 + 0.85 * np.eye(3)[y])
    assert api.find_label_errors(None, y, probabilities.iloc[:, ::-1]).surprising == 0
    with pytest.raises(api.InputError, match="different indexes"):
        api.find_label_errors(None, y, probabilities[::-1])


def test_a11_ids_are_in_no_file_that_they_were_kept_out_of_or_removed_from(audit, roca):
    data = with_wrong_labels(month(1), np.arange(200) < 10).assign(row=[f"secret-{n}" for n in range(200)])
    words = (save(data, "a.parquet"), "--label", "label", "--role", "row=id")
    assert "secret-" not in page_of(audit(*words, "--no-examples"))
    ran = audit(*words)
    assert "secret-" in page_of(ran)
    roca("prune", "--references", "--older-than-days", 0)
    assert [file for file, content in stored_files().items() if b"secret-" in content] == []
    assert "The columns" in page_of(ran)
    assert roca("check").code == 0


@pytest.mark.parametrize("kind", ["partition", "new_files"])
def test_a12_the_reports_command_gives_that_deliverys_numbers_and_changes_nothing(audit, roca, kind, monkeypatch):
    catalog(kind, gates={"min_rows": 50})
    deliver(1, month(1))
    audit("trips")
    deliver(2, month(2).drop(columns="fare"))
    stored = json.loads(Path(audit("trips").json["location"]).with_suffix(".json").read_text())
    deliver(3, month(3))
    audit("trips")
    roca("accept", "trips", 2)
    catalog(kind, test=SMALL | {"seed": 5})
    before = stored_files()

    command = html.unescape(re.search("<pre>roca (audit.*)</pre>", Path(stored["location"]).read_text())[1])
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir("in")
        again = roca(*shlex.split(command), "--json").json
    assert again | {"created_at": None} == stored | {"created_at": None}
    assert stored_files() == before

    deliver(2, month(4))
    changed = roca(*shlex.split(command))
    assert (changed.code, "no longer holds" in changed.err) == (2, True)


def test_a13_neighbours_in_a_time_series_do_not_make_retraining_look_good():
    def series(seed):
        """Each state lasts for ten rows, and says nothing of the next one's label."""
        rng = np.random.default_rng(seed)
        states = pd.DataFrame(rng.normal(size=(60, 4))).add_prefix("x").assign(label=rng.integers(2, size=60))
        rows = states.loc[states.index.repeat(10)].reset_index(drop=True)
        return rows + np.c_[rng.normal(0, 0.01, (600, 4)), np.zeros(600)]

    gains = []
    for seed in (0, 10, 20):
        found = api.compare([series(seed + n) for n in range(3)], series(seed + 3), "label", "causal")
        gains.append(found.score.options[-1].gain)
    assert abs(np.mean(gains)) < 0.1


def test_a13_rows_that_are_sorted_by_class_are_held_out_evenly():
    def delivery(seed, shift):
        x, y = api.simulate.anticausal(1800, columns=6, classes=15, separation=10, seed=0)
        return (x + shift).assign(label=y)[600 * seed : 600 * seed + 600]

    gains = [
        api.compare(delivery(0, 0), order(delivery(1, 3)), "label", "anticausal").score.options[-1].gain
        for order in (lambda rows: rows, lambda rows: rows.sort_values("label"))
    ]
    assert gains[0] > 0.1
    assert gains[1] == pytest.approx(gains[0], abs=0.05)


def test_c9_escape_characters_reach_no_page_spreadsheet_or_artifact(audit, roca):
    from roca.report.model import Report
    from roca.report.summary import markdown

    data = with_wrong_labels(month(1), np.arange(200) < 10).rename(columns={"fare": "fa\x1b[2Jre\u202e"})
    ran = audit(save(data.replace({"label": {"late": "la\x1b]0;x\x07te"}}), "a.parquet"), "--label", "label")
    texts = [page.read_text() for page in STORE.rglob("*.html")]
    texts += [roca("suspects", "a", "--csv", "-").out, markdown(Report.model_validate(ran.json))]
    assert not re.search("[\x1b\x07\u202e]", "".join(texts))
    assert all("x1b]0;x" in text.replace("\\", "") for text in (page_of(ran), *texts[-2:]))
