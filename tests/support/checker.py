"""A person who fills in a re-check's workbook."""

import openpyxl


def rows_of(workbook):
    header, *rows = openpyxl.load_workbook(workbook).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def fill_in(workbook, answer):
    """`answer` is given each row, by its columns' names. Gives the same file."""
    book = openpyxl.load_workbook(workbook)
    for number, row in enumerate(rows_of(workbook), 2):
        cell = book.active.cell(number, 2)
        cell.value = answer(row)
        if cell.value:
            cell.data_type = "s"
    book.save(workbook)
    return workbook
