"""Find the rows of each problem. Most were flagged in the scan, and the others take one more pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.checks.base import Context
from roca.checks.rules.binding import Uniqueness
from roca.checks.rules.repeats import HashCollector
from roca.findings.flags import Flagged
from roca.findings.problem import OF_ALL_ROWS, Kind, Problem, Reach
from roca.returns.reasons import CHECKED, REFUTED, SUSPECT, Reason
from roca.returns.resent import ResentRows
from roca.returns.result import MOST_LEFT_OUT
from roca.table.canonical import spelling_key
from roca.table.items import Crowd
from roca.table.row_list import labeller_of_each
from roca.table.row_set import RowSet
from roca.table.scan import Rows, Scanner, scan_rows
from roca.table.values import as_categories, as_text, respelt

# As notes, these describe sound rows.
_HARMLESS_AS_NOTES: tuple[Kind, ...] = ("new_category", "missing_values")


@dataclass(frozen=True)
class _Selector(Scanner[RowSet]):
    """It marks the rows of some labellers, or else those with some labels. With no names, those that have none."""

    names: Sequence[str]
    is_of_labellers: bool
    missing_labels: Sequence[str]
    reads_unlabelled: ClassVar[bool] = True

    def start(self) -> RowSet:
        return RowSet()

    def add(self, tally: RowSet, rows: Rows) -> None:
        label = rows.summary.label or ""
        cells = labeller_of_each(rows) if self.is_of_labellers else as_text(rows.table, label)
        if not self.names:
            is_chosen = respelt(cells, dict.fromkeys(self.missing_labels)).is_null()
        elif rows.summary.label_cut and not self.is_of_labellers and rows.stored is not None:
            # A word among the numbers has been read as no label.
            words = as_categories(rows.stored, rows.stored_name(label))
            wanted = {spelling_key(name) for name in self.names}
            alike = [
                word
                for word in words.filter(cells.is_null()).drop_null().unique().to_pylist()
                if spelling_key(word) in wanted
            ]
            is_chosen = pc.is_in(words, pa.array(alike, pa.string()))
        else:
            is_chosen = pc.is_in(cells, pa.array(self.names, pa.string()))
        tally.add(rows.places[is_chosen.to_numpy(zero_copy_only=False)])


def mark_rows(
    context: Context, problems: Sequence[Problem], offered: Sequence[Flagged]
) -> tuple[list[Problem], list[Reason]]:
    """Gives the problems, each with its reach, and the reasons of all rows that go back."""
    summary = context.subject.dataset.summary
    suspects = RowSet.union(output.suspects for output in context.outputs.values())
    flagged: dict[int, list[Flagged]] = {}
    for each in offered:
        if each.marks and (problem := _owner(each, problems)):
            flagged.setdefault(problems.index(problem), []).append(each)
    unflagged = [problem for number, problem in enumerate(problems) if number not in flagged]
    reasons = [reason for reason in _selected(context, unflagged) if reason.rows]

    marked = []
    for number, problem in enumerate(problems):
        own = flagged.get(number, [])
        if problem.decision != "accept" or problem.kind not in _HARMLESS_AS_NOTES:
            reasons += [
                Reason(problem.kind, problem.sentence, each.extent.column, text, rows)
                for each in own
                for text, rows in each.marks.items()
            ]
        rows = RowSet.union(reason.rows for reason in reasons if reason.problem == problem.sentence)
        share = len(rows) / context.scan.atlas.rows_by_file.total()
        reach = problem.reach or _reach(problem, share, all(each.is_complete for each in own), bool(suspects))
        marked.append(problem.model_copy(update={"reach": reach}))
    if suspects:
        text = "lies far from what its row implies" if summary.label_cut else "is probably wrong"
        reasons.append(Reason(SUSPECT, None, summary.label, text, suspects))
    if refuted := RowSet.union(output.refuted for output in context.outputs.values()):
        reasons.append(Reason(CHECKED, None, summary.label, REFUTED, refuted))
    crowd = context.subject.dataset.crowd
    return marked, [_with_all_answers(reason, crowd) for reason in reasons] if crowd else reasons


def _owner(flagged: Flagged, problems: Sequence[Problem]) -> Problem | None:
    """A column can break two rules, or have two kinds of damage, and each has its own count."""
    candidates = list(filter(flagged.extent.bears_on, problems))
    return min(candidates, key=lambda problem: problem.rows != flagged.extent.rows, default=None)


def _reach(problem: Problem, share: float, is_complete: bool, has_suspects: bool) -> Reach | None:
    if problem.decision == "accept":
        return "listed" if share else None
    if problem.kind in OF_ALL_ROWS or share > MOST_LEFT_OUT:
        return "all"
    if share:
        return "listed" if is_complete else "beyond"
    if problem.kind == "label_errors" and has_suspects:
        return "beyond"
    return "all" if problem.spoils_rows or problem.kind == "rule" else None


def _selected(context: Context, problems: Sequence[Problem]) -> Iterator[Reason]:
    dataset = context.subject.dataset
    executor = context.executor
    label = dataset.summary.label
    missing = dataset.column_settings.missing_labels
    wanted: list[tuple[Reason, Scanner[RowSet]]] = []
    for problem in (problem for problem in problems if problem.decision != "accept"):
        reason = Reason(problem.kind, problem.sentence, label, "", RowSet())
        if problem.kind == "labeller":
            text = f"was given by {problem.names[0]}, whose labels stand out"
            wanted.append((replace(reason, text=text), _Selector(problem.names, True, missing)))
        elif problem.kind == "new_class":
            text = "is no number" if dataset.summary.label_cut else "is a class that no earlier delivery had"
            wanted.append((replace(reason, text=text), _Selector(problem.names, False, missing)))
        elif problem.kind == "missing_values" and problem.names == [label]:
            wanted.append((replace(reason, text="is missing"), _Selector((), False, missing)))
        elif problem.sent_before_in and (fetch := context.subject.fetch_identities):
            if finder := ResentRows.of([fetch(name) for name in problem.sent_before_in]):
                wanted.append((replace(reason, column=None, text="was in an earlier delivery already"), finder))
        elif problem.kind == "duplicates":
            collector = HashCollector.of([Uniqueness(problem.names)], dataset.summary.rows_delivered)
            [places] = collector.all_repeats(executor, dataset)
            text = "repeats that of an earlier row" if problem.names else "is a copy of an earlier row"
            yield replace(reason, column=next(iter(problem.names), None), text=text, rows=RowSet.of(places))
    cut = dataset.summary.label_cut
    words = [name for name in dataset.summary.left_out.classes if cut and name not in cut.classes]
    if words and all(reason.kind != "new_class" for reason, _ in wanted):
        wanted.append((Reason("new_class", None, label, "is no number", RowSet()), _Selector(words, False, missing)))
    if wanted:
        scan = executor.step("mark-rows", scan_rows, dataset, [selector for _, selector in wanted], executor.map)
        yield from (replace(reason, rows=rows) for (reason, _), rows in zip(wanted, scan.tallies, strict=True))


def _with_all_answers(reason: Reason, crowd: Crowd) -> Reason:
    """The checks saw one row of each item, and the others go back with it. Rules were held to every row."""
    if reason.kind == "rule":
        return reason
    items = crowd.answers.item
    is_returned = np.isin(items, items[reason.rows.holds(crowd.places)])
    return replace(reason, rows=RowSet.union([reason.rows, RowSet.of(crowd.places[is_returned])]))
