"""Write workbooks in which users' text stays text."""

import io
from collections.abc import Iterable, Sequence

from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

from roca.text import printable

# In characters.
_NARROWEST = 14
_WIDEST = 80
_AS_TEXT = "@"


def fill_sheet(sheet: Worksheet, lines: Sequence[Sequence[str]]) -> None:
    """The first line is the header."""
    for number, texts in enumerate(zip(*lines, strict=True), 1):
        sheet.column_dimensions[get_column_letter(number)].width = width_for(texts)
    for number, line in enumerate(lines):
        cells = [text_cell(sheet, text) for text in line]
        for cell in cells if number == 0 else ():
            cell.font = Font(bold=True)
        sheet.append(cells)


def width_for(texts: Iterable[str]) -> int:
    return min(max(max(map(len, texts)) + 2, _NARROWEST), _WIDEST)


def workbook_bytes(workbook: Workbook) -> bytes:
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()


def text_cell(sheet: Worksheet, text: str) -> Cell:
    """It is never a formula, and what is typed into it stays text."""
    cell = Cell(
        sheet, row=1, column=1, value=printable(text, keep="\t\n").translate({0xFFFE: None, 0xFFFF: None}) or None
    )
    if cell.value:
        cell.data_type = "s"
    cell.number_format = _AS_TEXT
    if len(text) > _WIDEST:
        cell.alignment = Alignment(wrap_text=True, vertical="top")
    return cell
