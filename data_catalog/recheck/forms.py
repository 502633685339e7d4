"""Write a round of a re-check for a person: as a workbook, and as one page that needs no other file."""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import openpyxl
from openpyxl.worksheet.datavalidation import DataValidation

from data_catalog.recheck.blind_rows import BlindRow
from data_catalog.storage.locations import Location
from data_catalog.workbooks import fill_sheet, text_cell, width_for, workbook_bytes
from roca.report.templating import render
from roca.settings import Frozen

KEY = "key"
ANSWER = "answer"


@dataclass(frozen=True)
class Round:
    title: str
    number: int
    # It is empty where the answers are numbers.
    classes: Sequence[str]
    columns: Sequence[str]
    rows: Sequence[BlindRow]
    label: str

    @property
    def name(self) -> str:
        """It differs with the rows and the columns, so a file of this name is never out of date."""
        content = repr(([row.key for row in self.rows], list(self.columns)))
        return f"round-{self.number}-{zlib.crc32(content.encode()):08x}"


class Written(Frozen):
    rows: int
    workbook: str
    page: str
    # The columns that the checker sees, and the others that they could be shown.
    shown: list[str]
    withheld: list[str]


def write_forms(round_: Round, folder: Location) -> tuple[Location, Location]:
    """Gives the workbook and the page. A workbook that is there already stays, since it may hold answers."""
    workbook = folder / f"{round_.name}.xlsx"
    page = folder / f"{round_.name}.html"
    for row in round_.rows:
        if row.jpeg:
            (folder / "images" / f"{row.key}.jpg").write(row.jpeg, durable=False)
    workbook.create(_workbook(round_))
    page.write(_page(round_).encode())
    return workbook, page


def _page(round_: Round) -> str:
    rows = [
        {"key": row.key, "cells": row.cells, "image": row.jpeg and base64.b64encode(row.jpeg).decode()}
        for row in round_.rows
    ]
    content = {"name": round_.name, "classes": round_.classes, "columns": round_.columns}
    return render("recheck_form.html", title=round_.title, label=round_.label, content=content | {"rows": rows})


def _workbook(round_: Round) -> bytes:
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.title = "Rows"
    has_images = any(row.jpeg for row in round_.rows)
    # The answers are found by their column's name, so no other may have it.
    names = [f"{name} (data)" if name.strip().lower() in (KEY, ANSWER) else name for name in round_.columns]
    lines = [[KEY, ANSWER, *["picture"] * has_images, *names]]
    lines += [[row.key, "", *[f"images/{row.key}.jpg"] * has_images, *row.cells] for row in round_.rows]
    fill_sheet(sheet, lines)
    sheet.column_dimensions["B"].width = width_for([ANSWER, *round_.classes])
    for cell in sheet["C"][1:] if has_images else ():
        cell.hyperlink = cell.value
    sheet.freeze_panes = "C2"
    if round_.classes:
        _offer_classes(workbook, round_)
    return workbook_bytes(workbook)


def _offer_classes(workbook: openpyxl.Workbook, round_: Round) -> None:
    choices = workbook.create_sheet("Classes")
    for name in round_.classes:
        choices.append([text_cell(choices, name)])
    offer = DataValidation("list", formula1=f"Classes!$A$1:$A${len(round_.classes)}", allow_blank=True)
    offer.add(f"B2:B{len(round_.rows) + 1}")
    workbook.active.add_data_validation(offer)
