"""Compare two deliveries, under one direction or both."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roca.seeding import stream
from roca.settings import Direction
from roca.shift import anticausal, causal
from roca.shift.batch import Batch
from roca.shift.class_shares import calibrate, counted_shares, estimate_shares, held_out_probabilities
from roca.shift.columns import categories_only_in, moved_columns
from roca.shift.findings import MIN_POINTS, name_change
from roca.shift.overlap import MIN_ROWS, find_overlap
from roca.shift.pooled import Pooled, column_differences, compact, descriptors, pool
from roca.shift.result import Change, Comparison, Finding, Moved, Reading

_ADVICE: dict[tuple[Direction, Change], str] = {
    ("causal", "cause"): "The inputs, P(X), moved. Keep the model, but distrust it on rows outside the old support.",
    ("causal", "mechanism"): "The rule that gives the labels, P(Y|X), changed. Retrain on the new labels.",
    ("causal", "both"): "The inputs moved, and the rule that gives the labels, P(Y|X), changed. Retrain.",
    ("anticausal", "cause"): "The class shares, P(Y), moved. Keep the model, and correct its probabilities to them.",
    ("anticausal", "mechanism"): "What each class looks like, P(X|Y), changed. Reweighting is not valid: retrain.",
    ("anticausal", "both"): "The class shares moved, and so did what each class looks like, P(X|Y). "
    "Reweighting is not valid: retrain.",
}
_NO_CHANGE = "No change was found. Keep the model."
_NO_LABELS = Finding(status="not_tested", detail="the new data has no labels, and a changed rule leaves no other trace")


@dataclass(frozen=True)
class _Samples:
    """Two independent samples, and what several tests need of them."""

    pooled: Pooled
    seed: int

    @cached_property
    def x(self) -> np.ndarray:
        return compact(self.pooled.encoded()[0])

    @cached_property
    def features(self) -> np.ndarray:
        return descriptors(self.x, stream(self.seed, "descriptors"))

    @cached_property
    def probabilities(self) -> np.ndarray:
        pooled = self.pooled
        return held_out_probabilities(self.x, pooled.y, pooled.is_new, len(pooled.classes), stream(self.seed, "forest"))

    @cached_property
    def labelled(self) -> np.ndarray | None:
        """The rows that have labels, if enough of the new ones do."""
        known = self.pooled.y >= 0
        return known if (known & self.pooled.is_new).sum() >= min(MIN_ROWS, self.pooled.is_new.sum()) else None

    @cached_property
    def shares(self) -> np.ndarray:
        y, is_new = self.pooled.y, self.pooled.is_new
        if self.labelled is not None:
            return counted_shares(y[self.labelled & is_new], len(self.pooled.classes))
        return estimate_shares(calibrate(self.probabilities, y, is_new), y, is_new, stream(self.seed, "shares"))

    @cached_property
    def old_shares(self) -> np.ndarray:
        return counted_shares(self.pooled.y[~self.pooled.is_new], len(self.pooled.classes))[0]


def compare_batches(reference: Batch, new: Batch, direction: Direction | None, seed: int) -> Comparison:
    if differences := column_differences(reference, new):
        summary = f"The columns no longer match, so the change is undetermined: {'; '.join(differences[:8])}."
        return Comparison(change="undetermined", direction=direction, summary=summary, column_differences=differences)
    if min(reference.sample.num_rows, new.sample.num_rows) < 20:
        return Comparison(
            change="undetermined", direction=direction, summary="A comparison needs 20 rows on each side."
        )
    whole = _Samples(pool(reference, new), seed)
    pooled, overlap = whole.pooled, find_overlap(whole.pooled, stream(seed, "overlap"))
    views: list[_Samples | None] = [
        _Samples(pooled[rows], seed) if overlap.repeated else whole for rows in overlap.views
    ]
    readings = []
    for way in (direction,) if direction else ("causal", "anticausal"):
        found = [_read(way, view, overlap.relabelled, whole.labelled is not None) for view in views or [None]]
        readings.append(max(found, key=lambda r: (r.mechanism.status == "changed", r.cause.status == "changed")))
    changes = {reading.change for reading in readings}
    summary = readings[0].advice
    if direction is None and changes != {"none"}:
        summary = "The direction is undecided. " + " ".join(f"If {r.direction}: {r.advice}" for r in readings)

    shares, low, high = whole.shares
    old_shares = {name: count / reference.summary.rows for name, count in reference.summary.classes.items()}
    # A sample can miss a rare class, so the audit's own count has the last word where there is one.
    present = set(new.summary.classes) | set(new.summary.left_out.classes) | set(new.labels()) - {None}
    notes = [overlap.note] if overlap.note else []
    if whole.labelled is None and any(r.direction == "causal" or r.change == "mechanism" for r in readings):
        notes.append("The estimated class shares assume that each class looks as it did, which may not hold here.")
    return Comparison(
        change=changes.pop() if len(changes) == 1 else "undetermined",
        direction=direction,
        summary=summary,
        readings=readings,
        class_shares=dict(zip(pooled.classes, shares.tolist(), strict=True)),
        class_share_intervals=dict(zip(pooled.classes, zip(low.tolist(), high.tolist(), strict=True), strict=True)),
        class_shares_from="features" if whole.labelled is None else "labels",
        reference_shares=old_shares,
        new_classes=sorted(present - old_shares.keys() - reference.summary.left_out.classes.keys()),
        vanished_classes=[] if whole.labelled is None else [name for name in old_shares if name not in present],
        new_categories=categories_only_in(pooled, pooled.is_new),
        vanished_categories=categories_only_in(pooled, ~pooled.is_new),
        repeated_rows=overlap.repeated,
        notes=notes,
    )


def _read(direction: Direction, samples: _Samples | None, relabelled: float, has_labels: bool) -> Reading:
    details: dict = {}
    if samples is None:
        cause = Finding(status="no_change_found", detail="the rows are the reference's")
        mechanism = cause if has_labels or direction == "anticausal" else _NO_LABELS
    else:
        cause, mechanism, details = (_causal if direction == "causal" else _anticausal)(samples)
    if relabelled >= MIN_POINTS and mechanism.status != "changed":
        mechanism = Finding(status="changed", effect=relabelled, detail="the share of repeated rows with another label")
    change = name_change(cause, mechanism)
    advice = _ADVICE.get((direction, change), _NO_CHANGE)
    if mechanism.status == "not_tested":
        found = (
            advice if change == "cause" else f"No change was found in {'P(X)' if direction == 'causal' else 'P(Y)'}."
        )
        advice = f"{found} Whether the mechanism changed is not known: {mechanism.detail}."
    return Reading(direction=direction, change=change, cause=cause, mechanism=mechanism, advice=advice, **details)


def _causal(samples: _Samples) -> tuple[Finding, Finding, dict]:
    pooled, known = samples.pooled, samples.labelled
    cause, mechanism = causal.inputs_moved(samples.features, pooled.is_new), _NO_LABELS
    placed = compact(pooled.encoded(pooled.in_reference_units)[0])
    details: dict = {"outside_support": causal.outside_support(placed, pooled.is_new)}
    if cause.status == "changed":
        details["columns"] = moved_columns(pooled, np.ones((~pooled.is_new).sum()))
    if known is not None:
        probabilities = samples.probabilities[known]
        mechanism = causal.rule_changed(samples.features[known], probabilities, pooled.y[known], pooled.is_new[known])
        if mechanism.status == "changed" and (mechanism.effect or 0) > 0:
            details["labels_changed_where"] = causal.where_labels_changed(pooled[known], probabilities.argmax(axis=1))
    return cause, mechanism, details


def _anticausal(samples: _Samples) -> tuple[Finding, Finding, dict]:
    pooled, known, details = samples.pooled, samples.labelled, {}
    if known is not None:
        y, is_new, rng = pooled.y[known], pooled.is_new[known], stream(samples.seed, "permutations")
        cause = anticausal.shares_by_labels(y, is_new)
        mechanism, moved = anticausal.mechanism_by_labels(samples.features[known], y, is_new, rng)
        if mechanism.status == "changed":
            largest = [c for c in np.argsort(-moved)[:8] if moved[c]]
            details["classes"] = [Moved(name=pooled.classes[c], size=moved[c], detail="deviations") for c in largest]
    else:
        mechanism = anticausal.mechanism_by_mixture(samples.features, pooled.y, pooled.is_new)
        if mechanism.status == "changed":
            cause = Finding(
                status="not_tested", detail="without new labels, a changed mechanism hides the class shares"
            )
        else:
            moved_share = np.abs(samples.shares[0] - samples.old_shares).sum() / 2
            cause = anticausal.shares_by_predictions(samples.probabilities, pooled.is_new, moved_share)
    if mechanism.status == "changed":
        # Weighted to the new class shares, so that only the mechanism's part shows.
        ratios = (samples.shares[0] + 1e-9) / np.maximum(samples.old_shares, 1e-9)
        details["columns"] = moved_columns(pooled, ratios[pooled.y[~pooled.is_new]])
    return cause, mechanism, details
