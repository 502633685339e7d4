"""Close the loop on real deliveries: python -m benchmarks.unlisted.returns DATA SPLIT

Each damaged delivery of `benchmarks.unlisted` is audited and exported. It then comes again twice, once with half of its
damaged rows mended, and once with all. SPLIT is tuning or held_out, and it needs that benchmark's packages.
"""

import contextlib
import io
import json
import multiprocessing
import shutil
import sys
import tempfile
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from threadpoolctl import threadpool_limits

from benchmarks.acceptance.__main__ import share
from benchmarks.acceptance.faults import LABEL
from benchmarks.unlisted.cases import SHARES, Case, Split, cases
from benchmarks.unlisted.damage import is_quantity
from flows.cli.main import main as roca

_HISTORY = 4
_FAULTS_A_SOURCE = 8
_ROW = "delivered_row"
# No decision here rests on the direction, so its tests are kept small.
_TEST = {"bootstraps": 2, "surrogates": 59, "draws": 1, "semi_supervised": False}


def _run(*words: str) -> dict:
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()):
        roca([*words, "--in-process", "--json"])
    return json.loads(out.getvalue() or "{}")


def _deliver(rows: pd.DataFrame, name: str) -> dict:
    Path("in", name).mkdir(parents=True, exist_ok=True)
    rows.assign(**{_ROW: np.arange(len(rows))}).to_parquet(f"in/{name}/a.parquet", index=False)
    return _run("audit", "a")


def _restore(store: str) -> None:
    shutil.rmtree("roca-store")
    shutil.copytree(store, "roca-store")


def _loop(sound: pd.DataFrame, case: Case) -> dict:
    damage = case.damage
    assert damage.rows is not None
    _restore("before")
    first = _deliver(damage.delivery, "9").get("acceptance")
    if first is None:
        return {}
    known = {"source": case.source, "kind": case.kind, "first": first["decision"], "plan": first["returns"]["plan"]}
    if first["decision"] == "accept":
        return known
    _run("export", "a", "--to", "out")
    good = pd.read_parquet("out/good")[_ROW].to_numpy(int)
    shutil.rmtree("out")
    counts = {"damaged": damage.rows.sum(), "left": damage.rows[good].sum(), "rows": len(sound), "good": len(good)}
    shutil.copytree("roca-store", "after")
    is_mended = damage.rows & (np.cumsum(damage.rows) % 2 == 0)
    half = damage.delivery.copy()
    for name in half:
        if half[name].dtype == sound[name].dtype or half[name].dtype.kind + sound[name].dtype.kind in ("fi", "if"):
            half[name] = half[name].where(~is_mended, sound[name])
    decisions = {}
    for name, rows in (("half", half), ("mended", sound)):
        _restore("after")
        decisions[name] = _deliver(rows, "9").get("decision")
    shutil.rmtree("after")
    return known | counts | decisions | {"causes": " | ".join(each["sentence"] for each in first["problems"][:2])}


def _source(own: list[Case]) -> list[dict]:
    faults = [case for case in own if case.damage.rows is not None and case.share in SHARES[:2]]
    if not faults:
        return []
    host = next(case for case in own if case.group == "sound" and case.period == faults[0].period)
    roles = {_ROW: "ignored"} | ({LABEL: "numeric"} if is_quantity(host.earlier[-1][LABEL]) else {})
    entry = {"source": "in", "label": LABEL, "delivery": {"kind": "partition"}, "columns": {"roles": roles}}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), threadpool_limits(1):
        Path("roca.yaml").write_text(yaml.safe_dump({"datasets": {"a": entry | {"test": _TEST}}}))
        for number, rows in enumerate(host.earlier[-_HISTORY:], 1):
            if _deliver(rows, str(number)).get("decision") != "accept":
                with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                    roca(["accept", "a", str(number)])
        if not Path("roca-store").exists():
            return []
        shutil.copytree("roca-store", "before")
        # Where the sound delivery raises an alarm of its own, nothing tells whose the next one is.
        if _deliver(host.damage.delivery, "9").get("decision") != "accept":
            return []
        drawn = np.random.default_rng(len(host.source)).permutation(len(faults))[:_FAULTS_A_SOURCE]
        return list(filter(None, (_loop(host.damage.delivery, faults[number]) for number in drawn)))


def main(data: str, split: Split, details: str | None = None) -> None:
    found = cases(Path(data), split, ["sound", "own" if split == "tuning" else "unseen"])
    sources = (list(own) for _, own in groupby(found, key=lambda case: case.source))
    with multiprocessing.Pool() as pool:
        table = pd.DataFrame([result for results in pool.imap(_source, sources) for result in results])
    if details:
        table.to_csv(details)
    stopped = table[table["first"] != "accept"]
    share("Not accepted", table["first"] != "accept")
    for plan, own in stopped.groupby("plan"):
        sound_kept = (own["good"] - own["left"]).sum() / (own["rows"] - own["damaged"]).sum()
        left = own["left"].sum() / own["damaged"].sum()
        print(f"{plan}: {len(own)} cases; in good/ are {left:.1%} of the damaged rows, {sound_kept:.1%} of the sound")
    share("Half mended, and not accepted", stopped["half"] != "accept")
    share("All mended, and accepted", stopped["mended"] == "accept")


if __name__ == "__main__":
    main(*sys.argv[1:])
