"""Pictures of the problems that concern rows and their labels."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from roca.acceptance.detectors.resent import share_in
from roca.acceptance.evidence import Evidence
from roca.acceptance.pictures.deliveries import NEW, as_shares, by_delivery, usual_and_now
from roca.decision import Problem
from roca.findings.picture import Bar, Picture
from roca.shift.batch import Batch
from roca.table.census import Census
from roca.table.sketch import Sketch

_MAX_BARS = 8


def size_picture(evidence: Evidence, problem: Problem) -> Picture:
    return by_delivery(evidence, "Rows", "count", lambda batch: batch.summary.rows_delivered)


def labelled_picture(evidence: Evidence, problem: Problem) -> Picture:
    def share(batch: Batch) -> float:
        return sum(batch.summary.all_classes.values()) / max(batch.summary.rows_delivered, 1)

    return by_delivery(evidence, "Rows that have a label", "share", share)


def duplicates_picture(evidence: Evidence, problem: Problem) -> Picture:
    """Such a problem has names only if it is the ids that repeat."""
    if problem.names:
        return by_delivery(evidence, "Rows that repeat an id", "share", lambda batch: batch.census.ids.repeated_share)
    title = "Rows that are copies of another"
    return by_delivery(evidence, title, "share", lambda batch: batch.census.labelled_rows.repeated_share)


def resent_picture(evidence: Evidence, problem: Problem) -> Picture | None:
    def sketch_of(census: Census) -> Sketch:
        return census.ids if problem.names else census.features

    earlier = dict(evidence.baseline.others) | {batch.name: batch.census for batch in evidence.earlier}
    shares = {name: share_in(evidence.new.census, census, sketch_of) for name, census in earlier.items()}
    largest = sorted(shares, key=lambda name: -shares[name])[:_MAX_BARS]
    if not shares[largest[0]]:
        # The rows differ in a running number, which these hashes include.
        return None
    bars = [Bar(name, shares[name], stands_out=name == largest[0]) for name in largest]
    return Picture(f"This delivery's {'ids' if problem.names else 'rows'} that each earlier one held", "share", bars)


def class_shares_picture(evidence: Evidence, estimated: Mapping[str, float] | None = None) -> Picture | None:
    """`estimated` stands in where the delivery has no labels."""
    usual = sum((Counter(batch.summary.all_classes) for batch in evidence.earlier), Counter[str]())
    if evidence.has_labels:
        return usual_and_now("Class shares", as_shares(usual), as_shares(evidence.new.summary.all_classes))
    return usual_and_now("Class shares, estimated without labels", as_shares(usual), estimated) if estimated else None


def swapped_classes_picture(evidence: Evidence, problem: Problem) -> Picture:
    stack = evidence.compared_stack
    is_right = evidence.old_votes.argmax(axis=1) == stack.y

    def recalls(rows: np.ndarray) -> dict[str, float]:
        shares = stack.class_counts(rows & is_right) / np.maximum(stack.class_counts(rows), 1)
        return {name: float(shares[stack.classes.index(name)]) for name in problem.names}

    return usual_and_now("Rows of each class that look like it", recalls(~stack.is_new), recalls(stack.is_new))


def wrong_labels_picture(evidence: Evidence, problem: Problem) -> Picture:
    stack = evidence.compared_stack
    is_wrong = evidence.joint_votes.argmax(axis=1) != stack.y
    usual = Bar("Usual", float(is_wrong[stack.is_labelled & ~stack.is_new].mean()))
    now = Bar(NEW, float(is_wrong[stack.is_labelled & stack.is_new].mean()), stands_out=True)
    return Picture("Of all labels, those that disagree with the features", "share", [usual, now])


def labeller_picture(evidence: Evidence, problem: Problem) -> Picture:
    stack = evidence.stack
    labellers = stack.annotations["labeller"]
    is_wrong = pd.Series(evidence.joint_votes.argmax(axis=1) != stack.y)

    def rates(rows: np.ndarray) -> dict[str, float]:
        rows = rows & stack.is_labelled
        return is_wrong[rows].groupby(labellers[rows]).mean().to_dict()

    now = rates(stack.is_new)
    usual = rates(~stack.is_new)
    worst = sorted(now, key=lambda name: (name not in problem.names, -now[name]))[:_MAX_BARS]
    bars = [Bar(name, now[name], stands_out=name in problem.names, usual=usual.get(name)) for name in worst]
    key = "The upper bar and the first figure are from earlier deliveries." if usual else ""
    return Picture("Each labeller's labels that disagree with the features", "share", bars, key)
