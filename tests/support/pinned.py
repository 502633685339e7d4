"""Results that must not move unnoticed. After a change that is meant to move them: python -m tests.support.pinned"""

import json
import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import roca
from tests.support.data import frame, nights

FILE = Path(__file__).parents[1] / "fixtures" / "pinned-results.json"
SEEDS = (0, 1, 2)
SMALL = {"bootstraps": 5, "surrogates": 39}
# The decisions, and the figures that a verdict or a decision rests on. Prose and the forests' noise are left out.
PINNED = re.compile(
    r"decision|change|problems\.\d+\.(kind|decision|names\.\d+)|score\.recommended"
    r"|readings\.\d+\.(cause|mechanism)\.status|verdict|anticausal_probability"
    r"|paper\.(verdict|p_value|slope|inertia)|calibrated\.(p_value|cluster_share)|label_errors\.(rate|suspects)"
)


def audit_of_a_table(seed):
    data = frame("causal", rows=300, seed=seed, columns=5, classes=3)
    data["shop"] = np.random.default_rng(seed).choice(["north", "south", "west"], len(data))
    data["x0"] = data["x0"].mask(data.index % 11 == 0)
    return roca.audit(data.drop(columns="label"), data["label"], seed=seed, **SMALL)


def audit_of_vectors(seed):
    x, y = roca.simulate.anticausal(300, columns=24, seed=seed)
    return roca.audit(pd.DataFrame({"vector": list(x.to_numpy())}), y, seed=seed, **SMALL)


def comparison(direction, seed):
    old, new = nights(2, 400, seed=seed, columns=4)
    new = new[(new["label"] == "c0") | (new.index % 2 == 0)]
    return roca.compare(old, new.assign(x1=new["x1"] + 1), "label", direction, seed=seed)


CASES = {
    f"{name}-{seed}": partial(compute, seed)
    for name, compute in {
        "table": audit_of_a_table,
        "vectors": audit_of_vectors,
        "causal-comparison": partial(comparison, "causal"),
        "anticausal-comparison": partial(comparison, "anticausal"),
    }.items()
    for seed in SEEDS
}


def leaves(value, path=""):
    """Each single value inside nested dicts and lists, by its dotted path."""
    if isinstance(value, list):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {path: value}
    found = {}
    for key, inner in value.items():
        found |= leaves(inner, f"{path}.{key}".lstrip("."))
    return found


def figures(name):
    everything = leaves(CASES[name]().model_dump(mode="json"))
    return {path: value for path, value in everything.items() if PINNED.fullmatch(path)}


if __name__ == "__main__":
    FILE.write_text(json.dumps({name: figures(name) for name in CASES}, indent=1) + "\n")
