"""The paper's eleven scenarios, each named by its section: 2 where X causes Y, and 3 where Y causes X.

Throughout, `model` is fitted to the training pairs, and `old` is the predictor that it gives.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import scipy
from numpy.typing import ArrayLike

from roca.pairs.additive_noise import AdditiveNoiseModel, fit_additive_noise, fit_shared_function
from roca.pairs.deconvolution import estimate_new_noise, invert_model, is_injective, monotonic, widest_gaussian
from roca.pairs.distribution import Distribution
from roca.pairs.inputs import finite_rows
from roca.pairs.localising import Change, localise_change
from roca.pairs.predictors import Predictor
from roca.settings import Direction

Changed = Literal["nothing", "cause", "noise", "function"]
# The level of the test that the training residuals are too small for the noise that the outputs suggest.
_ALPHA = 0.005
_WHY_NOT_ADAPTED: dict[Change, str] = {
    "cause": "P(Y) changed, but P(X|Y) cannot be inverted.",
    "none": "The new values look like the old.",
    "both_possible": "Either the cause or the noise may have changed. Say which with `changed`.",
    "neither": "Neither a new cause nor a new noise alone explains the new values.",
}


@dataclass(frozen=True)
class Adaptation:
    """The answer of `adapt`: the predictor before and after, and what was done to it.

    Parameters
    ----------
    scenario : str
        The section of the paper that applies, such as "2.1.1".
    assumption : str
        What must hold for the adaptation to be right.
    note : str
        What was done, or why nothing was.
    predictor : Predictor
        The predictor for the new data.
    unadapted : Predictor
        The predictor from the training pairs alone.

    Examples
    --------
    >>> import numpy as np
    >>> from roca.pairs import adapt
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-2, 2, 200)
    >>> y = x**3 + rng.normal(0, 0.5, 200)
    >>> result = adapt("causal", x, y, new_x=rng.uniform(0, 1, 200))
    >>> result.adapted
    False
    >>> result.note
    'Nothing changes: a new P(X) is no reason to expect a new P(Y|X).'
    """

    scenario: str
    assumption: str
    note: str
    predictor: Predictor
    unadapted: Predictor

    @property
    def adapted(self) -> bool:
        """Whether the new data changed the predictor."""
        return self.predictor is not self.unadapted

    def predict(self, x: ArrayLike) -> np.ndarray:
        """The mean of Y at each x by the predictor for the new data, of shape (rows,)."""
        return self.predictor.predict(x)


def predictor_from(model: AdditiveNoiseModel, direction: Direction) -> Predictor:
    """Make the predictor that has the model's function, noise and causes."""
    cause = Distribution.of(model.causes)
    return Predictor(direction=direction, function=model.function, noise=model.noise, cause=cause)


def from_causes(
    old: Predictor, model: AdditiveNoiseModel, new_causes: ArrayLike, changed: Changed | None
) -> Adaptation:
    """Adapt to causes without their effects (2.1.1, 2.1.2 and 3.2.1). Only an anticausal predictor has use for them."""
    (causes,) = finite_rows(new_causes=new_causes)
    assumption = "The mechanism is independent of the cause's distribution."
    if old.direction == "anticausal":
        if changed == "nothing":
            causes = np.concatenate([model.causes, causes])
        predictor = replace(old, cause=Distribution.of(causes))
        note = "P(X|Y) was kept, and P(Y) was estimated from the new outputs."
        return Adaptation(scenario="3.2.1", assumption=assumption, note=note, predictor=predictor, unadapted=old)
    if changed == "nothing":
        note = "Nothing changes: P(X) says nothing about P(Y|X), so more inputs cannot help."
        return Adaptation(scenario="2.1.2", assumption=assumption, note=note, predictor=old, unadapted=old)
    note = "Nothing changes: a new P(X) is no reason to expect a new P(Y|X)."
    return Adaptation(scenario="2.1.1", assumption=assumption, note=note, predictor=old, unadapted=old)


