"""Data for tests."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from roca import simulate

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared" / "data"


def real_set(name):
    path = SHARED / "tabular" / f"{name}.parquet"
    if not path.exists():
        pytest.skip("the real data sets are not here")
    return pd.read_parquet(path)


def frame(way="anticausal", rows=400, seed=0, **shape):
    x, y = getattr(simulate, way)(rows, **{"columns": 8} | shape, seed=seed)
    return x.round(4).assign(label=[f"c{label}" for label in y])


def nights(count, rows=400, **shape):
    """Deliveries from one population."""
    whole = frame(rows=count * rows, **shape)
    return [whole[n * rows : (n + 1) * rows].reset_index(drop=True) for n in range(count)]


def save(data, path):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    data.to_parquet(path, index=False)
    return path


def write_catalog(path="roca.yaml", **content):
    Path(path).write_text(yaml.safe_dump(content))


def picture(kind, rng, form="PNG"):
    """Stripes, across or down, in random colours."""
    from PIL import Image

    is_light = np.arange(32) // rng.integers(2, 5) % 2
    stripes = np.tile(is_light, (32, 1))
    if kind == "across":
        stripes = stripes.T
    dark = rng.integers(0, 90, 3)
    light = rng.integers(160, 256, 3)
    pixels = np.array([dark, light], np.uint8)[stripes]
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, form)
    return file.getvalue()


def pictures(count, seed=0):
    rng = np.random.default_rng(seed)
    labels = ["across", "down"] * (count // 2)
    return pd.DataFrame({"image": [picture(label, rng) for label in labels], "label": labels})


SMALL = {"bootstraps": 2, "surrogates": 59, "draws": 1, "semi_supervised": False}


def partitioned(count, name="a", **keys):
    """Write the folders in/1, in/2 and so on, and a catalog with an entry for them. Gives one more delivery's rows."""
    *delivered, further = nights(count + 1)
    for number, rows in enumerate(delivered, start=1):
        save(rows, f"in/{number}/a.parquet")
    entry = {"source": "in", "label": "label", "delivery": {"kind": "partition"}, "test": SMALL} | keys
    write_catalog(store="roca-store", datasets={name: entry})
    return further
