"""JSON that is not one row to a line: an array of rows, rows over several lines, or a table as one object."""

import json
import re
from collections.abc import Iterator
from typing import IO

from roca.errors import InputError
from roca.limits import MAX_LINE_CHARACTERS

_CHUNK_CHARACTERS = 1 << 20
_BETWEEN_ROWS = re.compile(r"[\s,]*")
_KEYS_OF_ROWS = ("data", "records", "rows", "items", "results", "examples")

Record = dict[str, object]


def read_objects(text: IO[str]) -> Iterator[tuple[Record, int]]:
    """Stream the objects of an array, or those that follow one another, each with its length in the file."""
    decoder = json.JSONDecoder()
    buffer = text.read(_CHUNK_CHARACTERS).lstrip()
    is_array = buffer.startswith("[")
    position = 1 if is_array else 0
    while True:
        position = _BETWEEN_ROWS.match(buffer, position).end()  # type: ignore[union-attr]
        if is_array and buffer.startswith("]", position):
            if (buffer[position + 1 :] + text.read(_CHUNK_CHARACTERS)).strip():
                raise InputError("more follows its JSON array. Save it as JSON Lines, with one object per line")
            return
        try:
            record, end = decoder.raw_decode(buffer, position)
        except RecursionError:
            raise InputError("it is nested too deeply") from None
        except ValueError:
            buffer = buffer[position:]
            position = 0
            if len(buffer) > MAX_LINE_CHARACTERS:
                raise InputError(
                    f"it has a JSON value of over {MAX_LINE_CHARACTERS:,} characters, or a damaged one. "
                    "Save it as JSON Lines, with one object per line"
                ) from None
            more = text.read(max(_CHUNK_CHARACTERS, len(buffer)))
            if not more and not buffer and not is_array:
                return
            if not more:
                raise EOFError("its JSON is cut short, or not valid") from None
            buffer += more
            continue
        if not isinstance(record, dict):
            raise InputError("its rows are not JSON objects")
        yield record, end - position
        position = end


def rows_of(document: Record) -> list[Record]:
    """The rows of a file that is a single object, in the ways that pandas and web services write one."""
    values = list(document.values())
    for key in _KEYS_OF_ROWS:
        rows = document.get(key)
        names = document.get("columns")
        if isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows):
            return rows
        if isinstance(rows, list) and isinstance(names, list) and all(isinstance(row, list) for row in rows):
            return [dict(zip(map(str, names), row, strict=True)) for row in rows]
    if len(values) > 1 and all(isinstance(value, dict) for value in values):
        return _rows_of_mappings({key: value for key, value in document.items() if isinstance(value, dict)})
    columns = [value for value in values if isinstance(value, list)]
    if len(values) == len(columns) > 1 and len({len(column) for column in columns}) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    return [document]


def _rows_of_mappings(document: dict[str, Record]) -> list[Record]:
    """pandas writes either a mapping for each column, or one for each row. Row numbers tell which, or else counts."""
    inner_keys = list(dict.fromkeys(key for mapping in document.values() for key in mapping))
    is_numbered_inside = all(key.isdigit() for key in inner_keys)
    if is_numbered_inside == all(key.isdigit() for key in document):
        is_by_column = len(inner_keys) >= len(document)
    else:
        is_by_column = is_numbered_inside
    if not is_by_column:
        return list(document.values())
    rows: dict[str, Record] = {key: {} for key in inner_keys}
    for name, column in document.items():
        for key, value in column.items():
            rows[key][name] = value
    return list(rows.values())
