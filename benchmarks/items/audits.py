"""Audit a stream's deliveries as the command does. Before each of the last ones, audit its faulty forms."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.acceptance.cases import seeded
from benchmarks.items.damage import EDITS
from benchmarks.items.sets import Stream
from data_catalog.catalog.entry import Overrides
from data_catalog.catalog.jobs import Job, Request, find_job
from data_catalog.storage.locations import Location
from flows.run.arrivals import audit_arrivals
from flows.run.delivery import examine
from flows.run.intake import list_deliveries
from flows.run.supervisor import Supervisor
from roca.findings.flags import FLAGS
from roca.findings.problem import OF_ITEMS, Kind
from roca.runtime.executor import Executor

SHARES = (0.05, 0.15)
_FAULTY_DELIVERIES = 2
_LEAST_FOUND = 0.25
_IMAGE_SIZE = 112
# The direction is not measured here.
_SMALL_TESTS = {"bootstraps": 2, "surrogates": 59, "semi_supervised": False}


@dataclass(frozen=True)
class Audited:
    stream: str
    # That of the kinds of fault, or "sound".
    group: str
    fault: str
    share: float
    rows: int
    is_accepted: bool
    is_named: bool
    # The rows that are faulty, those that are flagged for such a fault, and those that are both.
    faulty: int
    flagged: int
    found: int
    said: str


def audit_stream(
    executor: Executor, stream: Stream, damage: Mapping[str, Mapping[str, Callable]], store: Path
) -> Iterator[Audited]:
    """`damage` holds groups of kinds. The store keeps the vectors for the next run."""
    store.joinpath("datasets").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory(dir=store / "datasets") as history:
        auditor = _Auditor(executor, stream, Path(folder), store, name=Path(history).name.strip("_"))
        for number, delivery in enumerate(stream.deliveries):
            if number >= max(3, len(stream.deliveries) - _FAULTY_DELIVERIES):
                yield from auditor.faulty_forms(number, damage)
            yield auditor.publish(number, delivery)


@dataclass(frozen=True)
class _Auditor:
    executor: Executor
    stream: Stream
    folder: Path
    store: Path
    name: str

    def faulty_forms(self, number: int, damage: Mapping[str, Mapping[str, Callable]]) -> Iterator[Audited]:
        delivery = self.stream.deliveries[number]
        for group, kinds in damage.items():
            for fault, spoil in kinds.items():
                rng = seeded(self.stream.name, number, fault)
                spoilt = _spoilt(delivery[: round(max(SHARES) * len(delivery))], spoil, rng)
                for share in SHARES:
                    yield self._examine(delivery, spoilt[: round(share * len(delivery))], group, fault, OF_ITEMS)
        earlier = pd.concat(self.stream.deliveries[:number])
        for fault, edit in EDITS[self.stream.kind].items():
            rng = seeded(self.stream.name, number, fault)
            copies = _spoilt(earlier.sample(round(max(SHARES) * len(delivery)), random_state=rng), edit, rng)
            yield self._examine(delivery, copies, "resent", fault, ("resent",))

    def publish(self, number: int, delivery: pd.DataFrame) -> Audited:
        report = audit_arrivals(self.executor, self._job(f"{number}", delivery), Supervisor()).report
        assert report, "a one-off audit always publishes"
        said = " ".join(problem.sentence for problem in report.problems if problem.decision != "accept")
        is_accepted = report.decision == "accept"
        resent = sum(problem.rows or 0 for problem in report.problems if problem.kind == "resent")
        return Audited(self.stream.name, "sound", f"{number}", 0, len(delivery), is_accepted, False, 0, resent, 0, said)

    def _examine(
        self, delivery: pd.DataFrame, faulty: pd.DataFrame, group: str, fault: str, kinds: tuple[Kind, ...]
    ) -> Audited:
        intake = list_deliveries(self._job("faulty", pd.concat([faulty, delivery[len(faulty) :]])))
        examined = examine(self.executor, intake, intake.first, Location.of(str(self.folder / "staging")))
        problems = [problem for problem in examined.report.problems if problem.decision != "accept"]
        flags = examined.findings.rows[FLAGS].to_pandas()
        flags = flags[flags["kind"].isin(kinds)].drop_duplicates(["file", "row"])
        is_faulty = np.isin(flags["file"], ["0.parquet"] + ["1.parquet"] * (len(faulty) > 0.1 * len(delivery)))
        return Audited(
            stream=self.stream.name,
            group=group,
            fault=fault,
            share=round(len(faulty) / len(delivery) / 0.05) * 0.05,
            rows=len(delivery),
            is_accepted=not problems,
            # A finding about other rows names nothing.
            is_named=any(problem.kind in kinds for problem in problems)
            and is_faulty.sum() >= _LEAST_FOUND * len(faulty),
            faulty=len(faulty),
            flagged=len(flags),
            found=int(is_faulty.sum()),
            said=" ".join(problem.sentence for problem in problems),
        )

    def _job(self, name: str, delivery: pd.DataFrame) -> Job:
        """The rows that may be faulty have files of their own, so that the others are embedded only once."""
        source = self.folder / name
        source.mkdir(exist_ok=True)
        ends = [0, *(round(share * len(delivery)) for share in SHARES), len(delivery)]
        for number in range(len(ends) - 1):
            delivery[ends[number] : ends[number + 1]].to_parquet(source / f"{number}.parquet", index=False)
        keys = {"label": "label", self.stream.kind: "item", "test": _SMALL_TESTS, "embedding": {"examples": False}}
        if self.stream.kind == "image":
            keys["embedding"] |= {"image_size": _IMAGE_SIZE}
        return find_job(Request(str(source), name=self.name, store=str(self.store), overrides=Overrides.of(keys)))


def _spoilt(rows: pd.DataFrame, spoil: Callable, rng: np.random.Generator) -> pd.DataFrame:
    return rows.assign(item=[spoil(item, rng) for item in rows["item"]])
