"""Read the change of a label that is a number: did the cause move, the function, or only the noise?"""

from typing import Any

import numpy as np

from roca.checks.change.accounts import describe_numbers
from roca.checks.change.columns import moved_columns
from roca.checks.change.result import Reading
from roca.checks.change.samples import TwoSamples
from roca.runtime.seeding import stream
from roca.settings import Direction
from roca.shift.findings import Finding, name_change, not_tested
from roca.shift.mixture import mechanism_by_mixture
from roca.shift.numbers import Mechanism, anticausal_mechanism, causal_mechanism, labels_moved

# Without new labels, so many narrow bands of the old ones stand in for classes.
_BANDS = 12


def number_reading(direction: Direction, cause: Finding, mechanism: Finding | Mechanism, **details: Any) -> Reading:
    function, noise = mechanism if isinstance(mechanism, Mechanism) else (None, None)
    finding = mechanism.finding if isinstance(mechanism, Mechanism) else mechanism
    return Reading(
        direction=direction,
        change=name_change(cause, finding),
        cause=cause,
        mechanism=finding,
        function=function,
        noise=noise,
        is_of_numbers=True,
        account=describe_numbers(direction, cause, finding, noise, function),
        **details,
    )


def mechanism_of_causes(samples: TwoSamples) -> Mechanism:
    """The paper's sections 2.3.1 and 2.3.2."""
    numbers = samples.numbers

    def regress(rows: np.ndarray, values: np.ndarray, purpose: str) -> np.ndarray:
        return numbers.predict(rows, purpose, values)

    return causal_mechanism(numbers.warped, samples.pair.is_new, regress, stream(samples.seed, "equal sides"))


def anticausal_reading(samples: TwoSamples) -> Reading:
    """Its sections 3.2.1 and 3.3, or 3.1.1 without new labels."""
    numbers = samples.numbers
    pair = samples.pair
    if not numbers.has_new_labels:
        return _without_labels(samples)
    known = numbers.is_known
    cause = labels_moved(numbers.labels[numbers.old], numbers.labels[numbers.new], "the distance between the labels")
    mechanism = anticausal_mechanism(pair.x[known], numbers.warped[known], pair.is_new[known])
    columns = []
    if mechanism.finding.status == "changed":
        columns = moved_columns(pair, pair.weights_to_match(~pair.is_new, pair.is_new)[~pair.is_new])
    return number_reading("anticausal", cause, mechanism, columns=columns)


def _without_labels(samples: TwoSamples) -> Reading:
    numbers = samples.numbers
    is_new = samples.pair.is_new
    rows = numbers.old | is_new
    edges = np.quantile(numbers.labels[numbers.old], np.arange(1, _BANDS) / _BANDS)
    mechanism = mechanism_by_mixture(samples.features[rows], np.searchsorted(edges, numbers.labels[rows]), is_new[rows])
    if mechanism.status == "changed":
        cause = not_tested("without new labels, features that look different hide the labels")
        mechanism = mechanism.model_copy(update={"detail": "the largest offset that no labels explain"})
        return number_reading("anticausal", cause, mechanism)
    predicted = numbers.predict(numbers.old, "reference model")
    cause = labels_moved(predicted[numbers.old], predicted[is_new], "the distance between the predictions")
    return number_reading("anticausal", cause, mechanism)
