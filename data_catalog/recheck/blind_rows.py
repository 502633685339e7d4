"""Fetch what a checker may see of the drawn rows. Nothing of it may tell the label that the vendor gave."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from data_catalog.sources.contents import Content
from data_catalog.sources.reading import DeliveryReader
from data_catalog.store.examples import contents_at, stored_rows_at
from roca.errors import InputError, quote_names
from roca.report.model import Report
from roca.table.canonical import are_booleans, spelling_key
from roca.table.parts import find_column, name_in
from roca.table.places import ROW_BITS
from roca.table.roles import COPIES_LABEL
from roca.table.values import as_text, column_kind

_MAX_COLUMNS = 200
# A workbook's cell holds 32,767.
_LONGEST_TEXT = 20_000
_IMAGE_SIDE = 448
_NEVER_SHOWN = ("label", "gold", "prediction", "probability", "vector", "image")


@dataclass(frozen=True)
class BlindRow:
    key: str
    # One for each shown column.
    cells: Sequence[str]
    jpeg: bytes | None = None


@dataclass(frozen=True)
class View:
    """The columns that the user wants the checker to see beside the features, and the features that they must not."""

    shown: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()

    def overridden(self, later: "View") -> "View":
        shown = [name for name in self.shown if name not in later.hidden]
        hidden = [name for name in self.hidden if name not in later.shown]
        return View((*shown, *later.shown), (*hidden, *later.hidden))

    def asked_for(self, report: Report) -> list[str]:
        return [find_column(name, list(report.dataset.columns)) for name in self.shown]

    def could_show(self, report: Report) -> list[str]:
        data = report.dataset
        return [
            name
            for name, role in data.columns.items()
            if role not in _NEVER_SHOWN and data.left_out.columns.get(name) != COPIES_LABEL
        ]

    def columns(self, report: Report) -> list[str]:
        """Only features have been tested for leaks, so a column of prose or of paths is shown only on request."""
        data = report.dataset
        asked = self.asked_for(report)
        if barred := [name for name in asked if name not in self.could_show(report)]:
            raise InputError(
                f"A blind check cannot show {quote_names(barred)}: that would tell the label, or is no text."
            )
        unwanted = {find_column(name, list(data.columns)) for name in self.hidden}
        unwanted |= {name for leak in (report.health.leaks if report.health else ()) for name in leak.names}
        features = [name for name, role in data.features.items() if role in ("text", "numeric", "categorical")]
        names = [*asked, *(name for name in features if name not in unwanted)]
        if not names and not data.columns_with("image"):
            raise InputError("No feature can be shown. Name a column by which a person can judge a row, with --show.")
        return list(dict.fromkeys(names))[:_MAX_COLUMNS]


def without_class_names(
    columns: Sequence[str], rows: Sequence[BlindRow], classes: Sequence[str], asked: Collection[str]
) -> tuple[list[str], list[BlindRow]]:
    """A feature whose cells are the classes' own names is someone's label, even if it is too empty for a leak."""
    # Numbers and flags make classes and features alike.
    names = {spelling_key(name) for name in classes if any(map(str.isalpha, name)) and not are_booleans([name], None)}
    kept = []
    for place, name in enumerate(columns):
        values = {spelling_key(row.cells[place]) for row in rows} - {""}
        if name in asked or len(values) < 2 or not values <= names:
            kept.append(place)
    return [columns[place] for place in kept], [
        replace(row, cells=[row.cells[place] for place in kept]) for row in rows
    ]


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
    name = name_in(table, wanted)
    if column_kind(table, name) in ("vector", "image", "other"):
        raise InputError(f"Column {wanted!r} holds lists or bytes, which cannot be shown.")
    return [(text or "")[:_LONGEST_TEXT] for text in as_text(table, name).to_pylist()]


def _jpeg(content: Content | None) -> bytes | None:
    if content is None or not isinstance(content.value, bytes):
        return None
    # It needs the embeddings extra.
    from roca.embeddings.images import reduced_jpeg

    return reduced_jpeg(content.value, _IMAGE_SIDE)
