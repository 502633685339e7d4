"""Speed and memory, each beside its peer: python -m benchmarks.speed [million kmeans scale limits small]"""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from dask_ml.cluster import KMeans as DaskKMeans
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer

import roca
from benchmarks.baseline import plain_roca, shard, write_shards
from roca.checks.paper.check import PAPER
from roca.checks.paper.result import PaperResult
from roca.checks.subject import Subject
from roca.clustering.kmeans import fit_in_memory
from roca.executor import in_process
from roca.features.dataset import read_dataset
from roca.features.parts import MemoryPart
from roca.in_memory import labelled_table
from roca.pipeline import run_checks
from roca.settings import AuditSettings, ColumnSettings

EMPTY_FLOW = "from prefect import flow\nflow(lambda: None)()"


def timed(action: Callable[[], Any], repeats: int = 1) -> tuple[float, float, Any]:
    """The best wall time, the processor time of that run, and the result."""
    runs = []
    for _ in range(repeats):
        wall, processor = time.perf_counter(), time.process_time()
        result = action()
        runs.append((time.perf_counter() - wall, time.process_time() - processor))
    return *min(runs), result


def environment(folder: Path) -> dict[str, str]:
    quiet = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false", "PREFECT_HOME": str(folder / "prefect")}
    return {key: value for key, value in os.environ.items() if key != "PREFECT_API_URL"} | quiet


def audit_words(source: Path, store: Path) -> list[str | Path]:
    return [Path(sys.executable).with_name("roca"), "audit", source, "--label", "label", "--store", store, "--json"]


def command(source: Path, folder: Path) -> tuple[float, float, dict]:
    """`roca audit` with default settings: its seconds, its largest process in GiB, and its report."""
    words = audit_words(source, folder / "store")
    with tempfile.TemporaryFile() as output:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(words, stdout=output, stderr=subprocess.DEVNULL, env=environment(folder))
        while process.poll() is None:
            with contextlib.suppress(psutil.Error, OSError):
                peak = max(peak, *(peak_bytes(member.pid) for member in (process, *process.children(recursive=True))))
                process.wait(0.5)
        seconds = time.perf_counter() - started
        output.seek(0)
        return seconds, peak / 2**30, json.load(output)


def peak_bytes(pid: int) -> int:
    """Linux keeps the high-water mark, so no peak falls between two looks."""
    found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) << 10 if found else 0


def standardised_million() -> tuple[np.ndarray, np.ndarray]:
    x, y = (np.concatenate(arrays) for arrays in zip(*map(shard, range(8)), strict=True))
    return (x - x.mean(axis=0, dtype=float).astype(np.float32)) / x.std(axis=0, dtype=float).astype(np.float32), y


def million(folder: Path) -> None:
    x, y = standardised_million()
    baseline, _, (_, inertia) = timed(lambda: plain_roca(x, y))

    def tuned() -> PaperResult:
        table, label = labelled_table(x, y)
        with in_process() as executor:
            dataset = read_dataset([MemoryPart(table)], label, ColumnSettings(), AuditSettings())
            return run_checks(executor, Subject(dataset, AuditSettings()), [PAPER]).outputs[PAPER.name].result

    seconds, _, result = timed(tuned)
    print(f"1M × 128: baseline {baseline:.0f} s; the paper's test {seconds:.1f} s, {baseline / seconds:.1f}× faster")
    print(f"  mean inertia {result.inertia / inertia - 1:+.2%} against the baseline's")
    seconds, peak, _ = command(write_shards(folder / "1m", 1_000_000), folder)
    print(f"  roca audit {seconds:.1f} s, {baseline / seconds:.1f}× faster; largest process {peak:.2f} GiB")


def kmeans(folder: Path) -> None:
    x = standardised_million()[0][:500_000]
    start = x[:10].copy()

    def ours() -> int:
        with in_process() as executor:
            return fit_in_memory(x, np.ones((1, len(x)), np.uint8), start[None], run=executor.map).passes

    fits = {
        "RoCA": ours,
        "scikit-learn": lambda: KMeans(10, init=start, n_init=1).fit(x).n_iter_,
        "dask-ml": lambda: DaskKMeans(10, init=start).fit(da.from_array(x, chunks=(62_500, -1))).n_iter_,
    }
    for name, fit in fits.items():
        wall, processor, passes = timed(fit, 3)
        print(f"One k-means fit, 500,000 × 128, {name}: {wall:.2f} s, {processor:.2f} s of CPU, {passes} passes")


def scale(folder: Path) -> None:
    for rows in (8000, 800_000, 8_000_000):
        seconds, peak, report = command(write_shards(folder / str(rows), rows), folder)
        print(f"{rows:,} × 128: {seconds:.0f} s, largest process {peak:.2f} GiB, {report['verdict']}")


def limits(folder: Path) -> None:
    for rows, shape in ((50_000, {"classes": 1000}), (5000, {"columns": 10_000})):
        for delivery in (0, 1):
            seconds, peak, report = command(write_shards(folder / str(rows), rows, first=delivery, **shape), folder)
            found = f"{report['verdict']}, change: {report['change']}"
            print(f"{rows:,} rows, {shape}: {seconds:.0f} s, largest process {peak:.2f} GiB, {found}")
    for rows, shape in ((500_000, {"classes": 2001}), (2000, {"columns": 20_001})):
        words, started = audit_words(write_shards(folder / str(rows), rows, **shape), folder), time.perf_counter()
        refusal = subprocess.run(words, capture_output=True, text=True, env=environment(folder)).stderr.strip()
        print(f"{rows:,} rows, {shape}: {time.perf_counter() - started:.1f} s, {refusal}")


def small(folder: Path) -> None:
    x, y = load_breast_cancer(return_X_y=True)
    baseline = timed(lambda: plain_roca((x - x.mean(axis=0)) / x.std(axis=0), y), 3)[0]
    ours = timed(lambda: roca.audit(x, y, semi_supervised=False), 3)[0]
    print(f"wdbc in memory: baseline {baseline:.2f} s, roca.audit {ours:.2f} s, {ours / baseline:.1f}× its time")
    pq.write_table(pa.table({f"x{i}": column for i, column in enumerate(x.T)} | {"label": y}), folder / "wdbc.parquet")

    def seconds(words: list) -> float:
        return timed(lambda: subprocess.run(words, env=environment(folder), capture_output=True, check=True))[0]

    # In turns, because a shared machine's speed drifts by more than the two differ.
    pairs = [
        (seconds([sys.executable, "-c", EMPTY_FLOW]), seconds(audit_words(folder / "wdbc.parquet", folder / f"s{n}")))
        for n in range(5)
    ]
    (empty, audit), ratios = np.median(pairs, axis=0), [audit / empty for empty, audit in pairs]
    print(f"wdbc: an empty Prefect flow {empty:.1f} s, roca audit {audit:.1f} s; ratios {np.round(ratios, 2)}")


if __name__ == "__main__":
    benchmarks = {benchmark.__name__: benchmark for benchmark in (million, kmeans, scale, limits, small)}
    with tempfile.TemporaryDirectory() as scratch:
        # Prefect's first start creates its database, which no figure here is about.
        command(write_shards(Path(scratch) / "warm", 200, columns=4, classes=2), Path(scratch))
        for chosen in sys.argv[1:] or benchmarks:
            benchmarks[chosen](Path(scratch))
