"""How the trial of unlabelled data is shown."""

import numpy as np

from roca.checks.base import Background, Line, Section
from roca.checks.unlabelled.result import SemiSupervisedResult
from roca.plotting import BLUE, GREY, new_figure, styled, to_svg

_OUTCOMES = {"helps": "helped", "hurts": "hurt", "no_clear_gain": "made no clear difference"}


def _sentence(trial: SemiSupervisedResult) -> str:
    if trial.gain is None or trial.interval is None:
        return f"This check did not run. {trial.reason}"
    low, high = trial.interval
    points = f"{100 * trial.gain:+.1f} points of accuracy ({100 * low:+.1f} to {100 * high:+.1f})"
    return f"Unlabelled rows {_OUTCOMES[trial.outcome]} here: {points}."


def _summarise(trial: SemiSupervisedResult, background: Background) -> list[Line]:
    return [Line("Unlabelled data", _sentence(trial))]


@styled()
def _draw(trial: SemiSupervisedResult, background: Background) -> dict[str, str]:
    if not trial.budgets:
        return {}
    gain = 100 * np.array([budget.gain for budget in trial.budgets])
    upper = 100 * np.array([max(budget.interval) for budget in trial.budgets])
    names = [f"{budget.labels} labels ({budget.supervised:.0%} right without)" for budget in trial.budgets]
    figure = new_figure(2.2)
    axes = figure.subplots()
    axes.axhline(0, color=GREY, linestyle="--")
    axes.errorbar(names, gain, upper - gain, fmt="o", color=BLUE, capsize=4)
    axes.set(xlabel="Labels kept", ylabel="Gain in accuracy, points", xlim=(-0.5, len(names) - 0.5))
    return {"gain": to_svg(figure)}


SECTION = Section(
    rank=40,
    template="unlabelled/section.html",
    summarise=_summarise,
    draw=_draw,
    variables=lambda trial: {"sentence": _sentence(trial)},
)
