"""The page and the workbook for the vendor. They hold the delivery's own rows, and no path, link or row of another."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import openpyxl
import pyarrow as pa

from data_catalog.workbooks import fill_sheet, workbook_bytes
from roca.findings.gate import LABEL_GATE
from roca.findings.problem import Kind, Problem
from roca.report.model import Report
from roca.report.templating import render
from roca.returns.listing import OWN_COLUMNS
from roca.returns.reasons import CHECKED, SUSPECT, Reasons
from roca.returns.wording import repair_sentence
from roca.table.flag_list import equal_room
from roca.table.parts import columns_like
from roca.table.row_set import RowSet
from roca.table.summary import DAMAGED, DataSummary
from roca.text import counted, listed, named

# More would take minutes to write, and nobody mends so many in a spreadsheet.
_WORKBOOK_CELLS = 400_000
_ROWS_ON_PAGE = 100
_COLUMNS_ON_PAGE = 14
_PROBLEMS_ON_PAGE = 50
_FILES_NAMED = 100
# The team may have added such columns to the delivery itself.
_PRIVATE_ROLES = ("gold", "prediction", "probability")
_TEAMS_OWN: tuple[Kind, ...] = ("gate", "drift", "no_baseline")
_WITHOUT_PROBLEM = {
    "new_class": "The label is no number in {}.",
    CHECKED: "The labels of {} were checked, and each is wrong.",
    SUSPECT: "A model finds the labels of {} probably wrong. Please check them, and leave those that are right.",
}


@dataclass(frozen=True)
class Complaint:
    sentence: str
    rows: RowSet
    is_of_all: bool = False
    # Whether more rows than these are likely to have the fault.
    reaches_beyond: bool = False

    @property
    def text(self) -> str:
        if self.is_of_all:
            return f"{self.sentence} The whole delivery goes back for it."
        if self.reaches_beyond:
            return f"{self.sentence} More rows than are listed are likely to have this fault: please seek it in all."
        return self.sentence


def private_columns(summary: DataSummary, *given_roles: Mapping[str, str]) -> set[str]:
    """A column that the user ignores takes its nested fields along."""
    named = [name for roles in given_roles for name, role in roles.items() if role in ("ignored", *_PRIVATE_ROLES)]
    return {
        name
        for name, role in summary.columns.items()
        if role in _PRIVATE_ROLES or columns_like(name, named) or name.startswith(tuple(f"{own}." for own in named))
    }


def without_private_columns(reasons: Reasons, private: Collection[str]) -> Reasons:
    discreet = [
        replace(each, column=None, text="fails a check of ours") if each.column in private else each
        for each in reasons.reasons
    ]
    return replace(reasons, reasons=discreet)


def complaints(
    report: Report, reasons: Reasons, of_all: Sequence[Problem], private: Collection[str]
) -> list[Complaint]:
    """`of_all` are the problems for which every row goes back."""
    found = []
    for problem in report.problems:
        rows = RowSet.union(reason.rows for reason in reasons.reasons if reason.problem == problem.sentence)
        is_told = problem.kind not in _TEAMS_OWN or (problem.names == [LABEL_GATE] and problem.decision == "reject")
        is_open = problem.decision != "accept" and report.accepted is None
        sentence = (problem.for_vendor or problem.sentence).removeprefix(f"The gate {LABEL_GATE} failed. ")
        if any(named(name) in sentence for name in private):
            sentence = f"A check of ours fails for {counted(len(rows), 'row') if rows else 'the delivery'}."
        if is_told and (rows or is_open):
            found.append(Complaint(sentence, rows, problem in of_all, is_open and problem.reach == "beyond"))
    for kind, sentence in _WITHOUT_PROBLEM.items():
        own = (each for each in reasons.reasons if each.kind == kind and (kind == SUSPECT or not each.problem))
        if rows := RowSet.union(each.rows for each in own):
            found.append(Complaint(sentence.format(counted(len(rows), "row")), rows))
    damaged = [name for name, why in report.dataset.left_out.files.items() if why.startswith(DAMAGED)]
    if damaged:
        found.append(
            Complaint(f"These files are {DAMAGED}, and were not read: {listed(damaged, _FILES_NAMED)}.", RowSet())
        )
    return found


def vendor_files(
    report: Report, found: Sequence[Complaint], returned: int, columns: int, fetch: Callable[[np.ndarray], pa.Table]
) -> dict[str, bytes]:
    """By their endings. `fetch` lists the rows at some places."""
    room = equal_room([len(each.rows) for each in found], _WORKBOOK_CELLS // (columns + len(OWN_COLUMNS)))
    firsts = [each.rows.first(room) for each in found]
    places = np.unique(np.concatenate(firsts))
    table = fetch(places) if len(places) else pa.table({})
    lines = [["" if cell is None else str(cell) for cell in line.values()] for line in table.to_pylist()]
    lines_of_each = [[lines[number] for number in np.searchsorted(places, own)] for own in firsts]
    redelivery = report.acceptance.redelivery if report.acceptance else None
    page = render(
        "vendor.html",
        title=report.title,
        rows_returned=returned,
        repair=repair_sentence(redelivery) if redelivery else None,
        header=table.column_names[:_COLUMNS_ON_PAGE],
        complaints=[
            (each, len(each.rows), [line[:_COLUMNS_ON_PAGE] for line in own[:_ROWS_ON_PAGE]])
            for each, own in zip(found[:_PROBLEMS_ON_PAGE], lines_of_each, strict=False)
        ],
        others=len(found[_PROBLEMS_ON_PAGE:]),
    )
    return {"html": page.encode(), "xlsx": _workbook(found, table.column_names, lines_of_each)}


def _workbook(found: Sequence[Complaint], header: Sequence[str], lines_of_each: Sequence[Sequence[list[str]]]) -> bytes:
    workbook = openpyxl.Workbook(write_only=True)
    problems = [["problem", "what is wrong", "rows", "listed here"]]
    rows = [["problem", *header]]
    for number, (each, lines) in enumerate(zip(found, lines_of_each, strict=True), 1):
        problems.append([str(number), each.text, "all" if each.is_of_all else str(len(each.rows)), str(len(lines))])
        rows += [[str(number), *line] for line in lines]
    for title, lines in (("Problems", problems), ("Rows", rows)):
        sheet = workbook.create_sheet(title)
        sheet.freeze_panes = "A2"
        fill_sheet(sheet, lines)
    return workbook_bytes(workbook)
