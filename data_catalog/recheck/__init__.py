"""The files that a checker gets and gives back: a blind sample as a workbook and as a page, and the answers."""
