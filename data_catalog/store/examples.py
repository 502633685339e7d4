"""Fetch thumbnails or excerpts of some rows, for the report."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from data_catalog.sources.confinement import Confinement
from data_catalog.sources.contents import Content, contents, fetched
from data_catalog.sources.protocol import StoredPart
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.store.embedded_parts import EmbeddedPart
from roca.checks.subject import Example
from roca.runtime.executor import Map
from roca.table.dataset import Dataset, MediaColumn
from roca.table.parts import Part
from roca.table.places import tables_with_masks
from roca.table.sample import split_positions
from roca.table.target import NO_LABEL, Target

_EXCERPT_LENGTH = 160
# Even where such a file may be read, a vendor must not get someone else's picture into a report.
_NOT_SHOWN = "Outside the source, so not shown"


def fetch_examples(
    parts: Sequence[EmbeddedPart], dataset: Dataset, read: ReadSettings, run: Map, positions: np.ndarray
) -> list[Example]:
    """Fetch the rows at these sorted positions in the data set, which was read from these parts."""
    embedded = {id(own): part for own, part in zip(dataset.parts, parts, strict=True)}
    wanted = [
        (embedded[id(own)], own, rows) for own, rows in split_positions(dataset.parts, dataset.offsets, positions)
    ]
    return [example for examples in run(_fetch_from_part, wanted, dataset.target, read) for example in examples]


def _fetch_from_part(
    wanted: tuple[EmbeddedPart, Part, np.ndarray], target: Target, read: ReadSettings
) -> list[Example]:
    embedded, audited, positions = wanted
    # Positions count only the rows that were audited, so each stored row gets its class, or none.
    codes = []
    for table, is_kept in tables_with_masks(audited):
        codes.append(np.full(len(is_kept), NO_LABEL))
        codes[-1][is_kept] = target.codes(table)
    y = np.concatenate(codes)
    examples = []
    for rows, table in stored_rows_at(embedded.part, np.flatnonzero(y != NO_LABEL)[positions]):
        shown = contents_at(embedded.part, table, embedded.job.media, read)
        examples += [_example(content, target.classes[y[row]]) for row, content in zip(rows, shown, strict=True)]
    return examples


def stored_rows_at(part: Part, rows: np.ndarray) -> Iterator[tuple[np.ndarray, pa.Table]]:
    """Yield some of these rising numbers at a time, with their rows."""
    start = 0
    for table in part.tables():
        here = rows[(rows >= start) & (rows < start + table.num_rows)]
        if len(here):
            yield here, table.take(here - start)
        start += table.num_rows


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
        text = text[:_EXCERPT_LENGTH] + "…"
    return Example(label=label, excerpt=text)
