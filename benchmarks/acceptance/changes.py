"""Changes in the world, which are no fault of a delivery. Each takes a table of unseen rows, and gives changed ones."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.acceptance.faults import LABEL, LABELLER

TILT = 0.75
OFFSET = 0.5
CHANGED_RULE_ABOVE = 0.7


def _position(rows: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Each row's standardised position along a random direction."""
    ranks = pd.get_dummies(rows.drop(columns=[LABEL, LABELLER])).rank(pct=True).fillna(0.5).to_numpy()
    position = ranks @ rng.normal(size=ranks.shape[1])
    return (position - position.mean()) / position.std()


def _thinned(rows: pd.DataFrame, weights: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    return rows[rng.random(len(rows)) < weights / np.quantile(weights, 0.9)]


def class_shares(rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """About half of the classes become five times rarer."""
    classes = rng.permutation(rows[LABEL].unique().tolist())
    return _thinned(rows, np.where(rows[LABEL].isin(classes[::2]), 0.2, 1), rng)


def tilted_inputs(rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return _thinned(rows, np.exp(TILT * _position(rows, rng)), rng)


def moved_columns(rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A quarter of the numeric columns move by half a deviation, apart from their zeros."""
    names = rng.permutation(rows.select_dtypes("number").columns.tolist())[::4]
    return rows.assign(**{name: rows[name] + OFFSET * rows[name].std() * (rows[name] != 0) for name in names})


def changed_rule(rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """In a region that holds 30% of the rows, every row gets the next class."""
    classes = sorted(rows[LABEL].unique())
    following = rows[LABEL].map(dict(zip(classes, [*classes[1:], classes[0]], strict=True)))
    features = rows.columns.drop([LABEL, LABELLER])
    ranks = rows[rng.choice([name for name in features if rows[name].nunique() > 2] or features)].rank(pct=True)
    return rows.assign(**{LABEL: rows[LABEL].mask(ranks > CHANGED_RULE_ABOVE, following)})


CHANGES: list[Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]] = [
    class_shares,
    tilted_inputs,
    moved_columns,
    changed_rule,
]
