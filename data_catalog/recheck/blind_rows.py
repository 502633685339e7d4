"""Fetch what a checker may see of the drawn rows. Nothing of it may tell the label that the vendor gave."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from data_catalog.sources.contents import Content
from data_catalog.sources.reading import DeliveryReader
from data_catalog.store.examples import contents_at, stored_rows_at
from roca.errors import InputError
from roca.report.model import Report
from roca.table.parts import columns_like, find_column
from roca.table.places import ROW_BITS
from roca.table.screening import FREE_TEXT, TIMESTAMPS
from roca.table.values import as_text, column_kind

_MAX_COLUMNS = 200
# A workbook's cell holds 32,767.
_LONGEST_TEXT = 20_000
_IMAGE_SIDE = 448
_NEVER_SHOWN = ("label", "gold", "prediction", "probability")


@dataclass(frozen=True)
class BlindRow:
    key: str
    # One for each shown column.
    cells: Sequence[str]
    jpeg: bytes | None = None


def shown_columns(report: Report, also: Sequence[str]) -> list[str]:
    """The features without any leak, with the prose and the dates that a person can use though a model cannot."""
    data = report.dataset
    asked = [find_column(name, list(data.columns)) for name in also]
    for name in asked:
        if data.columns[name] in _NEVER_SHOWN:
            raise InputError(f"Column {name!r} has the role {data.columns[name]}, so a blind check cannot show it.")
    leaks = {name for leak in (report.health.leaks if report.health else ()) for name in leak.names}
    readable = [
        name
        for name, role in data.columns.items()
        if role in ("numeric", "categorical") or data.left_out.columns.get(name, "").startswith((FREE_TEXT, TIMESTAMPS))
    ]
    names = [*data.columns_with("text"), *asked, *(name for name in readable if name not in leaks)]
    if not names and not data.columns_with("image"):
        raise InputError(
            "No feature can be shown to a person. Name a column by which they can find a row, with --show."
        )
    return list(dict.fromkeys(names))[:_MAX_COLUMNS]


def fetch_blind_rows(
    reading: DeliveryReader, places: Sequence[int], keys: Sequence[str], columns: Sequence[str]
) -> list[BlindRow]:
    """In the order of `places`."""
    parts = reading.parts()
    media = reading.head.media
    numbers, rows = np.divmod(np.array(places, np.int64), 1 << ROW_BITS)
    found: dict[int, tuple[list[str], Content | None]] = {}
    for number in np.unique(numbers).tolist():
        part = parts[number]
        for wanted, table in stored_rows_at(part, np.sort(rows[numbers == number])):
            cells = [_texts(table, name) for name in columns]
            is_image = media is not None and media.role == "image"
            images = contents_at(part, table, media, reading.settings.read) if media and is_image else None
            for place, row in enumerate(wanted.tolist()):
                found[(number << ROW_BITS) + row] = [own[place] for own in cells], images[place] if images else None
    return [BlindRow(key, found[place][0], _jpeg(found[place][1])) for key, place in zip(keys, places, strict=True)]


def _texts(table: pa.Table, wanted: str) -> list[str]:
    """A shard may spell the column's name in another way, or lack it."""
    name = wanted if wanted in table.column_names else next(iter(columns_like(wanted, table.column_names)), wanted)
    if column_kind(table, name) in ("vector", "image", "other"):
        raise InputError(f"Column {wanted!r} holds lists or bytes, which cannot be shown.")
    return [(text or "")[:_LONGEST_TEXT] for text in as_text(table, name).to_pylist()]


def _jpeg(content: Content | None) -> bytes | None:
    if content is None or not isinstance(content.value, bytes):
        return None
    # It needs the embeddings extra.
    from roca.embeddings.images import reduced_jpeg

    return reduced_jpeg(content.value, _IMAGE_SIDE)
