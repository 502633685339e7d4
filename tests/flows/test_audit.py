"""The commands as flows, on a real Prefect server and real Dask workers."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import jsonschema
import pandas as pd
import pytest

import roca as library
from data_catalog.catalog.entry import Overrides
from tests.support.data import ROOT, frame, nights, save
from tests.support.pinned import leaves
from tests.support.services import wait_for

# What differs between any two runs.
CIRCUMSTANCES = ("place", "created_at", "location")


def test_the_flow_publishes_what_the_library_computes(roca, prefect_url, scheduler):
    data = frame(rows=600).assign(kind=["a", "b", None] * 200)
    for number, rows in enumerate((data[:100], data[100:110], data[110:])):
        save(rows, f"in/{number}.parquet")
    report = roca("audit", "in", "--label", "label", "--json", "--scheduler", scheduler).json
    expected = library.audit(data.drop(columns="label"), data["label"]).model_dump(mode="json")
    assert report["verdict"] == expected["verdict"] == "anticausal"
    assert report["paper"]["slopes"] == pytest.approx(expected["paper"]["slopes"])
    assert report["semi_supervised"]["gain"] == pytest.approx(expected["semi_supervised"]["gain"])
    for key in ("p_value", "cluster_share"):
        assert report["calibrated"][key] == pytest.approx(expected["calibrated"][key], rel=1e-4)

    folder = Path(report["location"]).parent
    jsonschema.validate(report, json.loads((ROOT / "docs/report.schema.json").read_text()))
    assert json.loads((folder / "report.json").read_text()) == report
    assert roca("show", "in", "--json").json == report
    assert pd.read_parquet(folder / "bootstraps.parquet").groupby("bootstrap").size().tolist() == [20] * 30
    assert not list(Path("roca-store/cache/staging").iterdir())


def test_in_process_publishes_the_same_versions_as_the_flow(audit, audit_as_flow):
    for rows in nights(2):
        save(rows, "a.parquet")
        by_flow = audit_as_flow("a.parquet", "--label", "label", "--store", "flow").json
        here = audit("a.parquet", "--label", "label", "--store", "here").json
        flow_folder = Path(by_flow["location"]).parent
        here_folder = Path(here["location"]).parent
        for key in CIRCUMSTANCES:
            del by_flow[key], here[key]
        assert leaves(here) == leaves(by_flow)
        assert {file.name for file in here_folder.iterdir()} == {file.name for file in flow_folder.iterdir()}
        for name in ("bootstraps.parquet", "delivery.json"):
            assert (here_folder / name).read_bytes() == (flow_folder / name).read_bytes()
    assert here["comparison"]["change"] == "none"


def test_prefects_ui_reads_like_the_pipeline(audit_as_flow, api):
    nasty = "<script>alert(1)</script>"
    save(frame().assign(**{nasty: 1}).replace({"label": {"c0": nasty, "c1": nasty.upper() + "!"}}), "steps.parquet")
    report = audit_as_flow("steps.parquet", "--label", "label").json
    artifact = api.artifact("roca-steps")
    assert report["location"] in artifact["data"]
    assert artifact["data"].startswith("**steps, version 1: accept.")
    assert "&lt;script&gt;" in artifact["data"]

    run = api.find(f"flow_runs/{artifact['flow_run_id']}")
    assert run["parameters"]["source"] == "steps.parquet"
    assert api.find(f"flows/{run['flow_id']}")["name"] == "roca-audit"
    main_steps = ["stage", "scan", "cluster", *["inject-noise"] * 3, "aggregate", "publish"]

    def recorded_steps():
        task_runs = api.post(
            "task_runs/filter", flow_runs={"id": {"any_": [run["id"]]}}, sort="EXPECTED_START_TIME_ASC"
        )
        names = [task_run["name"].rpartition("-")[0] for task_run in task_runs]
        steps = [name for name in names if name in main_steps]
        # The server records task runs some time after they end.
        return steps if Counter(steps) >= Counter(main_steps) else None

    assert wait_for(recorded_steps) == main_steps


def test_the_public_flow_takes_plain_parameters(prefect_url, scheduler):
    from flows.audit import AuditFailed, audit_flow

    keys = {"label": "label", "test": {"bootstraps": 2, "surrogates": 59, "semi_supervised": False}}
    source = str(save(frame(), "a.parquet"))
    assert audit_flow(source, scheduler=scheduler, overrides=keys).report.verdict == "anticausal"
    with pytest.raises(AuditFailed, match=r"test\.sed: unknown setting"):
        audit_flow(source, overrides={"label": "label", "test": {"sed": 1}})


def test_compare_two_sources(roca, prefect_url, scheduler):
    old, new = nights(2, 800)
    mostly_one_class = new[(new["label"] == "c0") | (new.index % 4 == 0)]
    mostly_one_class.drop(columns="label").to_csv("new.csv", index=False)
    words = ("compare", save(old, "old.parquet"), "new.csv", "--label", "label")
    found = roca(*words, "--json", "--scheduler", scheduler).json
    assert found["direction"] == "anticausal"
    assert found["change"] == "cause"
    assert found["class_shares"]["c0"] == pytest.approx(0.8, abs=0.05)
    assert roca(*words, "--json", "--in-process").json == found
    assert "is not known" in roca(*words, "--direction", "causal", "--in-process").out
    assert not Path("roca-store").exists()


def test_the_demo_tells_its_story(roca, prefect_url, shared_cluster_as_local, monkeypatch):
    from data_catalog.catalog import jobs

    def job_with_small_tests(request, catalog, one_off_job=jobs.one_off_job):
        keys = request.overrides.model_dump(exclude_unset=True)
        small = {"bootstraps": 2, "surrogates": 59, "draws": 1, "semi_supervised": False}
        return one_off_job(replace(request, overrides=Overrides.of(keys | {"test": small})), catalog)

    monkeypatch.setattr(jobs, "one_off_job", job_with_small_tests)
    Path("roca.yaml").write_text("store: production")
    reports = roca("demo", "--json").json
    assert not Path("production").exists()
    Path("roca.yaml").unlink()
    verdicts = {name: report["verdict"] for name, report in reports.items()}
    assert verdicts == {"demo-orchard": "anticausal", "demo-tumours": "anticausal", "demo-rule": "causal"}
    months = [roca("show", "demo-orchard", version, "--json").json for version in range(1, 9)]
    assert [month["decision"] for month in months] == ["accept"] * 4 + ["review", "reject", "reject", "accept"]
    assert [month["problems"][0]["names"] for month in months[4:6]] == [["quince"], ["weight"]]
    assert months[6]["recheck"]["verdict"] == "breached"
    assert months[7]["acceptance"]["redelivery"]["mended"] == 40
    assert len(pd.read_parquet("roca-store/demo/export/good")) == 1160
    assert months[4]["acceptance"]["score"]["recommended"] == "correct"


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
    assert "2 results are stored; 1 to go" in second.err
    assert second.json == first.json
    assert Path("roca-scorecard/scorecard.svg").exists()
