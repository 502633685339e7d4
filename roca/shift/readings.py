"""Read a change under one direction: run that direction's tests, and say what moved."""

from dataclasses import dataclass, field

import numpy as np

from roca.runtime.seeding import stream
from roca.settings import Direction
from roca.shift import anticausal, causal
from roca.shift.accounts import describe
from roca.shift.columns import moved_columns
from roca.shift.descriptors import compact
from roca.shift.findings import MIN_SHARE, name_change, not_tested
from roca.shift.mixture import mechanism_by_mixture
from roca.shift.regions import where_labels_changed
from roca.shift.result import Finding, Moved, Reading
from roca.shift.samples import Samples

_CLASSES_SHOWN = 8
# Keeps a class that one side lacks from making every weight zero, or one infinite.
_TINY_SHARE = 1e-9

_NO_LABELS = not_tested("the new data has no labels, and a changed rule leaves no other trace")
_SAME_ROWS = Finding(status="no_change_found", detail="the rows are the reference's")


@dataclass(frozen=True)
class _Evidence:
    """What one direction's tests found. The fields mean what they do in a `Reading`."""

    cause: Finding
    mechanism: Finding
    columns: list[Moved] = field(default_factory=list)
    classes: list[Moved] = field(default_factory=list)
    outside_support: float | None = None
    labels_changed_where: str | None = None


def read_change(direction: Direction, views: list[Samples], relabelled_share: float, has_new_labels: bool) -> Reading:
    """The gravest reading among the `views`, each of which is two independent samples.

    There are no views where the new rows only repeat the reference's. `relabelled_share` is the share of repeated
    rows whose label changed.
    """
    if not views:
        evidence = [_same_rows_evidence(direction, has_new_labels)]
    elif direction == "causal":
        evidence = [_causal_evidence(view) for view in views]
    else:
        evidence = [_anticausal_evidence(view) for view in views]
    readings = [_to_reading(direction, found, relabelled_share) for found in evidence]
    return max(readings, key=_gravity)


def _gravity(reading: Reading) -> tuple[bool, bool]:
    """A sort key by which a changed mechanism outranks a changed cause."""
    return reading.mechanism.status == "changed", reading.cause.status == "changed"


def _to_reading(direction: Direction, evidence: _Evidence, relabelled_share: float) -> Reading:
    mechanism = evidence.mechanism
    if relabelled_share >= MIN_SHARE and mechanism.status != "changed":
        detail = "the share of repeated rows with another label"
        mechanism = Finding(status="changed", effect=relabelled_share, detail=detail)
    change = name_change(evidence.cause, mechanism)
    return Reading(
        direction=direction,
        change=change,
        cause=evidence.cause,
        mechanism=mechanism,
        advice=describe(direction, change, mechanism),
        columns=evidence.columns,
        classes=evidence.classes,
        outside_support=evidence.outside_support,
        labels_changed_where=evidence.labels_changed_where,
    )


def _same_rows_evidence(direction: Direction, has_new_labels: bool) -> _Evidence:
    if direction == "causal" and not has_new_labels:
        return _Evidence(cause=_SAME_ROWS, mechanism=_NO_LABELS)
    return _Evidence(cause=_SAME_ROWS, mechanism=_SAME_ROWS)


def _causal_evidence(samples: Samples) -> _Evidence:
    pooled = samples.pooled
    cause = causal.inputs_moved(samples.features, pooled.is_new)
    in_reference_units = compact(pooled.encode(pooled.in_reference_units).matrix)
    outside_support = causal.outside_support(in_reference_units, pooled.is_new)
    columns = []
    if cause.status == "changed":
        columns = moved_columns(pooled, old_weights=np.ones((~pooled.is_new).sum()))
    if not samples.has_new_labels:
        return _Evidence(cause=cause, mechanism=_NO_LABELS, columns=columns, outside_support=outside_support)

    is_labelled = samples.is_labelled
    probabilities = samples.probabilities[is_labelled]
    mechanism = causal.rule_changed(
        samples.features[is_labelled], probabilities, pooled.y[is_labelled], pooled.is_new[is_labelled]
    )
    region = None
    if mechanism.status == "changed":
        region = where_labels_changed(pooled.select(is_labelled), predicted=probabilities.argmax(axis=1))
    return _Evidence(
        cause=cause, mechanism=mechanism, columns=columns, outside_support=outside_support, labels_changed_where=region
    )


def _anticausal_evidence(samples: Samples) -> _Evidence:
    if samples.has_new_labels:
        return _anticausal_evidence_with_labels(samples)
    return _anticausal_evidence_without_labels(samples)


def _anticausal_evidence_with_labels(samples: Samples) -> _Evidence:
    is_labelled = samples.is_labelled
    y = samples.pooled.y[is_labelled]
    is_new = samples.pooled.is_new[is_labelled]
    rng = stream(samples.seed, "permutations")

    cause = anticausal.shares_by_labels(y, is_new)
    moves = anticausal.mechanism_by_labels(samples.features[is_labelled], y, is_new, rng)
    if moves.finding.status != "changed":
        return _Evidence(cause=cause, mechanism=moves.finding)
    return _Evidence(
        cause=cause,
        mechanism=moves.finding,
        columns=_columns_moved_within_classes(samples),
        classes=_most_moved_classes(samples.pooled.classes, moves.distances),
    )


def _anticausal_evidence_without_labels(samples: Samples) -> _Evidence:
    pooled = samples.pooled
    mechanism = mechanism_by_mixture(samples.features, pooled.y, pooled.is_new)
    if mechanism.status == "changed":
        cause = not_tested("without new labels, classes that look different hide the class shares")
        return _Evidence(cause=cause, mechanism=mechanism, columns=_columns_moved_within_classes(samples))

    cause = anticausal.shares_by_predictions(
        samples.probabilities,
        pooled.is_new,
        old_shares=samples.old_class_shares.shares,
        estimated_shares=samples.new_class_shares.shares,
    )
    return _Evidence(cause=cause, mechanism=mechanism)


def _most_moved_classes(names: list[str], distances: np.ndarray) -> list[Moved]:
    furthest = np.argsort(-distances)[:_CLASSES_SHOWN]
    return [Moved(name=names[code], size=distances[code], detail="deviations") for code in furthest if distances[code]]


def _columns_moved_within_classes(samples: Samples) -> list[Moved]:
    """The columns that moved, with the reference weighted to the new class shares: only the mechanism's part shows."""
    pooled = samples.pooled
    new_shares = samples.new_class_shares.shares
    old_shares = samples.old_class_shares.shares
    class_weights = (new_shares + _TINY_SHARE) / np.maximum(old_shares, _TINY_SHARE)
    old_labels = pooled.y[~pooled.is_new]
    return moved_columns(pooled, old_weights=class_weights[old_labels])
