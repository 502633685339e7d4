"""How near the consensus of real ratings comes to their gold numbers, beside their plain mean."""

from pathlib import Path

import pandas as pd

import roca


def measure_ratings(data: Path) -> pd.DataFrame:
    rows = []
    for name in ("headline_valence", "movie_rating"):
        answers = pd.read_parquet(data / "raters" / f"{name}_answers.parquet")
        items = pd.read_parquet(data / "raters" / f"{name}.parquet").set_index("item")
        found = {"mean": answers.groupby("item")["label"].mean(), "RoCA": roca.consensus(answers).labels["label"]}
        if "text" not in items:
            found["RoCA, with features"] = roca.consensus(answers, items.drop(columns="gold")).labels["label"]
        for by, labels in found.items():
            gold = items["gold"][labels.index]
            rows.append(
                {"set": name, "by": by, "error": (labels - gold).abs().mean(), "correlation": labels.corr(gold)}
            )
    return pd.DataFrame(rows)
