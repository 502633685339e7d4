"""The installed command, in a process of its own, with nothing set up."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from data_catalog.sources import file_delivery
from flows.cli import auditing
from roca.table import reader
from tests.support.data import frame, nights, save, write_catalog
from tests.support.reading import reading_of

pytestmark = pytest.mark.slow


def imported_by(*arguments):
    """The command's exit code, and then the modules that it imported."""
    program = "import sys, roca_flows; print(roca_flows._run_command(), *sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", program, *arguments], text=True)
    return output.splitlines()[-1].split()


def test_help_and_early_errors_import_no_server():
    assert not {"prefect", "dask", "sklearn", "numpy"} & set(imported_by("--help"))
    code, *modules = imported_by("audit", str(save(frame().assign(label="one"), "a.parquet")), "--label", "label")
    assert code == "2"
    assert not {"prefect", "distributed"} & set(modules)


def test_in_process_imports_no_server():
    code, *modules = imported_by("audit", str(save(frame(), "a.parquet")), "--label", "label", "--in-process")
    assert code == "0"
    assert not {"prefect", "distributed"} & set(modules)


@pytest.mark.parametrize(
    ("change", "words", "message"),
    [
        (lambda d: d, ["gone.parquet", "--label", "label"], "gone.parquet: it does not exist"),
        (lambda d: d, ["*.csv", "--label", "label"], "Nothing matches"),
        (lambda d: d, ["a.parquet", "--label", "lable"], "Did you mean 'label'?"),
        (lambda d: d, ["a.parquet"], "--label"),
        (lambda d: d.assign(label="one"), ["a.parquet", "--label", "label"], "single class"),
        (lambda d: d.assign(x0=d.index), ["a.parquet", "--label", "x0"], "looks continuous"),
        (lambda d: d[:12], ["a.parquet", "--label", "label"], "Too few rows"),
        (lambda d: d, ["a.parquet", "--label", "label", "--name", "../x"], "cannot name"),
        (lambda d: d, ["a.parquet", "--label", "label", "--seed", "x"], "--seed"),
        (lambda d: d, ["a.parquet", "--label", "label", "--alpha", "2"], "alpha"),
        (lambda d: d, ["a.parquet", "--label", "label", "--role", "x0"], "COLUMN=ROLE"),
        (lambda d: d, ["a.parquet", "--label", "label", "--clusters", "5"], "majority"),
        (lambda d: d, ["a.parquet", "--label", "label", "--store", "a.parquet/s"], "Cannot"),
        (lambda d: d, ["nope://a", "--label", "label"], "not a known kind of storage"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(roca, change, words, message):
    save(change(frame()), "a.parquet")
    ran = roca("audit", *words)
    assert ran.code == 2
    assert ran.out == ""
    assert ran.err.count("\n") == 1
    assert message in ran.err
    assert os.listdir() == ["a.parquet"]


@pytest.mark.parametrize(
    ("column", "suffix", "message"),
    [
        ({"label": np.arange(9000) // 3}, "csv", "the limit is 2,000. Only the first"),
        ({"label": np.arange(11_000)}, "csv", "looks continuous"),
        ({"label": [0, 1] * 10, "v": [np.ones(20_000)] * 20}, "parquet", "the limit is 16,384"),
    ],
)
def test_a_large_source_past_a_limit_is_refused_before_any_server_starts(roca, monkeypatch, column, suffix, message):
    monkeypatch.setattr(file_delivery, "SMALL_BYTES", 1)
    monkeypatch.setattr(auditing, "flow_session", None)
    getattr(pd.DataFrame(column).assign(x=1.5), f"to_{suffix}")(f"a.{suffix}", index=False)
    ran = roca("audit", f"a.{suffix}", "--label", "label")
    assert ran.code == 2
    assert message in ran.err


def test_first_rows_of_a_single_class_are_no_reason_to_refuse(monkeypatch):
    monkeypatch.setattr(file_delivery, "SMALL_BYTES", 1)
    Path("in").mkdir()
    for name, rows in frame().groupby("label"):
        rows.to_csv(f"in/{name}.csv", index=False)
    assert reading_of("in").check_early().label == "label"


def test_inspect_shows_every_decision(roca):
    data = frame(columns=2).assign(id=range(400), kind=["a", "b"] * 200)
    save(data.assign(label=data["label"].mask(data.index < 4, "-1")), "a.parquet")
    found = roca("inspect", "a.parquet", "--label", "label", "--missing-label", "-1", "--json").json
    assert found["rows"] == 396
    assert sum(found["classes"].values()) == 396
    assert found["columns"] == {
        "x0": "numeric",
        "x1": "numeric",
        "label": "label",
        "id": "ignored",
        "kind": "categorical",
    }
    assert found["left_out"]["rows"] == {"no label": 4}
    assert "an identifier" in roca("inspect", "a.parquet", "--label", "label").out


def test_the_terminal_shows_labels_as_typed(roca):
    save(frame().replace({"label": {"c0": "[bold]x[/] :smile:", "c1": "\x1b[2J"}}), "a.parquet")
    shown = roca("inspect", "a.parquet", "--label", "label").out
    assert "[bold]x[/] :smile:" in shown
    assert "\\x1b[2J" in shown


def test_direction(roca):
    data = frame("causal")
    save(data.assign(effect=data["x0"] ** 3 + np.random.default_rng(0).uniform(-2, 2, 400)), "a.parquet")
    assert roca("direction", "a.parquet", "effect", "X0", "--json").json["direction"] == "y->x"
    assert "x0 causes effect" in roca("direction", "a.parquet", "x0", "effect").out
    assert 0 < roca("direction", "a.parquet", "x0", "label", "--json").json["probability"] < 1
    assert roca("direction", "a.parquet", "x0", "no such column").code == 2


def test_verbose_shows_progress_and_the_traceback_in_process(audit, monkeypatch):
    monkeypatch.setattr("flows.run.delivery.run_checks", None)
    words = (save(frame(), "a.parquet"), "--label", "label")
    quiet = audit(*words)
    assert quiet.code == 1
    assert "Traceback" not in quiet.err
    verbose = audit(*words, "--verbose")
    assert verbose.code == 1
    assert verbose.err.startswith("Reading")
    assert "in audit_delivery" in verbose.err


def test_compare_takes_an_entrys_settings_unless_a_flag_overrides_them(roca):
    old, new = nights(2)
    save(new, "new.parquet")
    write_catalog(datasets={"old": {"source": str(save(old, "old.parquet")), "label": "label", "test": {"seed": 7}}})

    def compare(reference, *flags):
        words = ("--label", "label", "--direction", "causal", "--in-process", "--json")
        return roca("compare", reference, "new.parquet", *words, *flags).json

    assert compare("old") == compare("old.parquet", "--seed", 7)
    assert compare("old", "--seed", 0) == compare("old.parquet")
    assert compare("old") != compare("old.parquet")


@pytest.mark.parametrize(
    "words",
    [
        ("inspect", "in", "--label", "label"),
        ("direction", "in", "x1", "x2"),
        ("compare", "old.parquet", "in", "--label", "label", "--direction", "causal", "--in-process"),
    ],
)
def test_a_file_that_is_replaced_while_it_is_read_gives_no_result(roca, monkeypatch, words):
    old, new, further = nights(3)
    save(old, "old.parquet")
    take_rows = reader.take_rows

    def run_while_writing(path):
        def write_and_take(*arguments):
            save(further, path)
            return take_rows(*arguments)

        save(new, "in/a.parquet")
        monkeypatch.setattr(reader, "take_rows", write_and_take)
        return roca(*words)

    assert run_while_writing("in/b.parquet").code == 0
    refused = run_while_writing("in/a.parquet")
    assert refused.code == 2
    assert "'a.parquet' changed during the run" in refused.err
