"""The audit on a real Prefect server and real Dask workers."""

import html
import json
import re
import shlex
from pathlib import Path

import httpx
import jsonschema
import numpy as np
import pandas as pd
import pytest

import roca as library
from tests.support.data import ROOT, frame, nights, save
from tests.support.services import wait_for


def query(url, kind, **filters):
    return httpx.post(f"{url}/{kind}/filter", json=filters).raise_for_status().json()


def test_the_flow_publishes_what_the_library_computes(roca, prefect_url, scheduler):
    data = frame(rows=600).assign(kind=["a", "b", None] * 200)
    for number, rows in enumerate((data[:100], data[100:110], data[110:])):
        save(rows, f"in/{number}.parquet")
    report = roca("audit", "in", "--label", "label", "--name", "whole", "--json", "--scheduler", scheduler).json
    expected = library.audit(data.drop(columns="label"), data["label"]).model_dump(mode="json")
    assert report["verdict"] == expected["verdict"] == "anticausal"
    assert report["paper"]["slopes"] == pytest.approx(expected["paper"]["slopes"])
    assert report["semi_supervised"]["gain"] == pytest.approx(expected["semi_supervised"]["gain"])
    for key in ("p_value", "cluster_share"):
        assert report["calibrated"][key] == pytest.approx(expected["calibrated"][key], rel=1e-4)

    folder = Path(report["location"]).parent
    jsonschema.validate(report, json.loads((ROOT / "docs/report.schema.json").read_text()))
    assert json.loads((folder / "report.json").read_text()) == report == roca("show", "whole", "--json").json
    assert pd.read_parquet(folder / "bootstraps.parquet").groupby("bootstrap").size().tolist() == [20] * 30
    page = (folder / "report.html").read_text()
    assert (page.count("<svg"), len(page) < 1e6, "<script" in page, 'src="http' in page) == (3, True, False, False)
    assert not list(Path("roca-store/cache/staging").iterdir())

    (artifact,) = query(prefect_url, "artifacts", artifacts={"key": {"any_": ["roca-whole"]}})
    assert report["location"] in artifact["data"]
    of_run = {"flow_runs": {"id": {"any_": [artifact["flow_run_id"]]}}}
    wait_for(
        lambda: len(query(prefect_url, "task_runs", task_runs={"name": {"like_": "inject-noise"}}, **of_run)) == 30
    )


def test_versions_accumulate_and_can_be_read(audit, roca):
    old, new = nights(2)
    first = audit(save(old, "a.parquet"), "--label", "label").json
    stored = Path(first["location"]).read_bytes()
    second = audit(
        save(new[(new["label"] == "c0") | (new.index % 3 == 0)], "a.parquet"), "--label", "label", "--method", "paper"
    ).json
    assert (first["change"], second["change"], second["version"]) == (None, "cause", 2)
    assert second["verdict"] == second["paper"]["verdict"]
    assert Path(first["location"]).read_bytes() == stored
    assert "correct its probabilities" in Path(second["location"]).read_text()
    assert [version["version"] for version in roca("history", "a", "--json").json] == [1, 2]
    assert "version 1" in roca("show", "a", 1).out
    assert (roca("show", "a", 9).code, roca("history", "b").code) == (2, 2)
    third = audit(save(new.rename(columns={"x0": "z"}), "a.parquet"), "--label", "label").json
    assert (third["change"], third["comparison"]["column_differences"]) == (
        "undetermined",
        ["'x0' is gone", "'z' is new"],
    )
    audit("a.parquet", "--label", "label", "--name", "private", "--no-keep-sample")
    assert not Path("roca-store/datasets/private/samples").exists()


def test_the_reports_command_reproduces_it(audit, roca, scheduler):
    data = frame().assign(**{"it's": np.arange(400) % 3})
    first = audit(
        save(data, "a b.parquet"),
        "--label",
        "label",
        "--role",
        "it's=categorical",
        "--missing-label",
        "-1",
        "--seed",
        4,
    ).json
    words = shlex.split(html.unescape(re.search("<pre>(roca audit.*)</pre>", Path(first["location"]).read_text())[1]))
    again = roca(*words[1:], "--json", "--scheduler", scheduler).json
    assert (again["calibrated"], again["paper"]) == (first["calibrated"], first["paper"])


def test_users_text_stays_text(audit, prefect_url):
    nasty = ["<script>alert(1)</script>", "_*$x^$* [a](b)"]
    data = frame(classes=4).replace(
        {"label": {"c0": nasty[0], "c1": nasty[1], "c2": nasty[0].upper(), "c3": "$\\bad$"}}
    )
    report = audit(save(data.assign(**{"<img src=x>": 1}), "a.parquet"), "--label", "label", "--name", "nasty").json
    page, history = Path(report["location"]).read_text(), Path("roca-store/datasets/nasty/history.html").read_text()
    assert "<script" not in (page + history).lower()
    assert "<img src=x>" not in page
    assert all(name in html.unescape(page) for name in (*nasty, "<img src=x>"))
    assert all(name in html.unescape(history) for name in (nasty[1], "$\\bad$"))
    (artifact,) = query(prefect_url, "artifacts", artifacts={"key": {"any_": ["roca-nasty"]}})
    assert "&lt;script&gt;" in artifact["data"]


def test_compare_two_sources(roca, prefect_url, scheduler):
    old, new = nights(2, 800)
    new[(new["label"] == "c0") | (new.index % 4 == 0)].drop(columns="label").to_csv("new.csv", index=False)
    words = ("compare", save(old, "old.parquet"), "new.csv", "--label", "label", "--scheduler", scheduler)
    found = roca(*words, "--json").json
    assert (found["direction"], found["change"]) == ("anticausal", "cause")
    assert found["class_shares"]["c0"] == pytest.approx(0.8, abs=0.05)
    assert "is not known" in roca(*words, "--direction", "causal").out
    assert not Path("roca-store").exists()


def test_the_demo_shows_both_directions(roca, prefect_url, shared_cluster_as_local):
    reports = roca("demo", "--json").json
    assert {name: report["verdict"] for name, report in reports.items()} == {
        "demo-tumours": "anticausal",
        "demo-rule": "causal",
    }


def test_the_scorecard_resumes(roca, prefect_url, scheduler, monkeypatch):
    from roca.scorecard.cases import suite

    save(frame(rows=200), "sets/a.parquet")
    Path("sets/manifest.csv").write_text("name,direction\na,anticausal\n")
    monkeypatch.setattr("flows.scorecard.suite", lambda *arguments: suite(*arguments)[:3])
    words = ("scorecard", "sets", "--quick", "--json", "--scheduler", scheduler)
    first = roca(*words)
    assert first.json["Real sets, clean"]["calibrated"] == {"right": 1, "wrong": 0, "undecided": 0}
    next(Path("roca-scorecard/results").iterdir()).unlink()
    second = roca(*words)
    assert ("2 results are stored; 1 to go" in second.err, second.json) == (True, first.json)
    assert Path("roca-scorecard/scorecard.svg").exists()