def from_more_effects(old: Predictor, model: AdditiveNoiseModel, new_effects: ArrayLike) -> Adaptation:
    """Adapt to more effects like the old (2.2.2 and 3.1.2), by taking their widest Gaussian part for the noise."""
    (effects,) = finite_rows(new_effects=new_effects)
    if old.direction == "anticausal":
        assumption = "None: the paper leaves it open."
        note = "More inputs can help here, but the paper gives no method. The predictor is unchanged."
        return Adaptation(scenario="3.1.2", assumption=assumption, note=note, predictor=old, unadapted=old)

    assumption = "The noise is Gaussian, and the distribution of φ(X) has no Gaussian part."
    deviation = widest_gaussian(np.concatenate([model.effects, effects]))
    rows = len(model.causes)
    degrees_of_freedom = max(rows - len(model.function.coefficients), 1)
    chi_squared = np.square(model.residuals / deviation).sum()
    if scipy.stats.chi2.cdf(chi_squared, df=degrees_of_freedom) < _ALPHA:
        note = "The pairs contradict the assumption, so the predictor is unchanged."
        return Adaptation(scenario="2.2.2", assumption=assumption, note=note, predictor=old, unadapted=old)

    # The function's own error adds to the noise that a prediction meets.
    prediction_deviation = deviation * np.sqrt(2 - degrees_of_freedom / rows)
    gaussian = Distribution(points=np.zeros(1), weights=np.ones(1), blur=prediction_deviation)
    predictor = replace(old, noise=gaussian)
    note = f"The outputs give the noise a deviation of {deviation:.3g}."
    return Adaptation(scenario="2.2.2", assumption=assumption, note=note, predictor=predictor, unadapted=old)


def from_shifted_effects(
    old: Predictor, model: AdditiveNoiseModel, new_effects: ArrayLike, changed: Changed | None, seed: int
) -> Adaptation:
    """Adapt to effects that may differ from the old (2.2.1 and 3.1.1), by estimating the part that changed."""
    change, assumption = _what_changed(model, new_effects, changed, seed)
    if change == "mechanism":
        predictor = replace(old, noise=estimate_new_noise(model, new_effects).noise)
        note = "The noise changed, and was estimated by deconvolution."
    elif change == "cause" and old.direction == "causal":
        predictor = old
        note = "P(X) changed, so nothing changes in P(Y|X)."
    elif change == "cause" and is_injective(model):
        predictor = replace(old, function=monotonic(model).function, cause=invert_model(model, new_effects))
        note = "P(Y) changed, and was estimated by inverting P(X|Y)."
    else:
        predictor = old
        note = f"{_WHY_NOT_ADAPTED[change]} The predictor is unchanged."
    scenario = "2.2.1" if old.direction == "causal" else "3.1.1"
    return Adaptation(scenario=scenario, assumption=assumption, note=note, predictor=predictor, unadapted=old)


def _what_changed(
    model: AdditiveNoiseModel, new_effects: ArrayLike, changed: Changed | None, seed: int
) -> tuple[Change, str]:
    """Take the user's word for what changed, or else infer it. Returns the change and the assumption that it needs."""
    assumption = "The noise is additive, and only one of the cause's distribution and the noise changed."
    if changed == "cause":
        return "cause", assumption
    if changed == "noise":
        return "mechanism", assumption

    assumption += " The noise still averages zero."
    change = localise_change(model, new_effects, seed=seed).change
    if change == "both_possible":
        assumption += " Either could have, so the causes were taken to stay within their old range."
        change = localise_change(model, new_effects, causes_within_range=True, seed=seed).change
    return change, assumption


def from_pairs_with_new_noise(
    old: Predictor, model: AdditiveNoiseModel, new_causes: ArrayLike, new_effects: ArrayLike, seed: int
) -> Adaptation:
    """Adapt to pairs that have the old function and another noise (2.3.1 and 3.3.1)."""
    _, new_model = fit_shared_function([(model.causes, model.effects), (new_causes, new_effects)], seed=seed)
    return Adaptation(
        scenario="2.3.1" if old.direction == "causal" else "3.3.1",
        assumption="The noise is additive, and the function is unchanged.",
        note="One function was fitted to both data sets. The noise and the cause's distribution are the new data's.",
        predictor=predictor_from(new_model, old.direction),
        unadapted=old,
    )


def from_pairs_with_new_function(
    old: Predictor, new_causes: ArrayLike, new_effects: ArrayLike, seed: int
) -> Adaptation:
    """Adapt to pairs that have the old noise and another function (2.3.2 and 3.3.2)."""
    new_model = fit_additive_noise(new_causes, new_effects, seed=seed)
    note = "The function was fitted to the new pairs. The noise and the cause's distribution are the training data's."
    return Adaptation(
        scenario="2.3.2" if old.direction == "causal" else "3.3.2",
        assumption="The noise is additive. It and the cause's distribution are unchanged.",
        note=note,
        predictor=replace(old, function=new_model.function),
        unadapted=old,
    )
