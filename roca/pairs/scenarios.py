"""The paper's eleven scenarios, behind one function. Each is named by its section."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import special

from roca.errors import InputError
from roca.pairs.additive_noise import AdditiveNoiseModel, fit_additive_noise, fit_shared_function
from roca.pairs.deconvolution import estimate_new_noise, invert_model, is_injective, widest_gaussian
from roca.pairs.distribution import Distribution
from roca.pairs.inputs import finite_rows
from roca.pairs.localising import localise_change
from roca.pairs.predictors import Predictor
from roca.settings import Direction

Changed = Literal["nothing", "cause", "noise", "function"]
_INDEPENDENCE = "The mechanism is independent of the cause's distribution."
_ONE_CHANGE = "The noise is additive, and only one of the cause's distribution and the noise changed."
_ALLOWED = {
    "causes": (None, "nothing", "cause"),
    "effects": (None, "nothing", "cause", "noise"),
    "pairs": ("noise", "function"),
}


@dataclass(frozen=True)
class Adaptation:
    scenario: str
    assumption: str
    # What was done, or why nothing was.
    note: str
    predictor: Predictor
    unadapted: Predictor

    @property
    def adapted(self) -> bool:
        return self.predictor is not self.unadapted

    def predict(self, x: Any) -> np.ndarray:
        return self.predictor.predict(x)


def adapt(
    direction: Direction,
    x: Any,
    y: Any,
    *,
    new_x: Any = None,
    new_y: Any = None,
    changed: Changed | None = None,
    seed: int = 0,
) -> Adaptation:
    """The predictor of Y from X, adapted to new inputs, new outputs or, if both are given, new pairs.

    `changed` is what you know to differ from the training data; "nothing" makes the new values semi-supervised data.
    For pairs it must be "noise" or "function". Otherwise it may be left out, and is then inferred.
    """
    if direction not in ("causal", "anticausal") or (new_x is None and new_y is None):
        raise InputError("Give the direction, 'causal' or 'anticausal', and new_x, new_y or both.")
    is_causal = direction == "causal"
    (causes, new_causes), (effects, new_effects) = [(x, new_x), (y, new_y)][:: 1 if is_causal else -1]
    news = "effects" if new_causes is None else "causes" if new_effects is None else "pairs"
    if changed not in _ALLOWED[news]:
        raise InputError(f"With new {news}, `changed` must be one of {', '.join(map(repr, _ALLOWED[news]))}.")
    model = fit_additive_noise(causes, effects, method="least_squares")
    old = Predictor(direction, model.function, model.noise, Distribution.of(model.causes))
    if news == "pairs":
        step = (_new_noise if changed == "noise" else _new_function)(old, model, new_causes, new_effects, seed)
    elif news == "causes":
        step = _from_causes(old, model, finite_rows(new_causes=new_causes)[0], changed)
    elif changed == "nothing":
        step = _from_more_effects(old, model, *finite_rows(new_effects=new_effects))
    else:
        step = ("2.2.1" if is_causal else "3.1.1", *_from_shifted_effects(old, model, new_effects, changed, seed))
    return Adaptation(*step, unadapted=old)


Step = tuple[str, str, str, Predictor]


def _from_causes(old: Predictor, model: AdditiveNoiseModel, causes: np.ndarray, changed: Changed | None) -> Step:
    if old.direction == "anticausal":
        known = np.concatenate([model.causes, causes]) if changed == "nothing" else causes
        note = "P(X|Y) was kept, and P(Y) was estimated from the new outputs."
        return "3.2.1", _INDEPENDENCE, note, replace(old, cause=Distribution.of(known))
    if changed == "nothing":
        return (
            "2.1.2",
            _INDEPENDENCE,
            "Nothing changes: P(X) says nothing about P(Y|X), so more inputs cannot help.",
            old,
        )
    return "2.1.1", _INDEPENDENCE, "Nothing changes: a new P(X) is no reason to expect a new P(Y|X).", old


def _from_more_effects(old: Predictor, model: AdditiveNoiseModel, effects: np.ndarray) -> Step:
    if old.direction == "anticausal":
        note = "More inputs can help here, but the paper gives no method. The predictor is unchanged."
        return "3.1.2", "None: the paper leaves it open.", note, old
    assumption = "The noise is Gaussian, and the distribution of φ(X) has no Gaussian part."
    width, freedom = (
        widest_gaussian(np.concatenate([model.effects, effects])),
        max(len(model.causes) - len(model.function.coefficients), 1),
    )
    if special.chdtr(freedom, np.square(model.residuals / width).sum()) < 0.005:
        return "2.2.2", assumption, "The pairs contradict the assumption, so the predictor is unchanged.", old
    # The function's own error adds to the noise that a prediction meets.
    noise = Distribution(np.zeros(1), np.ones(1), width * np.sqrt(2 - freedom / len(model.causes)))
    return "2.2.2", assumption, f"The outputs give the noise a deviation of {width:.3g}.", replace(old, noise=noise)


def _from_shifted_effects(
    old: Predictor, model: AdditiveNoiseModel, effects: Any, changed: str | None, seed: int
) -> tuple[str, str, Predictor]:
    assumption = _ONE_CHANGE
    if changed is None:
        assumption += " The noise still averages zero."
        changed = localise_change(model, effects, seed=seed).change
        if changed == "both_possible":
            assumption += " Either could have, so the causes were taken to stay within their old range."
            changed = localise_change(model, effects, causes_within_range=True, seed=seed).change
    if changed in ("noise", "mechanism"):
        noise = estimate_new_noise(model, effects).noise
        return assumption, "The noise changed, and was estimated by deconvolution.", replace(old, noise=noise)
    if changed == "cause" and old.direction == "causal":
        return assumption, "P(X) changed, so nothing changes in P(Y|X).", old
    if changed == "cause" and is_injective(model):
        cause = invert_model(model, effects)
        return assumption, "P(Y) changed, and was estimated by inverting P(X|Y).", replace(old, cause=cause)
    why = {
        "cause": "P(Y) changed, but P(X|Y) cannot be inverted.",
        "none": "The new values look like the old.",
        "both_possible": "Either the cause or the noise may have changed. Say which with `changed`.",
        "neither": "Neither a new cause nor a new noise alone explains the new values.",
    }
    return assumption, f"{why[changed]} The predictor is unchanged.", old


def _new_noise(old: Predictor, model: AdditiveNoiseModel, causes: Any, effects: Any, seed: int) -> Step:
    new = fit_shared_function([(model.causes, model.effects), (causes, effects)], seed=seed)[1]
    predictor = Predictor(old.direction, new.function, new.noise, Distribution.of(new.causes))
    assumption = "The noise is additive, and the function is unchanged."
    note = "One function was fitted to both data sets. The noise and the cause's distribution are the new data's."
    return "2.3.1" if old.direction == "causal" else "3.3.1", assumption, note, predictor


def _new_function(old: Predictor, model: AdditiveNoiseModel, causes: Any, effects: Any, seed: int) -> Step:
    function = fit_additive_noise(causes, effects, seed=seed).function
    assumption = "The noise is additive. It and the cause's distribution are unchanged."
    note = "The function was fitted to the new pairs. The noise and the cause's distribution are the training data's."
    return "2.3.2" if old.direction == "causal" else "3.3.2", assumption, note, replace(old, function=function)
