"""Choose among the paper's eleven scenarios, by the direction and by what new data there is."""

from typing import Literal, get_args

from numpy.typing import ArrayLike

from roca.errors import InputError
from roca.pairs import scenarios
from roca.pairs.additive_noise import fit_additive_noise
from roca.pairs.scenarios import Adaptation, Changed
from roca.settings import Direction

NewData = Literal["causes", "effects", "pairs"]
# What `changed` may be, for each kind of new data.
_ALLOWED_CHANGES: dict[NewData, tuple[Changed | None, ...]] = {
    "causes": (None, "nothing", "cause"),
    "effects": (None, "nothing", "cause", "noise"),
    "pairs": ("noise", "function"),
}


def adapt(
    direction: Direction,
    x: ArrayLike,
    y: ArrayLike,
    *,
    new_x: ArrayLike | None = None,
    new_y: ArrayLike | None = None,
    changed: Changed | None = None,
    seed: int = 0,
) -> Adaptation:
    """Fit a predictor of Y from X, and adapt it to new inputs, new outputs or new pairs.

    Parameters
    ----------
    direction : {"causal", "anticausal"}
        "causal" if X causes Y.
    x, y : array_like of shape (rows,)
        The training pairs. Here and in the new data, rows with a missing or infinite value are left out.
    new_x, new_y : array_like of shape (new rows,), optional
        The new inputs and the new outputs. Give at least one. If both are given, they are pairs.
    changed : {"nothing", "cause", "noise", "function"}, optional
        What you know to differ from the training data; "nothing" makes the new values semi-supervised data.
        For pairs it must be "noise" or "function". Otherwise it may be left out, and is then inferred.
    seed : int
        Seeds the fits to new pairs, and the tests of what changed.

    Returns
    -------
    Adaptation
        The predictor before and after, with the scenario, its assumption and what was done.

    Raises
    ------
    InputError
        If there is no new data, `changed` does not suit it, or a variable is constant, not numeric or too short.

    Examples
    --------
    Y causes X, and new values of Y are all above 2. That raises the prediction at x = 2:

    >>> import numpy as np
    >>> from roca.pairs import adapt
    >>> rng = np.random.default_rng(0)
    >>> y = rng.uniform(0, 4, 200)
    >>> x = y + rng.normal(0, 1, 200)
    >>> result = adapt("anticausal", x, y, new_y=rng.uniform(2, 4, 200))
    >>> result.scenario
    '3.2.1'
    >>> result.unadapted.predict([2.0]).round()
    array([2.])
    >>> result.predict([2.0]).round()
    array([3.])
    """
    if direction not in get_args(Direction) or (new_x is None and new_y is None):
        raise InputError("Give the direction, 'causal' or 'anticausal', and new_x, new_y or both.")
    if direction == "causal":
        causes = x
        effects = y
        new_causes = new_x
        new_effects = new_y
    else:
        causes = y
        effects = x
        new_causes = new_y
        new_effects = new_x
    _check_changed(changed, _kind_of_new_data(new_causes, new_effects))

    model = fit_additive_noise(causes, effects, method="least_squares")
    old = scenarios.predictor_from(model, direction)

    if new_effects is None:
        assert new_causes is not None
        return scenarios.from_causes(old, model, new_causes, changed)
    if new_causes is None:
        if changed == "nothing":
            return scenarios.from_more_effects(old, model, new_effects)
        return scenarios.from_shifted_effects(old, model, new_effects, changed, seed)
    if changed == "noise":
        return scenarios.from_pairs_with_new_noise(old, model, new_causes, new_effects, seed)
    return scenarios.from_pairs_with_new_function(old, new_causes, new_effects, seed)


def _kind_of_new_data(new_causes: ArrayLike | None, new_effects: ArrayLike | None) -> NewData:
    if new_causes is None:
        return "effects"
    if new_effects is None:
        return "causes"
    return "pairs"


def _check_changed(changed: Changed | None, new_data: NewData) -> None:
    allowed = _ALLOWED_CHANGES[new_data]
    if changed not in allowed:
        raise InputError(f"With new {new_data}, `changed` must be one of {', '.join(map(repr, allowed))}.")
