"""Run `roca.compare` on sound and faulty deliveries: python -m benchmarks.acceptance DATA SPLIT

DATA holds the folders streams, tabular and mixed. SPLIT is tuning, held_out or further.
"""

import multiprocessing
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import roca
from benchmarks.acceptance.advice import MIN_UNSEEN_ROWS, regret
from benchmarks.acceptance.cases import Case, Split, cases
from benchmarks.acceptance.faults import LABEL, LABELLER

POINT = 0.01


@dataclass(frozen=True)
class Result:
    source: str
    origin: str
    number: int
    kind: str | None
    strength: str
    decision: str
    is_named: bool
    cause: str
    # What the recommended option loses against the best, on rows that RoCA has not seen.
    regret: float | None
    regret_of_keeping: float | None


def judge(case: Case) -> Result:
    # No fault depends on the direction, so the audit for it is spared where one was injected.
    direction = "causal" if case.kind else None
    with threadpool_limits(1):
        found = roca.compare(case.earlier, case.new, LABEL, direction, roles={LABELLER: "labeller"})
        recommended = found.score.recommended if found.score else None
        can_be_tried = recommended and case.unseen is not None and len(case.unseen) >= MIN_UNSEEN_ROWS
        regrets = regret(case) if can_be_tried else {}
    alarms = [problem for problem in found.problems if problem.decision != "accept"]
    return Result(
        source=case.source,
        origin=case.origin,
        number=case.number,
        kind=case.kind,
        strength=str(case.strength),
        decision=found.decision,
        is_named=any(problem.kind == case.kind and set(case.names) <= set(problem.names) for problem in alarms),
        cause=f"{alarms[0].kind}: {alarms[0].sentence}" if alarms else "",
        regret=regrets.get(recommended),
        regret_of_keeping=regrets.get("keep"),
    )


def share(title: str, holds: pd.Series) -> None:
    print(f"{title}: {holds.sum()} of {len(holds)} ({holds.mean():.1%})")


def report_faults(faults: pd.DataFrame) -> None:
    for by in (["kind", "strength"], "kind", "origin"):
        groups = faults.groupby(by)
        print(groups[["caught", "is_named", "rejected"]].mean().round(3).assign(cases=groups.size()).to_string())
    share("Faults not accepted", faults["caught"])
    share("Faults given their kind and name", faults["is_named"])


def report_sound_deliveries(sound: pd.DataFrame) -> None:
    print(pd.crosstab([sound["origin"], sound["strength"]], sound["decision"], margins=True).to_string())
    streams = sound[sound["origin"] == "stream"]
    print(pd.crosstab(streams["source"], streams["decision"]).to_string())
    for origin, tried in sound.dropna(subset="regret").groupby("origin"):
        share(f"Advice within a point of the best option, {origin}", tried["regret"] <= POINT)
        share("  always keeping the model", tried["regret_of_keeping"] <= POINT)
    for alarm in sound[sound["caught"]].itertuples():
        print(alarm.decision, alarm.source, alarm.origin, alarm.number, alarm.cause)


def main(data: str, split: Split) -> None:
    with multiprocessing.Pool() as pool:
        results = list(pool.imap(judge, cases(Path(data), split)))
    table = pd.DataFrame([asdict(result) for result in results])
    table = table.assign(caught=table["decision"] != "accept", rejected=table["decision"] == "reject")
    if table["kind"].notna().any():
        report_faults(table[table["kind"].notna()])
    report_sound_deliveries(table[table["kind"].isna()])


if __name__ == "__main__":
    main(*sys.argv[1:])
