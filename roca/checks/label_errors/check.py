"""Sum up the rows' scores, and list the worst rows and those that were relabelled."""

import numpy as np
import pyarrow as pa

from roca.checks.base import Check, Context, Output
from roca.checks.label_errors import gates
from roca.checks.label_errors.section import SECTION, SHOWN_ROWS
from roca.checks.scan import Scan, scan_rows, start_study
from roca.checks.subject import Example, Subject
from roca.errors import quote_names
from roca.health.relabelled import count_changes, labels_to_keep
from roca.label_errors.result import LabelErrorSummary

# The names of the lists of rows.
SUSPECTS = "suspects"
RELABELLED = "relabelled"
LABELS = "labels"


def find_wrong_labels(context: Context) -> Output[LabelErrorSummary | None]:
    subject = context.subject
    scan = context.shared(scan_rows)
    summary = scan.scores.summary(scan.scoring)
    if subject.earlier_labels:
        has_ids = bool(scan.scoring.id_columns)
        relabelled = count_changes(
            subject.earlier_labels, scan.by_identity, scan.scoring.classes, "id" if has_ids else "features"
        )
        summary = summary.model_copy(update={"relabelled": relabelled})
    warnings = _warnings(subject, summary)
    if not subject.keeps_rows:
        return Output(summary, warnings)
    return Output(summary, warnings, rows=_lists(subject, scan, summary), examples=_examples(subject, scan))


def _warnings(subject: Subject, summary: LabelErrorSummary) -> list[str]:
    columns = subject.dataset.summary.columns_with("probability")
    if not columns or summary.scored_by == "probabilities":
        return []
    example = f"p_{subject.dataset.labelling.classes[0]}"
    return [
        f"The probabilities in {quote_names(columns)} were not used. Each class needs a column, named by one prefix "
        f"and the class, such as {example!r}."
    ]


def _lists(subject: Subject, scan: Scan, summary: LabelErrorSummary) -> dict[str, pa.Table]:
    lists = {SUSPECTS: scan.scores.worst(scan.scoring, scan.atlas)}
    if summary.relabelled:
        lists[RELABELLED] = scan.changes.table(scan.by_identity, scan.atlas)
    labels = labels_to_keep(scan.by_identity, scan.scoring.classes) if subject.is_snapshot else None
    if labels is not None:
        lists[LABELS] = labels
    return lists


def _examples(subject: Subject, scan: Scan) -> dict[int, list[Example]]:
    """The images or texts of the rows that the page shows, by their rank."""
    positions = scan.scores.worst_positions()[:SHOWN_ROWS]
    if subject.fetch_examples is None or not len(positions):
        return {}
    ranks = np.argsort(positions)
    examples = subject.fetch_examples(positions[ranks])
    return {int(rank): [example] for rank, example in zip(ranks, examples, strict=True)}


LABEL_ERRORS = Check(
    name="label_errors",
    run=find_wrong_labels,
    prepare=start_study,
    section=SECTION,
    needs_classes=True,
    gates=gates.evaluate,
)
