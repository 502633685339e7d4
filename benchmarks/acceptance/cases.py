"""The deliveries of the benchmark. This needs only pandas, so that the peers' environment can make the same ones."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from benchmarks.acceptance.changes import CHANGES
from benchmarks.acceptance.faults import FAULTS, LABEL, LABELLER, LABELLERS, NotApplicable, Scene

Split = Literal["tuning", "held_out", "further"]
HISTORY = 5
MIN_HISTORY = 3
MAX_ROWS = 1200

# The limits of the detectors were chosen on the tuning data. The further streams have only ordinary deliveries.
STREAMS: dict[Split, Sequence[str]] = {
    "tuning": ("electricity", "gas_batches", "occupancy"),
    "held_out": ("weather_rain", "keystroke_sessions", "heart_by_hospital"),
    "further": (),
}
# Tables with a column of time, which cuts them into real deliveries: the column, and how many periods to make.
DATED: dict[Split, dict[str, tuple[str, int]]] = {
    "tuning": {"tabular/pc_price_1990s": ("trend", 10), "tabular/arrest_release": ("year", 6)},
    "held_out": {
        "tabular/himalaya_summit": ("year", 8),
        "tabular/ames_house_price": ("Year_Sold", 5),
        "tabular/king_county_price": ("yr_built", 12),
        "mixed/hotel_cancellation": ("arrival_date_week_number", 6),
    },
    "further": {
        "mixed/bank_marketing": ("month", 12),
        "tabular/auto_mpg": ("model", 6),
        "tabular/oslo_no2": ("day", 8),
    },
}
CUT: dict[Split, Sequence[str]] = {
    "tuning": (
        *("waveform", "letter", "krkp", "nursery", "page_blocks", "kin8nm", "well_switching", "loan_interest_rate"),
        *("abalone_sex_stage", "voice_sex", "mushroom", "emg_gestures"),
    ),
    "held_out": (
        *("dry_bean", "segment", "splice", "connect4", "puma8nh", "robot_wall_following", "bank_queue_simulation"),
        *("corn_yield", "frog_calls", "pulsar_candidates", "sdss_object_type", "transport_mode_phone"),
        *("weight_lifting_form", "eeg_eye_state", "banknote", "car", "qsar_biodeg", "hall_of_fame"),
    ),
    "further": (),
}
CUTS_PER_TABLE = 4
# Faults are injected into this many deliveries of each stream, and into one cut of each table.
FAULTY_PER_STREAM = 2


@dataclass(frozen=True)
class Case:
    source: str
    origin: Literal["stream", "cut", "change"]
    number: int
    earlier: Sequence[pd.DataFrame]
    new: pd.DataFrame
    # The fault that was injected, if any.
    kind: str | None = None
    strength: object = None
    names: Sequence[str] = ()
    # The next period, or other rows of the table, on which the advice is judged.
    unseen: pd.DataFrame | None = None

    @property
    def key(self) -> str:
        return f"{self.source}/{self.number}/{self.kind}/{self.strength}"


def seeded(*purpose: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(purpose).encode()))


def cases(data: Path, split: Split) -> Iterator[Case]:
    for name, periods in _streams(data, split):
        ordinary = list(stream_cases(name, periods))
        yield from ordinary
        if split == "further":
            continue
        chosen = seeded(name, "faulty").permutation(len(ordinary))[:FAULTY_PER_STREAM]
        for place in sorted(chosen):
            yield from _with_faults(ordinary[place])
    for name in CUT[split]:
        table = read_table(data / "tabular" / f"{name}.parquet")
        ordinary = [cut_case(name, table, number) for number in range(CUTS_PER_TABLE)]
        yield from ordinary
        yield from _with_faults(ordinary[0])
        yield from _with_changes(ordinary[0])


def read_table(path: Path) -> pd.DataFrame:
    table = pd.read_parquet(path).astype({LABEL: str})
    return table.assign(**{LABELLER: seeded(path.stem, "labellers").choice(LABELLERS, len(table))})


def _streams(data: Path, split: Split) -> Iterator[tuple[str, list[pd.DataFrame]]]:
    for name in STREAMS[split]:
        table = read_table(data / "streams" / f"{name}.parquet")
        yield name, [rows.drop(columns="period") for _, rows in table.groupby("period")]
    for path, (column, count) in DATED[split].items():
        table = read_table(data / f"{path}.parquet")
        times = table[column]
        if not pd.api.types.is_numeric_dtype(times):
            times = pd.to_datetime(times, format="%b")
        periods = times if times.nunique() <= count else pd.qcut(times, count, labels=False)
        yield Path(path).name, [rows.drop(columns=column) for _, rows in table.groupby(periods)]


def stream_cases(name: str, periods: Sequence[pd.DataFrame], history: int = HISTORY) -> Iterator[Case]:
    deliveries = [
        rows.sample(min(MAX_ROWS, len(rows)), random_state=seeded(name, number)).sort_index()
        for number, rows in enumerate(periods)
    ]
    for number in range(MIN_HISTORY, len(periods)):
        following = periods[number + 1] if number + 1 < len(periods) else None
        yield Case(name, "stream", number, deliveries[:number][-history:], deliveries[number], unseen=following)


def cut_case(name: str, table: pd.DataFrame, number: int) -> Case:
    shuffled = table.sample(frac=1, random_state=seeded(name, number))
    rows = min(MAX_ROWS, len(table) // (HISTORY + 1))
    *earlier, new = (shuffled[piece * rows : (piece + 1) * rows] for piece in range(HISTORY + 1))
    return Case(name, "cut", number, earlier, new, unseen=shuffled[(HISTORY + 1) * rows :])


def _with_faults(case: Case) -> Iterator[Case]:
    for inject, strengths in FAULTS.items():
        kind = inject.__name__
        for strength in strengths:
            scene = Scene(case.earlier, case.new, seeded(case.source, case.number, kind, strength))
            try:
                fault = inject(scene, strength)
            except NotApplicable:
                continue
            yield Case(case.source, case.origin, case.number, case.earlier, fault.delivery, kind, strength, fault.names)


def _with_changes(case: Case) -> Iterator[Case]:
    for change in CHANGES:
        changed = change(pd.concat([case.new, case.unseen]), seeded(case.source, change.__name__))
        # All deliveries get the same size, so that this one is not cut short.
        rows = min(len(case.new), len(changed))
        earlier = [frame[:rows] for frame in case.earlier]
        yield Case(case.source, "change", 0, earlier, changed[:rows], strength=change.__name__, unseen=changed[rows:])
