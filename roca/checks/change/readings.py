"""Read a change under one direction: run that direction's tests, and say what moved."""

import functools
from typing import Any

import numpy as np

from roca.checks.change.accounts import describe
from roca.checks.change.columns import moved_columns
from roca.checks.change.number_readings import anticausal_reading, mechanism_of_causes, number_reading
from roca.checks.change.regions import where_labels_changed
from roca.checks.change.result import Moved, Reading
from roca.checks.change.samples import TwoSamples
from roca.runtime.seeding import stream
from roca.settings import Direction
from roca.shift import anticausal, causal
from roca.shift.findings import MIN_SHARE, Finding, name_change, not_tested
from roca.shift.mixture import mechanism_by_mixture
from roca.study.stack import encode_columns

_CLASSES_SHOWN = 8
# Keeps a class that one side lacks from making every weight zero, or one infinite.
_TINY_SHARE = 1e-9

_NO_LABELS = not_tested("the new data has no labels, and a changed rule leaves no other trace")
_SAME_ROWS = Finding(status="no_change_found", detail="the rows are the reference's")


def read_change(
    direction: Direction, views: list[TwoSamples], relabelled_share: float, has_new_labels: bool, is_number: bool
) -> Reading:
    """The gravest reading among the `views`, each of which is two independent samples.

    There are no views where the new rows only repeat the reference's. `relabelled_share` is the share of repeated
    rows whose label changed.
    """
    if not views:
        mechanism = _NO_LABELS if direction == "causal" and not has_new_labels else _SAME_ROWS
        readings = [(number_reading if is_number else _reading)(direction, _SAME_ROWS, mechanism)]
    elif direction == "causal":
        readings = [_causal_reading(view, is_number and view.pair.has_earlier_numbers) for view in views]
    elif is_number and all(view.pair.has_earlier_numbers for view in views):
        readings = [anticausal_reading(view) for view in views]
    else:
        readings = [_with_labels(view) if view.has_new_labels else _without_labels(view) for view in views]
    return max((_unless_relabelled(reading, relabelled_share) for reading in readings), key=_gravity)


def _reading(direction: Direction, cause: Finding, mechanism: Finding, **details: Any) -> Reading:
    change = name_change(cause, mechanism)
    account = describe(direction, change, mechanism)
    return Reading(direction=direction, change=change, cause=cause, mechanism=mechanism, account=account, **details)


def _unless_relabelled(reading: Reading, share: float) -> Reading:
    """Repeated rows with other labels show a changed mechanism, whatever the test has found."""
    if share < MIN_SHARE or reading.mechanism.status == "changed":
        return reading
    mechanism = Finding(status="changed", effect=share, detail="the share of repeated rows with another label")
    details = {"columns": reading.columns, "outside_support": reading.outside_support}
    make = number_reading if reading.is_of_numbers else _reading
    return make(reading.direction, reading.cause, mechanism, **details)


def _gravity(reading: Reading) -> tuple[bool, bool]:
    """A sort key by which a changed mechanism outranks a changed cause."""
    return reading.mechanism.status == "changed", reading.cause.status == "changed"


def _causal_reading(samples: TwoSamples, is_number: bool) -> Reading:
    pair = samples.pair
    cause = causal.inputs_moved(samples.features, pair.is_new)
    in_reference_units = encode_columns(pair.columns, functools.partial(causal.in_reference_units, is_new=pair.is_new))
    outside_support = causal.outside_support(in_reference_units, pair.is_new)
    columns = []
    if cause.status == "changed":
        columns = moved_columns(pair, old_weights=np.ones((~pair.is_new).sum()))
    if is_number:
        parts = mechanism_of_causes(samples) if samples.numbers.has_new_labels else _NO_LABELS
        return number_reading("causal", cause, parts, columns=columns, outside_support=outside_support)
    if not samples.has_new_labels:
        return _reading("causal", cause, _NO_LABELS, columns=columns, outside_support=outside_support)

    is_labelled = samples.pair.is_labelled
    probabilities = samples.probabilities[is_labelled]
    mechanism = causal.rule_changed(
        samples.features[is_labelled], probabilities, pair.y[is_labelled], pair.is_new[is_labelled]
    )
    region = None
    if mechanism.status == "changed":
        region = where_labels_changed(pair.select(is_labelled), predicted=probabilities.argmax(axis=1))
    return _reading(
        "causal", cause, mechanism, columns=columns, outside_support=outside_support, labels_changed_where=region
    )


def _with_labels(samples: TwoSamples) -> Reading:
    is_labelled = samples.pair.is_labelled
    y = samples.pair.y[is_labelled]
    is_new = samples.pair.is_new[is_labelled]
    rng = stream(samples.seed, "permutations")

    cause = anticausal.shares_by_labels(y, is_new)
    moves = anticausal.mechanism_by_labels(samples.features[is_labelled], y, is_new, rng)
    if moves.finding.status != "changed":
        return _reading("anticausal", cause, moves.finding)
    return _reading(
        "anticausal",
        cause,
        moves.finding,
        columns=_columns_moved_within_classes(samples),
        classes=_most_moved_classes(samples.pair.classes, moves.distances),
    )


def _without_labels(samples: TwoSamples) -> Reading:
    pair = samples.pair
    mechanism = mechanism_by_mixture(samples.features, pair.y, pair.is_new)
    if mechanism.status == "changed":
        cause = not_tested("without new labels, classes that look different hide the class shares")
        return _reading("anticausal", cause, mechanism, columns=_columns_moved_within_classes(samples))

    cause = anticausal.shares_by_predictions(
        samples.probabilities,
        pair.is_new,
        old_shares=samples.old_class_shares.shares,
        estimated_shares=samples.new_class_shares.shares,
    )
    return _reading("anticausal", cause, mechanism)


def _most_moved_classes(names: list[str], distances: np.ndarray) -> list[Moved]:
    furthest = np.argsort(-distances)[:_CLASSES_SHOWN]
    return [Moved(name=names[code], size=distances[code], detail="deviations") for code in furthest if distances[code]]


def _columns_moved_within_classes(samples: TwoSamples) -> list[Moved]:
    """The columns that moved, with the reference weighted to the new class shares: only the mechanism's part shows."""
    pair = samples.pair
    new_shares = samples.new_class_shares.shares
    old_shares = samples.old_class_shares.shares
    class_weights = (new_shares + _TINY_SHARE) / np.maximum(old_shares, _TINY_SHARE)
    old_labels = pair.y[~pair.is_new]
    return moved_columns(pair, old_weights=class_weights[old_labels])
