"""Audit the cases with as many draws as an audit makes, each by the model that has not seen its family."""

from collections.abc import Sequence

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.verdict.case import Case
from benchmarks.verdict.fitting import folds
from benchmarks.verdict.measuring import audit
from benchmarks.verdict.reporting import is_set_aside, tallies
from roca.learning.direction_model import DirectionModel

_KINDS = ("real", "control")


def _audited(case: Case, model: DirectionModel, seed: int) -> dict[str, object]:
    result = audit(case, model, seed)
    found = {"probability": result.anticausal_probability, "verdict": result.verdict, "draws": result.draws}
    return {"family": case.family, "name": case.name, "kind": case.kind, "truth": case.truth, "seed": seed} | found


def audit_all(cases: Sequence[Case], table: pd.DataFrame) -> pd.DataFrame:
    """The real sets are audited again with another seed."""
    models = {family: model for held_out, model in folds(table) for family in held_out["family"]}
    runs = [(case, 0) for case in cases if case.kind in _KINDS] + [(case, 1) for case in cases if case.kind == "real"]
    jobs = (delayed(_audited)(case, models[case.family], seed) for case, seed in runs)
    return pd.DataFrame(Parallel(n_jobs=-1, verbose=1)(jobs))


def print_audits(audits: pd.DataFrame) -> None:
    for title, own in {"all families": audits, "those set aside": audits[audits["family"].map(is_set_aside)]}.items():
        print(f"\nAudited, {title}", tallies(own[own["seed"] == 0]).to_string(), sep="\n")
        verdicts = own[own["kind"] == "real"].groupby("name")["verdict"].nunique()
        print(f"Another seed changes {(verdicts > 1).sum()} of {len(verdicts)} verdicts.")
        print(f"An audit makes {own['draws'].mean():.1f} draws on average, and {own['draws'].median():.0f} typically.")
