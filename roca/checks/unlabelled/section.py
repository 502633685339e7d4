"""How the trial of unlabelled data is shown."""

from roca.checks.base import Background, Line, Section
from roca.checks.unlabelled.result import SemiSupervisedResult
from roca.findings.picture import Bar, Picture

_OUTCOMES = {"helps": "helped", "hurts": "hurt", "no_clear_gain": "made no clear difference"}


def _sentence(trial: SemiSupervisedResult) -> str:
    if trial.gain is None or trial.interval is None:
        return f"This check did not run. {trial.reason}"
    low, high = trial.interval
    points = f"{100 * trial.gain:+.1f} points of accuracy ({100 * low:+.1f} to {100 * high:+.1f})"
    return f"Unlabelled rows {_OUTCOMES[trial.outcome]} here: {points}."


def _summarise(trial: SemiSupervisedResult, background: Background) -> list[Line]:
    return [Line("Unlabelled data", _sentence(trial))]


def _gains(trial: SemiSupervisedResult) -> Picture:
    bars = [
        Bar(
            f"{budget.labels:,} labels ({budget.supervised:.0%} right without)",
            budget.gain,
            stands_out=True,
            interval=budget.interval,
        )
        for budget in trial.budgets
    ]
    key = "Each line is a 95% interval over ten draws."
    return Picture("Points of accuracy gained from unlabelled rows", "points", bars, key)


SECTION = Section(
    rank=40,
    template="unlabelled/section.html",
    summarise=_summarise,
    variables=lambda trial: {"sentence": _sentence(trial), "gains": _gains(trial)},
)
