"""Write a round of a re-check for a person: as a workbook, and as one page that needs no other file."""

import base64
import io
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import openpyxl
from openpyxl.cell import Cell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from data_catalog.recheck.blind_rows import BlindRow
from data_catalog.storage.locations import Location
from roca.report.templating import render
from roca.settings import Frozen
from roca.text import printable

KEY = "key"
ANSWER = "answer"
# In characters.
_NARROWEST = 14
_WIDEST = 80
_AS_TEXT = "@"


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
    for line in lines:
        sheet.append([_text_cell(sheet, text) for text in line])
    for number, texts in enumerate(zip(*lines, strict=True), 1):
        sheet.cell(1, number).font = Font(bold=True)
        widest = max(map(len, [*texts, *round_.classes] if texts[0] == ANSWER else texts))
        sheet.column_dimensions[get_column_letter(number)].width = min(max(widest + 2, _NARROWEST), _WIDEST)
    for cell in sheet["C"][1:] if has_images else ():
        cell.hyperlink = cell.value
    sheet.freeze_panes = "C2"
    if round_.classes:
        _offer_classes(workbook, round_)
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()


def _offer_classes(workbook: openpyxl.Workbook, round_: Round) -> None:
    choices = workbook.create_sheet("Classes")
    for name in round_.classes:
        choices.append([_text_cell(choices, name)])
    offer = DataValidation("list", formula1=f"Classes!$A$1:$A${len(round_.classes)}", allow_blank=True)
    offer.add(f"B2:B{len(round_.rows) + 1}")
    workbook.active.add_data_validation(offer)


def _text_cell(sheet: Worksheet, text: str) -> Cell:
    """It is never a formula, and what is typed into it stays text."""
    cell = Cell(sheet, value=printable(text, keep="\t\n").translate({0xFFFE: None, 0xFFFF: None}) or None)
    if cell.value:
        cell.data_type = "s"
    cell.number_format = _AS_TEXT
    cell.alignment = Alignment(wrap_text=len(text) > _WIDEST, vertical="top")
    return cell
