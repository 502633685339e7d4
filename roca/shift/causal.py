"""Where the features produce the label: did P(X) move, or P(Y|X)?"""

import warnings

import numpy as np
from scipy import special

from roca.linear_algebra import squared_norms
from roca.shift.findings import CAUSE_ALPHA, MECHANISM_ALPHA, MIN_OFFSET, MIN_POINTS, finding, hotelling
from roca.shift.overlap import MIN_ROWS
from roca.shift.pooled import Pooled, whitened
from roca.shift.result import Finding

_MAX_WEIGHT = 20


def inputs_moved(features: np.ndarray, is_new: np.ndarray) -> Finding:
    p_value = hotelling(whitened(features, len(is_new) // 10), is_new)
    offset = np.abs(features[is_new].mean(axis=0) - features[~is_new].mean(axis=0)).max()
    return finding(p_value, CAUSE_ALPHA, offset, MIN_OFFSET, "the largest offset of a feature, in sd")


def outside_support(x: np.ndarray, is_new: np.ndarray) -> float:
    """The share of new rows, beyond the 1% that chance gives, further from the reference than its own rows lie."""
    old, distances = x[~is_new], []
    for start in range(0, len(x), 512):
        rows = x[start : start + 512]
        squares = squared_norms(rows)[:, None] + squared_norms(old) - 2 * (rows @ old.T)
        # A reference row's nearest is itself.
        nearest = np.partition(squares, 1, axis=1)
        distances.append(np.where(is_new[start : start + 512], nearest[:, 0], nearest[:, 1]))
    apart = np.concatenate(distances)
    return max(0.0, float((apart[is_new] > np.quantile(apart[~is_new], 0.99) + 1e-3).mean()) - 0.01) / 0.99


def rule_changed(features: np.ndarray, probabilities: np.ndarray, y: np.ndarray, is_new: np.ndarray) -> Finding:
    """Does the reference's model err more, or less, than it does on reference rows that look like the new ones?"""
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings(action="ignore"):
        odds = LogisticRegression(C=0.05, class_weight="balanced").fit(features, is_new).decision_function(features)
    # Where the reference has no rows, errors say nothing about the rule.
    shared = odds < np.log(_MAX_WEIGHT)
    if min((shared & is_new).sum(), (shared & ~is_new).sum()) < MIN_ROWS:
        return Finding(status="not_tested", detail="too few labelled new rows resemble the reference's")
    probabilities, y, is_new, odds = probabilities[shared], y[shared], is_new[shared], odds[shared]
    wrong, confidence = (probabilities.argmax(axis=1) != y).astype(float), probabilities.max(axis=1)
    bands = np.searchsorted(np.unique(np.quantile(confidence, np.linspace(0.1, 0.9, 9))), confidence)
    excess = variance = counted = 0.0
    for band in np.unique(bands):
        old, new = wrong[(bands == band) & ~is_new], wrong[(bands == band) & is_new]
        if len(old) and len(new):
            weights = np.exp(odds[(bands == band) & ~is_new])
            weights /= weights.sum()
            rate = (len(old) * (weights @ old) + new.sum() + 0.5) / (len(old) + len(new) + 1)
            excess += len(new) * (new.mean() - weights @ old)
            variance += len(new) ** 2 * rate * (1 - rate) * (1 / len(new) + weights @ weights)
            counted += len(new)
    if counted < MIN_ROWS:
        return Finding(status="not_tested", detail="too few labelled new rows resemble the reference's")
    p_value = 2 * special.ndtr(-abs(excess) / np.sqrt(variance))
    return finding(p_value, MECHANISM_ALPHA, excess / counted, MIN_POINTS, "the change in the old model's error rate")


def where_labels_changed(pooled: Pooled, predicted: np.ndarray) -> str | None:
    """The region, of one or two conditions, where the old model's errors rose most."""
    from sklearn.tree import DecisionTreeRegressor

    x, origins = pooled.encoded()
    wrong, is_new = (predicted != pooled.y).astype(float), pooled.is_new
    if not wrong[is_new].any():
        return None
    pairs, counts = np.unique(np.c_[predicted, pooled.y][is_new & (wrong > 0)], axis=0, return_counts=True)
    was, now = (pooled.classes[place] for place in pairs[counts.argmax()])
    commonest = f"Most often, rows that would have been {was!r} are now {now!r}."
    named = [i for i, (name, _) in enumerate(origins) if pooled.columns[name].ndim == 1]
    if not named:
        return commonest
    # Its mean over any region is the new error rate there less the old one.
    rise = (wrong - wrong.mean()) * np.where(is_new, 1 / is_new.mean(), -1 / (1 - is_new.mean()))
    model = DecisionTreeRegressor(max_depth=2, min_samples_leaf=0.08, random_state=0).fit(x[:, named], rise)
    leaves, tree = model.apply(x[:, named]), model.tree_
    inside = leaves == max(np.unique(leaves), key=lambda leaf: tree.value[leaf].item())
    path, conditions = model.decision_path(x[inside][:1, named]).indices, []
    for node in path[:-1]:
        column = named[tree.feature[node]]
        (name, category), above = origins[column], x[:, column] > tree.threshold[node]
        if category is not None:
            conditions.append(f"{name} {'is' if above[inside][0] else 'is not'} {category!r}")
        else:
            conditions.append(
                f"{name} {'>' if above[inside][0] else '≤'} {np.nanmax(pooled.columns[name][~above]):.4g}"
            )
    if not (conditions and (inside & is_new).any() and (inside & ~is_new).any()):
        return commonest
    before, after = wrong[inside & ~is_new].mean(), wrong[inside & is_new].mean()
    return f"Where {' and '.join(conditions)}, the old model's error went from {before:.0%} to {after:.0%}. {commonest}"
