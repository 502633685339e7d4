"""JSON. Arrow's own reader refuses a column that mixes numbers with text, as labels often do."""

import io
import json
from collections.abc import Iterator
from typing import IO

import pyarrow as pa

from data_catalog.sources.readers.byte_ranges import cut_between_rows, within
from data_catalog.sources.readers.json_values import Record, read_objects, rows_of
from data_catalog.sources.readers.label_studio import rows_of_task
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.readers.records import records_to_tables
from roca.errors import InputError
from roca.limits import MAX_LINE_CHARACTERS

_BATCH_CHARACTERS = 8 << 20
_START_CHARACTERS = 1 << 20


def read_json(
    file: IO[bytes], settings: ReadSettings, may_be_one_object: bool, byte_range: range | None = None
) -> Iterator[pa.Table]:
    """With `may_be_one_object`, a file that holds a single object may hold a whole table in it."""
    start = _read_start(file, settings)
    text = io.TextIOWrapper(within(file, byte_range), settings.codec)
    is_array = start.startswith("[")
    if is_array or (may_be_one_object and start.startswith("{") and not _has_a_row_per_line(start)):
        return _read_other_json(text, is_array)
    return _read_lines(text)


def cut_json(file: IO[bytes], size: int, settings: ReadSettings) -> list[range]:
    start = _read_start(file, settings)
    return cut_between_rows(file, size, separator=None) if start.startswith("{") and _has_a_row_per_line(start) else []


def _read_start(file: IO[bytes], settings: ReadSettings) -> str:
    text = io.TextIOWrapper(file, settings.codec)
    start = text.read(_START_CHARACTERS).lstrip()
    # Left attached, the wrapper would close the file.
    text.detach()
    file.seek(0)
    return start


def _has_a_row_per_line(start: str) -> bool:
    first_line, _, rest = start.partition("\n")
    return first_line.rstrip().endswith("}") and bool(rest.strip())


def _read_other_json(text: IO[str], is_array: bool) -> Iterator[pa.Table]:
    records: list[Record] = []
    characters = 0
    count = 0
    for record, length in read_objects(text):
        if characters > _BATCH_CHARACTERS:
            yield from records_to_tables(records)
            records = []
            characters = 0
        records += rows_of_task(record)
        characters += length
        count += 1
    yield from records_to_tables(rows_of(records[0]) if count == len(records) == 1 and not is_array else records)


def _read_lines(text: IO[str]) -> Iterator[pa.Table]:
    """Read one row from each line that is not blank."""
    first_line_number = 1
    while lines := _read_batch(text, first_line_number):
        records = [_parse_line(line, number) for number, line in enumerate(lines, first_line_number) if line.strip()]
        first_line_number += len(lines)
        yield from records_to_tables([row for record in records for row in rows_of_task(record)])


def _read_batch(text: IO[str], first_line_number: int) -> list[str]:
    """As `readlines` with a hint, which would read a line of any length."""
    lines: list[str] = []
    characters = 0
    while characters <= _BATCH_CHARACTERS and (line := text.readline(MAX_LINE_CHARACTERS + 1)):
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(f"line {first_line_number + len(lines)} is longer than {MAX_LINE_CHARACTERS:,} characters")
        lines.append(line)
        characters += len(line)
    return lines


def _parse_line(line: str, line_number: int) -> dict[str, object]:
    try:
        record = json.loads(line)
    except RecursionError:
        raise InputError(f"line {line_number} is nested too deeply") from None
    except ValueError:
        record = None
    if isinstance(record, dict):
        return record

    message = f"line {line_number} is not one JSON object"
    # A file that fails at once is another kind of JSON. One that fails later is damaged.
    if line_number == 1:
        raise InputError(message)
    raise EOFError(message)
