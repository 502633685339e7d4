"""Speed and memory, each beside its peer: python -m benchmarks.speed [NAME ...]"""

import functools
import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from dask_ml.cluster import KMeans as DaskKMeans
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer
from threadpoolctl import threadpool_limits

import roca
from benchmarks.baseline import plain_roca, shard, write_shards
from benchmarks.timing import audit_command, in_turns, run_audit, timed, timed_command, warm_up, watched
from flows.cli.exit_codes import ExitCode
from roca.api.functions import labelled_table
from roca.blocks.plan import MAX_BLOCK_ROWS
from roca.checks.paper.check import PAPER
from roca.checks.paper.result import PaperResult
from roca.checks.subject import Subject
from roca.clustering.fused import fused_step
from roca.clustering.kmeans import fit_in_memory
from roca.learning.linear_algebra import squared_norms
from roca.pipeline import run_checks
from roca.runtime.executor import batched, in_process
from roca.settings import AuditSettings, ColumnSettings
from roca.table.parts import MemoryPart
from roca.table.reader import DatasetReader

EMPTY_FLOW = "from prefect import flow\nflow(lambda: None)()"
# The command. If its first argument is "open", its Prefect server has no password and its Dask cluster no TLS.
WITH_OR_WITHOUT_KEYS = """
import contextlib, os, sys
from flows.cli import main, session
os.environ |= session._SHORT_LIVED_SERVER | {"DASK_DISTRIBUTED__WORKER__MULTIPROCESSING_METHOD": "forkserver"}
from flows.server import starting as server
from tasks import local_cluster
if sys.argv.pop(1) == "open":
    secured = local_cluster.LocalCluster
    local_cluster.LocalCluster = lambda protocol, security, **others: secured(protocol="tcp://", **others)
    local_cluster.Security.temporary = lambda: None
    server._admitting_only_this_run = contextlib.nullcontext
sys.exit(main.run())
"""
REPEATS = 3
PASS_REPEATS = 20
TURNS = 7
KEY_TURNS = 5
MILLION_TURNS = 5


def standardised_million() -> tuple[np.ndarray, np.ndarray]:
    shards = [shard(number) for number in range(8)]
    x = np.concatenate([features for features, _ in shards])
    y = np.concatenate([labels for _, labels in shards])
    means = x.mean(axis=0, dtype=float).astype(np.float32)
    deviations = x.std(axis=0, dtype=float).astype(np.float32)
    return (x - means) / deviations, y


def papers_test(x: np.ndarray, y: np.ndarray) -> PaperResult:
    table, label = labelled_table(x, y)
    with in_process() as executor:
        reader = DatasetReader(ColumnSettings(), AuditSettings())
        dataset = executor.step("stage", reader.for_audit, [MemoryPart(table)], label)
        findings = run_checks(executor, Subject(dataset, AuditSettings()), [PAPER])
    return findings.outputs[PAPER.name].result


