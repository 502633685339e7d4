"""The paper's Table 2, two controls, and k-means against SPICE: python -m benchmarks.cifar FOLDER STORE

FOLDER holds CIFAR-10N as Parquet, with an `image` column and one column per set of labels.
"""

import io
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from data_catalog.catalog.entry import Overrides
from data_catalog.catalog.jobs import Request
from flows.audit import run_audit_flow
from flows.cli.session import flow_session
from flows.cli.terminal import set_up_logging
from roca.report.model import Report

LABELS = ("label", "worst", "aggre", "random1", "random2", "random3")
CONTROLS = ("brightness", "brighter_side")
IMAGE_SIZE = 112


def with_controls(folder: Path, out: Path) -> None:
    """Write the same shards with two more labels, each a function of the image and so causal."""
    shards = {path.name: pd.read_parquet(path) for path in sorted(folder.glob("*.parquet"))}
    for shard in shards.values():
        grey = np.array([Image.open(io.BytesIO(image["bytes"])).convert("L") for image in shard["image"]], float)
        left, right = np.split(grey, 2, axis=2)
        shard["brightness"] = grey.mean(axis=(1, 2))
        shard["brighter_side"] = np.where(left.mean(axis=(1, 2)) > right.mean(axis=(1, 2)), "l", "r")
    median = np.median(np.concatenate([shard["brightness"] for shard in shards.values()]))
    for name, shard in shards.items():
        shard["brightness"] = np.where(shard["brightness"] > median, "bright", "dark")
        shard.to_parquet(out / name)


def describe(report: Report) -> str:
    calibrated = report.calibrated
    paper = report.paper
    share = "none" if calibrated.cluster_share is None else f"{calibrated.cluster_share:.2f}"
    probability = "none" if report.anticausal_probability is None else f"{report.anticausal_probability:.1%}"
    return (
        f"{calibrated.verdict} (probability of anticausal {probability}, share {share}); "
        f"paper's test {paper.verdict} (p {paper.p_value:.4f}); "
        f"matched {paper.agreement:.1%}; embedded {report.embedding.computed}"
    )


def main(folder: str, store: str) -> None:
    set_up_logging(verbose=False)
    runs = [(label, "kmeans") for label in LABELS + CONTROLS] + [("label", "spice")]
    with tempfile.TemporaryDirectory() as source, flow_session(scheduler=None) as cluster:
        with_controls(Path(folder), Path(source))
        for label, clustering in runs:
            keys = {"label": label, "embedding": {"image_size": IMAGE_SIZE}, "test": {"clustering": clustering}}
            request = Request(source, name=f"{label}-{clustering}", store=store, overrides=Overrides.of(keys))
            started = time.perf_counter()
            report = run_audit_flow(request, cluster).report
            print(f"{label}, {clustering}: {describe(report)}; {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
