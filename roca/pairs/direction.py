"""Which of two numeric variables causes the other."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from roca.pairs.additive_noise import Fitting, fit_additive_noise
from roca.pairs.hsic import independence_test
from roca.pairs.inputs import finite_rows
from roca.seeding import stream
from roca.settings import Frozen

_ALPHA = 0.01
_TESTED_ROWS = 1000


class PairDirection(Frozen):
    direction: Literal["x->y", "y->x", "undecided"]
    reason: str
    model_fits: bool = Field(description="Whether the noise is independent in the direction named. If not, be wary.")
    dependence: dict[str, float] = Field(description="Each way's n · HSIC between cause and residual, once minimised.")
    p_values: dict[str, float] = Field(description="Each way's test that the least-squares residuals are independent.")
    rows: int


def infer_direction(x: Any, y: Any, *, seed: int = 0) -> PairDirection:
    """The direction in which effect = φ(cause) + noise leaves the noise less dependent on the cause."""
    columns = finite_rows(x=x, y=y)
    rows = stream(seed, "direction").permutation(len(columns[0]))[:_TESTED_ROWS]
    x, y = finite_rows(**{name: _standard(column)[rows] for name, column in zip("xy", columns, strict=True)})
    ways = {"x->y": (x, y), "y->x": (y, x)}

    def test(way: str, method: Fitting) -> tuple[float, float]:
        model = fit_additive_noise(*ways[way], method=method, seed=seed)
        return independence_test(model.causes, model.residuals)

    p_values = {way: test(way, "least_squares")[1] for way in ways}
    dependence = {way: test(way, "hsic")[0] for way in ways}
    passing = [way for way in ways if p_values[way] > _ALPHA]
    direction = passing[0] if len(passing) == 1 else min(ways, key=dependence.__getitem__)
    reason = "The noise is independent of the cause in this direction only."
    if min(len(np.unique(x)), len(np.unique(y))) < 3:
        direction, reason = "undecided", "A variable with two values has no noise model. `roca audit` handles classes."
    elif abs(np.corrcoef(x, y)[0, 1]) > 1 - 1e-9:
        direction, reason = "undecided", "Each variable is an exact linear function of the other."
    elif len(passing) == 2:
        direction = "undecided"
        reason = "Additive noise fits both ways, as it does for linear Gaussian data, unrelated variables or few rows."
    elif not passing:
        reason = (
            "Additive noise fits neither way, and this is the way that it fits better. That is weak evidence: "
            "the noise may not be additive, or a third variable may cause both."
        )
    return PairDirection(
        direction=direction,  # type: ignore[arg-type]
        reason=reason,
        model_fits=direction in passing,
        dependence=dependence,
        p_values=p_values,
        rows=len(x),
    )


def _standard(values: np.ndarray) -> np.ndarray:
    values = values / np.abs(values).max()
    return (values - values.mean()) / values.std()
