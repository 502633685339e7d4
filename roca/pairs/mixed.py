"""A category and a number. Either each category shifts one hump of noise, or the number has one hump and tilts the
categories' chances."""

import warnings

import numpy as np
from scipy import optimize

# Bounds on the log of the scale, on the skew, and on the log of the tails' lightness.
_SHAPE_BOUNDS = [(None, None), (-8, 4), (-3, 3), (-1.5, 2)]
_INVERSE_PENALTY = 1000
# A category's deviation leans on that of all, as if on so many more rows.
_BORROWED_ROWS = 5


def length_from_category(codes: np.ndarray, numbers: np.ndarray) -> float:
    """The nats that it takes to write down the model, and then all pairs. The noise may widen with the category."""
    counts = np.bincount(codes)
    residuals = numbers - (np.bincount(codes, numbers) / counts)[codes]
    squares = np.bincount(codes, np.square(residuals))
    spread = np.sqrt((squares + _BORROWED_ROWS * residuals.var()) / (counts + _BORROWED_ROWS))[codes]
    of_figures = (len(counts) - 1) / 2 * np.log(len(codes))
    widening = _length_of_hump(residuals / spread) + np.log(spread).sum() + of_figures
    return float(-counts @ np.log(counts / len(codes)) + 2 * of_figures + min(_length_of_hump(residuals), widening))


def length_from_number(codes: np.ndarray, numbers: np.ndarray) -> float:
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings(action="ignore"):
        model = LogisticRegression(C=_INVERSE_PENALTY, max_iter=300).fit(numbers[:, None], codes)
    chances = model.predict_proba(numbers[:, None])[np.arange(len(codes)), codes]
    return float(_length_of_hump(numbers) - np.log(chances + 1e-300).sum() + codes.max() * np.log(len(codes)))


def _length_of_hump(values: np.ndarray) -> float:
    """Under the likeliest sinh-arcsinh distribution, which has any skew and tails (Jones and Pewsey 2009)."""
    deviation = values.std()
    values = (values - values.mean()) / deviation

    def length(shape: np.ndarray) -> float:
        centre, log_scale, skew, log_tails = shape
        z = (values - centre) / np.exp(log_scale)
        inner = np.clip(np.exp(log_tails) * np.arcsinh(z) - skew, -30, 30)
        log_slopes = np.log(np.cosh(inner)) + log_tails - log_scale - np.log1p(np.square(z)) / 2
        return float(np.sum(np.square(np.sinh(inner)) / 2 - log_slopes))

    best = optimize.minimize(length, np.zeros(len(_SHAPE_BOUNDS)), method="L-BFGS-B", bounds=_SHAPE_BOUNDS)
    return float(best.fun + len(values) * np.log(deviation))
