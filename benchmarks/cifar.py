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
from flows.cli.running import session
from PIL import Image

from flows.audit import audit_flow
from flows.cli.terminal import set_up_logging

LABELS = ("label", "worst", "aggre", "random1", "random2", "random3")


def with_controls(folder: Path, out: Path) -> None:
    """The same shards with two more labels, each a function of the image and so causal."""
    shards = {path.name: pd.read_parquet(path) for path in sorted(folder.glob("*.parquet"))}
    for shard in shards.values():
        grey = np.array([Image.open(io.BytesIO(image["bytes"])).convert("L") for image in shard["image"]], float)
        shard["brightness"] = grey.mean(axis=(1, 2))
        shard["brighter_side"] = np.where(grey[..., :16].mean(axis=(1, 2)) > grey[..., 16:].mean(axis=(1, 2)), "l", "r")
    median = np.median(np.concatenate([shard["brightness"] for shard in shards.values()]))
    for name, shard in shards.items():
        shard.assign(brightness=np.where(shard["brightness"] > median, "bright", "dark")).to_parquet(out / name)


def main(folder: str, store: str) -> None:
    set_up_logging(verbose=False)
    runs = [(label, "kmeans") for label in (*LABELS, "brightness", "brighter_side")] + [("label", "spice")]
    with tempfile.TemporaryDirectory() as source, session(None, has_work=True):
        with_controls(Path(folder), Path(source))
        for label, clustering in runs:
            keys = {"label": label, "embedding": {"image_size": 112}, "test": {"clustering": clustering}}
            started = time.perf_counter()
            report = audit_flow(source, name=f"{label}-{clustering}", store=store, overrides=keys).report
            calibrated, paper = report.calibrated, report.paper
            print(
                f"{label}, {clustering}: {calibrated.verdict} (p {calibrated.p_value:.3f}, share "
                f"{calibrated.cluster_share:.2f}); paper's test {paper.verdict} (p {paper.p_value:.4f}); matched "
                f"{paper.agreement:.1%}; embedded {report.embedding.computed}; {time.perf_counter() - started:.0f} s"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
