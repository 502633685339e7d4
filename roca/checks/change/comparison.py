"""Compare a delivery with its reference, under one direction or both."""

from roca.checks.change.accounts import summarise
from roca.checks.change.columns import added_columns, lost_columns, new_categories, vanished_categories
from roca.checks.change.overlap import Overlap, find_overlap
from roca.checks.change.readings import read_change
from roca.checks.change.result import ChangeResult, Reading
from roca.checks.change.samples import TwoSamples
from roca.runtime.seeding import stream
from roca.settings import Direction
from roca.shift.findings import Change
from roca.study.study import Study

_MIN_SAMPLE_ROWS = 20
_DIFFERENCES_IN_SUMMARY = 8


def compare_with_reference(study: Study) -> ChangeResult | None:
    """Name what changed. Where the study has no direction, the result has a reading for each."""
    reference = study.reference
    new = study.new
    direction = study.direction

    def undetermined(account: str, differences: list[str]) -> ChangeResult:
        return ChangeResult(change="undetermined", direction=direction, account=account, column_differences=differences)

    if reference is None:
        return None
    if obstacle := reference.why_incomparable(new):
        return undetermined(f"The change is undetermined: {obstacle}.", [obstacle])
    lost = lost_columns(reference, new)
    # A model of the reference does not use a new column, so the others can still be compared.
    differences = lost + added_columns(reference, new)
    if lost or study.pair is None:
        listed = "; ".join(differences[:_DIFFERENCES_IN_SUMMARY])
        return undetermined(f"The columns no longer match, so the change is undetermined: {listed}.", differences)
    if min(reference.sample.num_rows, new.sample.num_rows) < _MIN_SAMPLE_ROWS:
        return undetermined(f"A comparison needs {_MIN_SAMPLE_ROWS} rows on each side.", [])

    pair = study.pair
    samples = TwoSamples(pair, study.seed)
    overlap = find_overlap(pair, stream(study.seed, "overlap"))
    readings = _readings(samples, overlap, direction, study.compares_numbers and pair.has_earlier_numbers)

    class_shares = samples.new_class_shares
    intervals = zip(class_shares.low.tolist(), class_shares.high.tolist(), strict=True)
    old_counts = reference.summary.classes
    classes_before = reference.summary.all_classes.keys()
    classes_now = new.summary.all_classes.keys()
    vanished_classes = []
    if samples.has_new_labels and not new.summary.label_cut:
        vanished_classes = [name for name in old_counts if name not in classes_now]

    return ChangeResult(
        change=_agreed_change(readings),
        direction=direction,
        account=summarise(readings),
        readings=readings,
        class_shares=dict(zip(pair.classes, class_shares.shares.tolist(), strict=True)),
        class_share_intervals=dict(zip(pair.classes, intervals, strict=True)),
        class_shares_from="labels" if samples.has_new_labels else "features",
        reference_shares={name: count / sum(old_counts.values()) for name, count in old_counts.items()},
        new_classes=[] if new.summary.label_cut else sorted(classes_now - classes_before),
        vanished_classes=vanished_classes,
        new_categories=new_categories(reference, new),
        vanished_categories=vanished_categories(reference, new),
        column_differences=differences,
        repeated_rows=overlap.repeated_rows,
        notes=_notes(readings, overlap, samples.has_new_labels),
    )


def _readings(samples: TwoSamples, overlap: Overlap, direction: Direction | None, is_number: bool) -> list[Reading]:
    # Both directions get the same views, so that they share the forest and the features.
    views = [samples]
    if overlap.repeated_rows:
        views = [TwoSamples(samples.pair.select(rows), samples.seed) for rows in overlap.views]
    directions: list[Direction] = [direction] if direction else ["causal", "anticausal"]
    return [
        read_change(assumed, views, overlap.relabelled_share, samples.has_new_labels, is_number)
        for assumed in directions
    ]


def _agreed_change(readings: list[Reading]) -> Change:
    """The change that every reading names, or "undetermined" if they differ."""
    changes = {reading.change for reading in readings}
    return changes.pop() if len(changes) == 1 else "undetermined"


def _notes(readings: list[Reading], overlap: Overlap, has_new_labels: bool) -> list[str]:
    notes = []
    if overlap.note:
        notes.append(overlap.note)
    classes_may_differ = any(reading.direction == "causal" or reading.change == "mechanism" for reading in readings)
    if classes_may_differ and not has_new_labels and not readings[0].is_of_numbers:
        notes.append("The estimated class shares assume that each class looks as it did, which may not hold here.")
    return notes
