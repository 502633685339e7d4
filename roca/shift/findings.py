"""What the two diagnoses share: their thresholds, the two-sample test, and naming the change."""

import numpy as np
from scipy import special

from roca.shift.result import Change, Finding

# A changed mechanism fails gates and orders retraining, night after night, so it needs the stronger evidence.
MECHANISM_ALPHA = 0.001
CAUSE_ALPHA = 0.01
# With enough rows any difference is significant. Smaller ones than these are not reported.
MIN_OFFSET = 0.1
MIN_POINTS = 0.02


def finding(p_value: float, alpha: float, effect: float, floor: float, detail: str) -> Finding:
    status = "changed" if p_value < alpha and abs(effect) >= floor else "no_change_found"
    return Finding(status=status, p_value=p_value, effect=effect, detail=detail)


def hotelling(white: np.ndarray, is_new: np.ndarray) -> float:
    """The p-value for equal means, of features that are white over both samples together."""
    rows, width = white.shape
    if not width:
        return 1.0
    explained = is_new.mean() * (1 - is_new.mean()) * np.square(white[is_new].mean(0) - white[~is_new].mean(0)).sum()
    return float(special.betaincc(width / 2, (rows - width - 1) / 2, min(explained, 1.0)))


def name_change(cause: Finding, mechanism: Finding) -> Change:
    if mechanism.status == "changed":
        return "both" if cause.status == "changed" else "mechanism"
    if cause.status == "changed":
        return "cause"
    return "undetermined" if "not_tested" in (cause.status, mechanism.status) else "none"
