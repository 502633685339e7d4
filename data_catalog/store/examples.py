"""Fetch thumbnails or excerpts of some rows, for the report."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from data_catalog.sources.confinement import Confinement
from data_catalog.sources.contents import Content, contents, fetched
from data_catalog.sources.parts import ImageFolderPart
from data_catalog.sources.protocol import StoredPart
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.reading import DeliveryReader
from data_catalog.store.embedded_parts import EmbeddedPart
from roca.findings.picture import Example
from roca.runtime.executor import Map
from roca.table.dataset import Dataset, MediaColumn
from roca.table.parts import Part
from roca.table.places import ROW_BITS, Rewrite, rewritten
from roca.table.sample import split_positions
from roca.table.values import as_text

_EXCERPT_LENGTH = 160
# Even where such a file may be read, a vendor must not get someone else's picture into a report.
_NOT_SHOWN = "Outside the source, so not shown"


def fetch_examples(
    parts: Sequence[EmbeddedPart], dataset: Dataset, read: ReadSettings, run: Map, places: np.ndarray
) -> list[Example]:
    """Fetch the rows at these places of the data set, which was read from these parts."""
    distinct, order = np.unique(places, return_inverse=True)
    wanted = split_positions([each.part for each in parts], np.arange(len(parts)) << ROW_BITS, distinct)
    by_part = run(_fetch_from_part, wanted, parts[0].job.media, read, dataset.rewrites, dataset.summary.label)
    examples = [example for of_part in by_part for example in of_part]
    return [examples[number] for number in order]


def example_of(reading: DeliveryReader, file: str, row: int | None) -> Example | None:
    """Fetch a row as a list names it: by its file, and its number from 1 unless it is the whole file."""
    media = reading.head.media
    read = reading.settings.read
    if media is None:
        return None
    for part in reading.split().parts:
        if isinstance(part, ImageFolderPart) and file in part.paths:
            return _fetch_from_part((part, np.array([part.paths.index(file)])), media, read)[0]
        if row and part.name == file:
            rows = sum(table.num_rows for table in part.without([media.column]).tables())
            if row <= rows:
                return _fetch_from_part((part, np.array([row - 1])), media, read)[0]
            row -= rows
    return None


def _fetch_from_part(
    wanted: tuple[StoredPart, np.ndarray],
    media: MediaColumn,
    read: ReadSettings,
    rewrites: Sequence[Rewrite] = (),
    label: str | None = None,
) -> list[Example]:
    part, rows = wanted
    examples = []
    for _, table in stored_rows_at(part, rows):
        labels = as_text(rewritten(table, rewrites), label).to_pylist() if label else [None] * table.num_rows
        shown = contents_at(part, table, media, read)
        examples += [_example(content, own or "") for content, own in zip(shown, labels, strict=True)]
    return examples


def stored_rows_at(part: Part, rows: np.ndarray) -> Iterator[tuple[np.ndarray, pa.Table]]:
    """Yield some of these rising numbers at a time, with their rows."""
    start = 0
    for table in part.tables():
        here = rows[(rows >= start) & (rows < start + table.num_rows)]
        if len(here):
            yield here, table.take(here - start)
        start += table.num_rows
        if start > rows.max(initial=0):
            return


def contents_at(part: StoredPart, table: pa.Table, media: MediaColumn, read: ReadSettings) -> list[Content]:
    """The images or texts of some of the part's rows."""
    confinement = Confinement(part.root, read)
    named = [
        Content(content.name, _NOT_SHOWN) if content.file and not confinement.holds(content.file) else content
        for content in contents(part, table, media)
    ]
    return fetched(named)


def _example(content: Content, label: str) -> Example:
    if isinstance(content.value, bytes):
        # It needs the embeddings extra.
        from roca.embeddings.images import thumbnail

        return Example(label=label, thumbnail=thumbnail(content.value))
    text = content.value or ""
    if len(text) > _EXCERPT_LENGTH:
        # A cut and a footer show only at the end.
        start = text[: _EXCERPT_LENGTH * 2 // 3].rsplit(" ", 1)[0]
        end = text[-_EXCERPT_LENGTH // 3 :].split(" ", 1)[-1]
        text = f"{start} … {end}"
    return Example(label=label, excerpt=text)
