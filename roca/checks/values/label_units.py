"""A numeric label in other units: one factor brings it back to what its rows imply.

The world can make all prices half as high again. That is a new function, and only a unit's factor, or a large one,
is taken for a fault.
"""

from collections.abc import Collection

import numpy as np

from roca.findings.problem import Decision, Problem
from roca.study.study import Study
from roca.study.units import OTHER_UNITS, TEMPERATURES, unit_hint
from roca.table.precedent import shows_kind
from roca.text import between, named, rounded

# Logarithms of factors.
_LEAST = np.log(1.5)
_LARGE = np.log(2.8)
_HUGE = np.log(8)
_LEAST_USUAL = 0.01
# How many usual deviations a factor lies from 1.
_SUSPECT_DEVIATIONS = 4
_CLEAR_DEVIATIONS = 8
# A conversion leaves at most so many times the usual highest error.
_RESTORED = 1.5
_TRIMMED = (0.05, 0.95)
_NEARLY_NONE = 0.02


def label_of_another_type(study: Study) -> list[Problem]:
    """Numbers where there were classes, or amounts in another currency. One without a currency may be in any."""
    new = study.new
    assert new.label, "a number has a column"
    unit = new.summary.units.get(new.label, "")
    described = study.baseline.described_if_any
    earlier = [batch.summary for batch in described if batch.has_label(new.label) and shows_kind(batch.summary)]
    old_unit = earlier[-1].units.get(new.label) if earlier else None
    if earlier and not earlier[-1].label_cut:
        sentence = f"{named(new.label)} held classes, and now holds numbers."
    elif unit and old_unit and unit != old_unit:
        sentence = f"{named(new.label)} held amounts in {named(old_unit)}, and now holds them in {named(unit)}."
    elif " and " in unit and not old_unit:
        sentence = f"{named(new.label)} mixes the units {named(unit)}."
    else:
        return []
    # The user may have given it another role.
    decision: Decision = "review" if new.label in new.overridden and not unit else "reject"
    return [Problem(kind="changed_type", names=[new.label], sentence=sentence, decision=decision)]


def rescaled_label(study: Study, faulty: Collection[str]) -> list[Problem]:
    label = study.new.label
    if label is None or label in faulty:
        return []
    study.require_labels()
    if not study.compares_numbers:
        return _left_its_thirds(study, label)
    numbers = study.numbers
    earlier = numbers.large_earlier
    if not numbers.has_new_labels:
        return []
    expected = numbers.warp.undo(numbers.by_old_model)

    def error(rows: np.ndarray, factor: float = 1, offset: float = 0) -> float:
        return _trimmed_mean(np.abs((numbers.labels[rows] - offset) / factor - expected[rows]))

    def log_factor(rows: np.ndarray, predicted: np.ndarray) -> float:
        own, theirs = (_trimmed_mean(np.abs(values)) for values in (numbers.labels[rows], predicted))
        return float(np.log(own / theirs)) if own and theirs else 0.0

    usual_error = max(map(error, earlier))
    for known in TEMPERATURES:
        converted = error(numbers.new, known.factor, known.offset)
        if converted <= _RESTORED * usual_error and converted < error(numbers.new) / 4:
            now, usual = (rounded(np.median(own[numbers.new])) for own in (numbers.labels, expected))
            sentence = f"{named(label)} is about {now}, where {usual} is expected: {known.hint}?"
            return [study.fault("rescaled", [label], sentence, is_clear=False)]

    # Predictions are smaller than labels that lie on both sides of zero, so the earlier factors set the level.
    before = np.array([log_factor(rows, expected[rows]) for rows in earlier])
    offset = log_factor(numbers.new, expected[numbers.new]) - before.mean()
    # A label that has not moved itself is only the partner of a column that has.
    alone = log_factor(numbers.new, numbers.labels[numbers.old])
    deviations = abs(offset) / max(before.std(), _LEAST_USUAL)
    factor = float(np.exp(offset))
    hint = unit_hint(factor)
    is_huge = min(abs(offset), abs(alone)) >= _HUGE
    is_notable = abs(offset) >= (_LARGE if hint == OTHER_UNITS else _LEAST) and alone / offset >= 0.5
    is_restored = error(numbers.new, factor) <= _RESTORED * usual_error
    if not (is_huge or (is_notable and is_restored and deviations >= _SUSPECT_DEVIATIONS)):
        return []
    sentence = f"{named(label)} is {rounded(factor)} times its usual size: {hint}?"
    return [study.fault("rescaled", [label], sentence, is_clear=bool(is_huge and deviations >= _CLEAR_DEVIATIONS))]


def _trimmed_mean(sizes: np.ndarray) -> float:
    """Of those other than zero, since other units leave a zero as it is."""
    sizes = sizes[sizes > 0]
    return float(np.clip(sizes, *np.quantile(sizes, _TRIMMED)).mean()) if len(sizes) else 0.0


def _left_its_thirds(study: Study, label: str) -> list[Problem]:
    """Where no earlier sample holds the numbers, their cut still tells where they lay."""
    earlier = study.earlier[-1].summary.label_cut
    numbers = study.new.label_numbers()
    if earlier is None or np.isnan(numbers).all():
        return []
    low, high = np.nanquantile(numbers, [_NEARLY_NONE, 1 - _NEARLY_NONE])
    if high >= earlier.edges[0] and low <= earlier.edges[-1]:
        return []
    usual = between((earlier.edges[0], earlier.edges[-1]))
    now = rounded(np.nanmedian(numbers))
    sentence = f"{named(label)} is about {now}, where the middle of the earlier labels was {usual}: other units?"
    return [study.fault("rescaled", [label], sentence, is_clear=False)]
