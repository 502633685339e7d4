"""Which of two variables causes the other."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from roca.findings.certainty import from_log_odds, log_odds
from roca.pairs.evidence import ALPHA, Evidence, Model, gather_evidence
from roca.pairs.inputs import complete_variables, finite_rows
from roca.runtime.seeding import stream
from roca.settings import Frozen

Way = Literal["x->y", "y->x", "undecided"]
_WAYS: tuple[Way, Way] = ("x->y", "y->x")
_MAX_ROWS = 2000
# A way that is at least this probable is the answer.
_DECIDED = 0.6
# The weights come from simulations, which real pairs resemble only so far, and less where no model fits them.
_SUREST = 0.95
_SUREST_WITHOUT_A_FIT = 0.7

_BOTH_WAYS = "The evidence is weak, or points both ways."
_HINTED = (
    "No model fits clearly better one way. As a share of its range, the effect is easier to predict than the cause, "
    "which is weak evidence."
)
_MODELS: dict[Model, str] = {
    "additive": "Additive noise",
    "widening": "Noise that widens with the cause",
    "post-nonlinear": "Additive noise, followed by a distortion,",
    "discrete": "One noise for all values of the cause",
    "category and number": "A simple model",
}


class PairDirection(Frozen):
    """The answer of `infer_direction`, with its evidence.

    Parameters
    ----------
    direction : {"x->y", "y->x", "undecided"}
        Which variable causes the other.
    probability : float
        That x causes y, if one of them causes the other.
    reason : str
        Why, in words.
    model : str or None
        The one that fits best in the direction named: "additive", "widening", "post-nonlinear", "discrete" or
        "category and number". It is None where no model decides.
    model_fits : bool
        Whether a model decides, and its noise is independent of the cause. If not, the answer is weak evidence.
    dependence, p_values : dict of str to float
        For "x->y" and "y->x", the test that the best model's noise is independent of the cause. Its statistic is
        n · HSIC, or χ² for the discrete model. Both are empty where there is no such test.
    rows : int
        How many rows were used.

    Examples
    --------
    >>> from roca.pairs import infer_direction
    >>> found = infer_direction(range(50), range(0, 100, 2))
    >>> found.direction, found.probability
    ('undecided', 0.5)
    >>> found.reason
    'Each variable is an exact linear function of the other.'
    """

    direction: Way
    probability: float = Field(description="That x causes y, if one of them causes the other.")
    reason: str
    model: Model | None = Field(description="The one that fits best in the direction named.")
    model_fits: bool = Field(description="Whether the noise is independent in the direction named. If not, be wary.")
    dependence: dict[str, float] = Field(description="Each way's n · HSIC, or χ², between cause and noise.")
    p_values: dict[str, float] = Field(description="Each way's test that the noise is independent of the cause.")
    rows: int


def infer_direction(x: ArrayLike, y: ArrayLike, *, seed: int = 0) -> PairDirection:
    """Find the direction in which the effect is a function of the cause and of an independent noise.

    Parameters
    ----------
    x, y : array_like of shape (rows,)
        Numbers, or categories such as text. Rows with a missing or infinite value are left out, and at most 2,000 of
        the rest are used.
    seed : int
        Seeds the sample of rows and the breaking of ties.

    Returns
    -------
    PairDirection
        "x->y", "y->x" or "undecided", with the probability, the reason and the evidence.

    Raises
    ------
    InputError
        If a variable is constant or has over 50 categories, the lengths differ, or fewer than 10 rows are complete.

    Examples
    --------
    >>> import numpy as np
    >>> from roca.pairs import infer_direction
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-2, 2, 200)
    >>> y = x**3 + rng.normal(0, 0.5, 200)
    >>> infer_direction(x, y).direction
    'x->y'
    """
    evidence, rows = measure_pair(x, y, seed)
    # Between real numbers, a small lead of one model is as often the work of its misfit.
    is_hinted = evidence.hint is not None and abs(evidence.log_odds) < log_odds(_SUREST)
    lead = evidence.log_odds_by_hint if is_hinted else evidence.log_odds
    side = int(lead < 0)
    fits = not is_hinted and bool(evidence.tests) and evidence.tests[side].p_value > ALPHA
    # The odds approach their bound smoothly, so that weak evidence stays weak.
    bound = log_odds(_SUREST if fits else _SUREST_WITHOUT_A_FIT)
    odds = bound * np.tanh(lead / bound)
    is_decided = abs(odds) >= log_odds(_DECIDED)
    model = evidence.models[side] if is_decided and not is_hinted else None
    return PairDirection(
        direction=_WAYS[side] if is_decided else "undecided",
        probability=from_log_odds(odds),
        reason=_reason(model, fits, bool(evidence.tests)) if is_decided else evidence.obstacle or _BOTH_WAYS,
        model=model,
        model_fits=is_decided and fits,
        dependence={way: test.statistic for way, test in zip(_WAYS, evidence.tests, strict=False)},
        p_values={way: test.p_value for way, test in zip(_WAYS, evidence.tests, strict=False)},
        rows=rows,
    )


def measure_pair(x: ArrayLike, y: ArrayLike, seed: int) -> tuple[Evidence, int]:
    """Also gives the number of rows that were used."""
    first, second = complete_variables(x, y)
    rows = stream(seed, "direction").permutation(len(first.values))[:_MAX_ROWS]
    # They are checked again, because a variable can be constant in the sample alone.
    x, y = finite_rows(x=first.values[rows], y=second.values[rows])
    return gather_evidence(first._replace(values=x), second._replace(values=y), seed), len(rows)


def _reason(name: Model | None, fits: bool, is_tested: bool) -> str:
    if name is None:
        return _HINTED
    model = _MODELS[name]
    if fits:
        return f"{model} fits this way, and leaves the noise independent of the cause."
    if not is_tested:
        return f"{model} describes the pair better this way. That is weak evidence."
    return (
        "The noise depends less on the cause this way, but is not independent of it. That is weak evidence: "
        "none of the models fits, or a third variable causes both."
    )