def million(folder: Path) -> None:
    x, y = standardised_million()
    source = write_shards(folder / "1m", 1_000_000)
    baselines = []
    tests = []
    audits = []
    # The baseline's 30 bootstraps are spread among our runs, so that the machine's drift falls on both.
    for seeds in batched(range(30), 30 // MILLION_TURNS):
        baselines.append(timed(functools.partial(plain_roca, x, y, seeds)))
        tests.append(timed(lambda: papers_test(x, y)))
        audits.append(run_audit(source, folder))
    baseline = sum(each.seconds for each in baselines)
    print(f"1M × 128: the baseline {baseline:.0f} s")
    for name, runs in (("the paper's test", tests), ("roca audit", audits)):
        seconds = [run.seconds for run in runs]
        spread = f"{min(seconds):.1f} to {max(seconds):.1f}"
        print(f"  {name} {np.median(seconds):.1f} s ({spread}), {baseline / np.median(seconds):.1f}× faster")
    baseline_inertia = np.mean([inertia for _, inertia in (each.result for each in baselines)])
    print(f"  mean inertia {tests[0].result.inertia / baseline_inertia - 1:+.2%} against the baseline's")


def kmeans(folder: Path) -> None:
    x = standardised_million()[0][:500_000]
    start = x[:10].copy()

    def ours() -> int:
        with in_process() as executor:
            weights = np.ones((1, len(x)), np.uint8)
            return executor.step(
                "cluster", fit_in_memory, x, weights, start[None], run=executor.map, step=fused_step
            ).passes

    fits = {
        "RoCA": ours,
        "scikit-learn": lambda: KMeans(10, init=start, n_init=1).fit(x).n_iter_,
        "dask-ml": lambda: DaskKMeans(10, init=start).fit(da.from_array(x, chunks=(62_500, -1))).n_iter_,
    }
    print("One k-means fit, 500,000 × 128")
    for name, fit in fits.items():
        timing = timed(fit, REPEATS)
        print(f"  {name}: {timing.seconds:.2f} s, {timing.cpu_seconds:.2f} s of CPU, {timing.result} passes")


def one_pass(folder: Path) -> None:
    x, _ = shard(0, MAX_BLOCK_ROWS)
    weights = np.random.default_rng(0).poisson(size=(30, len(x))).astype(np.uint8)
    centres = x[:300].reshape(30, 10, -1)
    norms = squared_norms(x)

    def bare_product(chunk_rows: int) -> None:
        products = np.empty((300, chunk_rows), np.float32)
        for start in range(0, len(x), chunk_rows):
            np.matmul(x[:300], x[start : start + chunk_rows].T, out=products)

    # As on a worker. The product is taken in whichever pieces suit it best.
    with threadpool_limits(1):
        products = [functools.partial(bare_product, rows) for rows in (512, 1024, 4096, 16_384, len(x))]
        bare = min(timed(product, PASS_REPEATS).seconds for product in products)
        ours = timed(lambda: fused_step(x, weights, centres, norms), PASS_REPEATS).seconds
    print(f"One pass over a block, 30 replicates: {ours * 1000:.0f} ms, its product {bare * 1000:.0f} ms")
    print(f"  ratio {ours / bare:.2f}")


def shards(folder: Path) -> None:
    many = write_shards(folder / "many", 10_000, shard_rows=5)
    pq.write_table(pq.read_table(many), folder / "one.parquet", use_dictionary=False)
    print("10,000 × 128:", in_turns({"2,000 shards": many, "one shard": folder / "one.parquet"}, folder))


def csv(folder: Path) -> None:
    parquet = write_shards(folder / "1m", 1_000_000)
    pyarrow.csv.write_csv(pq.read_table(parquet), folder / "1m.csv")
    print("1M × 128:", in_turns({"one CSV file": folder / "1m.csv", "Parquet": parquet}, folder))


def compare(folder: Path) -> None:
    x, y = roca.simulate.anticausal(9 * 2500, columns=20, classes=3)
    for number, name in enumerate(x.columns[:12]):
        x[name] = pd.qcut(x[name], 3 + 2 * number, labels=False).map("level {}".format)
    *earlier, new = (x.assign(label=y)[start : start + 2500] for start in range(0, len(x), 2500))
    timing = timed(lambda: roca.compare(earlier, new, "label"), REPEATS)
    print(f"roca.compare with 8 earlier deliveries of 2,500 rows: {timing.cpu_seconds:.1f} s of CPU")


def classes(folder: Path) -> None:
    sources = {f"{count} classes": write_shards(folder / f"{count}c", 50_000, classes=count) for count in (1000, 10)}
    print("50,000 × 128:", in_turns(sources, folder))


def scale(folder: Path) -> None:
    sources = {rows: write_shards(folder / str(rows), rows) for rows in (8000, 800_000, 8_000_000)}
    turns = [{rows: run_audit(source, folder) for rows, source in sources.items()} for _ in range(REPEATS)]
    medians = []
    for rows in sources:
        seconds = [turn[rows].seconds for turn in turns]
        medians.append(np.median(seconds))
        peak = max(turn[rows].peak_gib for turn in turns)
        print(f"{rows:,} × 128: {medians[-1]:.1f} s ({min(seconds):.1f} to {max(seconds):.1f}), {peak:.2f} GiB")
    fixed, some, most = medians
    print(f"  past the time of the smallest, ten times the rows take {(most - fixed) / (some - fixed):.1f}× as long")


def export(folder: Path) -> None:
    """A rule returns a seventh of the rows, so that both sides are large."""
    for rows in (1_000_000, 8_000_000):
        entry = {"source": str(write_shards(folder / f"export-{rows}", rows)), "label": "label"}
        catalog = folder / "roca.yaml"
        catalog.write_text(
            json.dumps({"store": "store", "datasets": {f"d{rows}": entry | {"rules": {"x0": {"max": 1}}}}})
        )
        command = Path(sys.executable).with_name("roca")
        words = [f"d{rows}", "--catalog", catalog, "--json"]
        audit, audit_peak = watched([command, "audit", *words], folder)
        run, peak = watched([command, "export", *words, "--to", folder / f"out-{rows}"], folder)
        (written,) = run.result["versions"]
        print(f"{rows:,} × 128: the audit {audit.seconds:.0f} s, {audit_peak:.2f} GiB")
        print(f"  the export {run.seconds:.0f} s, {peak:.2f} GiB, {written['returned']:,} rows returned")


def limits(folder: Path) -> None:
    for rows, shape in ((50_000, {"classes": 1000}), (5000, {"columns": 10_000})):
        for delivery in (0, 1):
            source = write_shards(folder / str(rows), rows, first=delivery, **shape)
            print(f"{rows:,} rows, {shape}: {run_audit(source, folder, store='store')}")
    for rows, shape in ((500_000, {"classes": 2001}), (2000, {"columns": 20_001})):
        source = write_shards(folder / str(rows), rows, **shape)
        refusal = timed_command(audit_command(source, folder / "store"), folder, ExitCode.BAD_INPUT)
        print(f"{rows:,} rows, {shape}: {refusal.seconds:.1f} s, {refusal.result}")


def small(folder: Path) -> None:
    x, y = load_breast_cancer(return_X_y=True)
    standardised = (x - x.mean(axis=0)) / x.std(axis=0)
    baseline = timed(lambda: plain_roca(standardised, y), REPEATS).seconds
    ours = timed(lambda: roca.audit(x, y, semi_supervised=False), REPEATS).seconds
    print(f"wdbc in memory: baseline {baseline:.2f} s, roca.audit {ours:.2f} s, {ours / baseline:.1f}× its time")

    source = folder / "wdbc.parquet"
    pq.write_table(pa.table({f"x{i}": column for i, column in enumerate(x.T)} | {"label": y}), source)
    seconds = defaultdict(list)
    # In turns, because a shared machine's speed drifts by more than the commands differ.
    for turn in range(TURNS):
        commands = {
            "an empty flow": [sys.executable, "-c", EMPTY_FLOW],
            "roca audit": audit_command(source, folder / f"flow-{turn}"),
            "--in-process": [*audit_command(source, folder / f"in-process-{turn}"), "--in-process"],
        }
        for name, command in commands.items():
            seconds[name].append(timed_command(command, folder).seconds)
    for name, peer in (("roca audit", "an empty flow"), ("--in-process", "roca audit")):
        ratios = np.divide(seconds[name], seconds[peer])
        medians = f"{name} {np.median(seconds[name]):.1f} s, {peer} {np.median(seconds[peer]):.1f} s"
        print(f"wdbc: {medians}; ratio {np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})")


def keys(folder: Path) -> None:
    source = write_shards(folder / "keys", 1_000_000)
    seconds = defaultdict(list)
    for turn in range(KEY_TURNS):
        for kind in ("open", "secured") if turn % 2 else ("secured", "open"):
            _, *words = audit_command(source, folder / f"{kind}-{turn}")
            command = [sys.executable, "-c", WITH_OR_WITHOUT_KEYS, kind, *words]
            seconds[kind].append(timed_command(command, folder).seconds)
    ratios = np.divide(seconds["secured"], seconds["open"])
    medians = (
        f"{np.median(seconds['secured']):.1f} s with a password and TLS, {np.median(seconds['open']):.1f} s without"
    )
    print(f"1M × 128: {medians}; ratio {np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})")


ALL = (million, kmeans, one_pass, shards, csv, compare, classes, scale, export, limits, small, keys)

if __name__ == "__main__":
    benchmarks = {benchmark.__name__: benchmark for benchmark in ALL}
    with tempfile.TemporaryDirectory() as scratch:
        warm_up(Path(scratch))
        for chosen in sys.argv[1:] or benchmarks:
            benchmarks[chosen](Path(scratch))
