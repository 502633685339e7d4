"""Damaged and resent items: python -m benchmarks.items DATA PHOTOS STORE tuning|held_out [STREAM ...]

PHOTOS is a folder of large photographs. The held-out split adds kinds of damage that no limit was chosen on.
"""

import sys
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from benchmarks.items.audits import audit_stream
from benchmarks.items.damage import DAMAGE
from benchmarks.items.held_out_damage import IMAGE_DAMAGE, TEXT_DAMAGE
from benchmarks.items.sets import Split, streams
from roca.runtime.executor import in_process


def summary(audited: pd.DataFrame, by: list[str]) -> str:
    groups = audited.groupby(by, sort=False)
    totals = groups[["rows", "faulty", "flagged", "found"]].sum()
    figures = {
        "deliveries": groups.size(),
        "not accepted": 1 - groups["is_accepted"].mean(),
        "named": groups["is_named"].mean(),
        "faulty rows flagged": totals["found"] / totals["faulty"],
        "flags that are right": totals["found"] / totals["flagged"],
        "sound rows flagged": (totals["flagged"] - totals["found"]) / (totals["rows"] - totals["faulty"]),
    }
    return pd.DataFrame(figures).round(4).to_string()


def main(data: str, photos: str, store: str, split: Split, *wanted: str) -> None:
    lines = []
    with in_process() as executor:
        for stream in streams(Path(data), Path(photos), split):
            if wanted and stream.name not in wanted:
                continue
            damage = {"listed": DAMAGE[stream.kind]}
            if split == "held_out":
                damage["unseen"] = IMAGE_DAMAGE if stream.kind == "image" else TEXT_DAMAGE
            for each in audit_stream(executor, stream, damage, Path(store)):
                print(each, file=sys.stderr, flush=True)
                lines.append(asdict(each))
    audited = pd.DataFrame(lines)
    for by in (["group"], ["group", "share"], ["group", "stream"]):
        print(summary(audited, by), end="\n\n")
    print(summary(audited[audited["group"] != "sound"], ["group", "fault"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
