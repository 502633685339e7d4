"""Count and draw the cross-validated verdicts. Each table has a column `probability`, which is NaN without signal."""

import zlib
from itertools import pairwise

import numpy as np
import pandas as pd
import scipy
from matplotlib.axes import Axes
from sklearn.metrics import roc_auc_score

from roca.findings.certainty import EVEN, THRESHOLD
from roca.findings.plotting import BLUE, GREY, new_figure, styled, to_svg

_SURE = 0.9
_CERTAINTY_EDGES = (EVEN, 0.65, THRESHOLD, _SURE, 1.0)
_PLOT_INCHES = 3.6


def is_set_aside(family: str) -> bool:
    """The third of the families that no figure, weight or threshold was chosen on."""
    return zlib.crc32(f"aside {family}".encode()) % 3 == 0


def _certainty(table: pd.DataFrame) -> pd.Series:
    return np.maximum(table["probability"], 1 - table["probability"])


def _leans_right(table: pd.DataFrame) -> pd.Series:
    return (table["probability"] > EVEN) == (table["truth"] == "anticausal")


def tally(table: pd.DataFrame) -> dict[str, object]:
    is_decided = _certainty(table) >= THRESHOLD
    is_sure = _certainty(table) >= _SURE
    is_right = _leans_right(table)
    auc = np.nan
    if table["truth"].nunique() > 1:
        auc = roc_auc_score(table["truth"] == "anticausal", table["probability"].fillna(EVEN))
    return {
        "right": (is_decided & is_right).sum(),
        "wrong": (is_decided & ~is_right).sum(),
        "undecided": (~is_decided).sum(),
        "AUC": round(auc, 3),
        "right at 90% or surer": f"{(is_sure & is_right).sum()} of {is_sure.sum()}",
    }


def tallies(table: pd.DataFrame) -> pd.DataFrame:
    """By the kind of case, and for simulations by their direction too."""
    is_simulated = table["kind"].str.contains("simulated|number, control")
    groups = table["kind"].mask(is_simulated, table["kind"] + ": " + table["truth"])
    return pd.DataFrame([tally(cases) | {"kind": kind} for kind, cases in table.groupby(groups)]).set_index("kind")


def calibration_plot(table: pd.DataFrame) -> str:
    """Stated against observed certainty, as SVG."""
    is_real = table["kind"] == "real"
    panels = {"Real data sets": table[is_real], "Their other forms, controls and simulations": table[~is_real]}
    with styled():
        figure = new_figure(_PLOT_INCHES, top=0.92, wspace=0.08)
        for axes, (title, cases) in zip(figure.subplots(1, 2, sharey=True), panels.items(), strict=True):
            axes.plot([EVEN, 1], [EVEN, 1], color=GREY, linestyle="--")
            for low, high in pairwise(_CERTAINTY_EDGES):
                band = cases[_certainty(cases).between(low, high, inclusive="right")]
                _draw_band(axes, _certainty(band).mean(), int(_leans_right(band).sum()), len(band))
            axes.set(title=title, xlabel="Stated certainty", ylabel="Share that was right", ylim=(0.2, 1.02))
            axes.xaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
            axes.yaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
            axes.label_outer()
        return to_svg(figure)


def _draw_band(axes: Axes, stated: float, right: int, cases: int) -> None:
    """A point with its 95% interval."""
    interval = scipy.stats.binomtest(right, cases).proportion_ci(method="wilson")
    axes.plot([stated, stated], interval, color=BLUE, linewidth=1)
    axes.plot(stated, right / cases, "o", color=BLUE)
    axes.annotate(f"{right} of {cases}", (stated, interval.low), (0, -11), textcoords="offset points", ha="center")
