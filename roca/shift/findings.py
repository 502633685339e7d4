"""What the causal and the anticausal tests share: their thresholds, the two-sample test, and naming the change."""

from typing import Literal

import numpy as np
import scipy
from pydantic import Field

from roca.settings import Frozen
from roca.shift.descriptors import whitened

Change = Literal["none", "cause", "mechanism", "both", "undetermined"]

# A changed mechanism fails gates and orders retraining, night after night, so it needs the stronger evidence.
MECHANISM_ALPHA = 0.001
CAUSE_ALPHA = 0.01

# With enough rows any difference is significant. Smaller ones than these are not reported:
# an offset in standard deviations, and a share of the rows.
MIN_OFFSET = 0.1
MIN_SHARE = 0.02

# Fewer rows than this on a side are too few to test.
MIN_ROWS = 30

# Tests of means keep at most one direction for this many rows, so that the covariance is well estimated.
ROWS_PER_DIRECTION = 10


class Finding(Frozen):
    """One test: of the cause's distribution, or of the mechanism."""

    status: Literal["changed", "no_change_found", "not_tested"]
    p_value: float | None = None
    effect: float | None = None
    detail: str = Field(description="What the effect measures, or why there was no test.")


def judge(*, p_value: float, alpha: float, effect: float, min_effect: float, detail: str) -> Finding:
    """Report a change if it is both significant and large enough to matter. `detail` says what the effect measures."""
    has_changed = p_value < alpha and abs(effect) >= min_effect
    status = "changed" if has_changed else "no_change_found"
    return Finding(status=status, p_value=p_value, effect=effect, detail=detail)


def not_tested(reason: str) -> Finding:
    return Finding(status="not_tested", detail=reason)


def hotelling_p_value(features: np.ndarray, is_new: np.ndarray) -> float:
    """Hotelling's test that `features`, (rows, columns), have the same mean in both samples."""
    white = whitened(features, len(is_new) // ROWS_PER_DIRECTION)
    rows, directions = white.shape
    if directions == 0:
        return 1.0
    # The features are white over both samples together, so this is the share of variance that lies between the two.
    # Under equal means it has a beta distribution.
    new_share = is_new.mean()
    offset = white[is_new].mean(axis=0) - white[~is_new].mean(axis=0)
    explained = new_share * (1 - new_share) * np.square(offset).sum()
    return float(scipy.stats.beta.sf(min(explained, 1.0), directions / 2, (rows - directions - 1) / 2))


def name_change(cause: Finding, mechanism: Finding) -> Change:
    """Say which part of the data changed. It is "none" only if both parts were tested."""
    if cause.status == "changed" and mechanism.status == "changed":
        return "both"
    if mechanism.status == "changed":
        return "mechanism"
    if cause.status == "changed":
        return "cause"
    if "not_tested" in (cause.status, mechanism.status):
        return "undetermined"
    return "none"
