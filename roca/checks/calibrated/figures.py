"""The figures that the model weighs. Each is named `topic.view`, and the report adds up the views of one topic.

None is the class balance or the class count. Most causal sets that are at hand are numbers cut at a quantile, so the
model would learn that from them.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import scipy

from roca.checks.calibrated import surprises, uncut
from roca.checks.calibrated.evidence import Evidence
from roca.checks.calibrated.result import Weighed
from roca.checks.calibrated.shapes import SHAPES
from roca.checks.calibrated.standing import rank_among_surrogates
from roca.checks.calibrated.statistics import STATISTICS
from roca.checks.calibrated.surrogates import SURROGATES_FOR_THE_MODEL, Null

_TOPICS = {
    "standing": "how the labels rank among arbitrary ones",
    **{statistic.name: f"whether {statistic.title.lower()}" for statistic in STATISTICS},
    **{shape.name: shape.title for shape in SHAPES},
    **surprises.TOPICS,
    **uncut.TOPICS,
    "common_cause": "whether the columns are correlated as effects of the label would be",
    "columns": "the number of columns",
    "signal": "how much of the label can be learnt",
}
# What was found, where it points to anticausal and to causal. The other topics' views pull in different directions.
_FINDINGS = {
    "standing": ("the labels stand out among arbitrary ones", "the labels do not stand out among arbitrary ones"),
    "association": ("clusters agree with the labels", "clusters agree little with the labels"),
    "gap": ("the classes part where rows are sparse", "no clear gap lies between the classes"),
    "mixture": ("the classes describe the density", "the classes tell little of the density"),
    "decorrelation": (
        "the label explains much of the columns' correlation",
        "the label explains little of the columns' correlation",
    ),
    "common_cause": (
        "the columns are correlated as effects of the label would be",
        "the columns are not correlated as effects of the label would be",
    ),
    "surprises": ("similar rows share their surprising labels", "surprising labels are scattered at random"),
    "thresholds": (
        "the label follows no thresholds on single columns",
        "the label follows thresholds on single columns",
    ),
}
_MEASURES = [*(statistic.name for statistic in STATISTICS), *(shape.name for shape in SHAPES)]
_GAP = _MEASURES.index("gap")
_GAP_RANGE = (1e-4, 0.99)
# Surrogates can all agree, so their deviation gets this share of their mean, and this much.
_RELATIVE_FLOOR = 0.02
_ABSOLUTE_FLOOR = 1e-3
_BETA_RANGE = (-0.5, 2.0)
_WEIGHT_DECIMALS = 3


def measure_figures(evidence: Evidence, null: Null) -> dict[str, float]:
    """Only the first surrogates count, so that no setting but the seed and the sample's size moves the probability."""
    traces = null.traces[:SURROGATES_FOR_THE_MODEL]
    standing = rank_among_surrogates(evidence.trace, traces)
    figures = {"standing.surprise": -np.log(standing.p_value)}
    figures |= {f"{name}.surprise": -np.log(p_value) for name, p_value in standing.p_value_of.items()}

    real = np.concatenate([evidence.trace, evidence.shapes])
    replicas = np.concatenate([evidence.replica_trace, evidence.replica_shapes])
    surrogates = np.hstack([traces, null.shapes])
    usual = surrogates.mean(axis=0)
    deviations = surrogates.std(axis=0) + _RELATIVE_FLOOR * np.abs(usual) + _ABSOLUTE_FLOOR
    beyond_replicas = (real - replicas) / deviations
    for position, name in enumerate(_MEASURES):
        figures[f"{name}.beyond_replicas"] = np.arcsinh(beyond_replicas[position])
        # A statistic grows with the classes, their balance or the columns, so its value says nothing alone.
        if position >= len(STATISTICS):
            figures[f"{name}.real"] = np.arcsinh(real[position])
            figures[f"{name}.surrogates"] = np.arcsinh(usual[position])

    learnable = evidence.signal / (evidence.reach.classes - 1)
    figures |= {
        "gap.beyond_surrogates": np.arcsinh((real[_GAP] - usual[_GAP]) / deviations[_GAP]),
        "gap.over_surrogates": _gap_log_odds(real[_GAP]) - _gap_log_odds(surrogates[:, _GAP]).mean(),
        "association.share": np.clip(evidence.share, 0, 1),
        "common_cause.beta": np.clip(evidence.beta, *_BETA_RANGE),
        "common_cause.upper": np.clip(evidence.beta + 2 * evidence.beta_error, 0, _BETA_RANGE[1]),
        "columns.log": np.log(evidence.columns),
        "signal.root": np.sqrt(min(learnable, 1)),
    }
    return {name: float(figure) for name, figure in (figures | evidence.own_figures).items()}


def _gap_log_odds(gap: np.ndarray) -> np.ndarray:
    """The gap is a share of variance, which is tiny for a rare class. On this scale, a lead counts at any balance."""
    return scipy.special.logit(np.clip(gap, *_GAP_RANGE))


def weigh_by_topic(contributions: Mapping[str, float]) -> list[Weighed]:
    """The weightiest first."""
    log_odds: dict[str, float] = defaultdict(float)
    for name, contribution in contributions.items():
        topic, _ = name.split(".")
        log_odds[topic] += contribution
    weighed = [
        Weighed(
            evidence=_TOPICS[topic],
            finding=_finding(topic, is_anticausal=total > 0),
            points_to="anticausal" if total > 0 else "causal",
            weight=round(abs(total), _WEIGHT_DECIMALS),
        )
        for topic, total in log_odds.items()
    ]
    return sorted(weighed, key=lambda each: -each.weight)


def _finding(topic: str, is_anticausal: bool) -> str:
    if topic in _FINDINGS:
        return _FINDINGS[topic][not is_anticausal]
    return f"the data is like {'anticausal' if is_anticausal else 'causal'} data in {_TOPICS[topic]}"
