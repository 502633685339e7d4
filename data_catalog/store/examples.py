"""Fetch thumbnails or excerpts of some rows, for the report."""

from collections.abc import Sequence

import numpy as np

from data_catalog.sources.confinement import Confinement
from data_catalog.sources.contents import Content, contents, fetched
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.store.embedded_parts import EmbeddedPart
from roca.checks.subject import Example
from roca.runtime.executor import Map
from roca.table.dataset import Dataset
from roca.table.places import Rewrite, rewritten
from roca.table.sample import split_positions
from roca.table.target import Target

_EXCERPT_LENGTH = 160
# Even where such a file may be read, a vendor must not get someone else's picture into a report.
_NOT_SHOWN = "Outside the source, so not shown"


def fetch_examples(
    parts: Sequence[EmbeddedPart], dataset: Dataset, read: ReadSettings, run: Map, positions: np.ndarray
) -> list[Example]:
    """Fetch the rows at these sorted positions in the data set, which was read from these parts."""
    wanted = split_positions(parts, dataset.offsets, positions)
    by_part = run(_fetch_from_part, wanted, dataset.target, dataset.rewrites, read)
    return [example for examples in by_part for example in examples]


def _fetch_from_part(
    wanted: tuple[EmbeddedPart, np.ndarray], target: Target, rewrites: Sequence[Rewrite], read: ReadSettings
) -> list[Example]:
    embedded, positions = wanted
    confinement = Confinement(embedded.part.root, read)
    examples = []
    start = 0
    for table, vectors in embedded.beside_vectors(embedded.part):
        y = target.codes(rewritten(table, rewrites))
        has_vector = vectors.is_valid().to_numpy(zero_copy_only=False)
        # Positions count only the rows that were audited.
        audited = np.flatnonzero((y >= 0) & has_vector)
        end = start + len(audited)
        positions_here = positions[(positions >= start) & (positions < end)]
        rows = audited[positions_here - start]
        shown = fetched(list(contents(embedded.part, table.take(rows), embedded.job.media)))
        for row, content in zip(rows, shown, strict=True):
            label = target.classes[y[row]]
            is_foreign = content.file and not confinement.holds(content.file)
            examples.append(Example(label=label, excerpt=_NOT_SHOWN) if is_foreign else _example(content, label))
        start = end
    return examples


def _example(content: Content, label: str) -> Example:
    if isinstance(content.value, bytes):
        # It needs the embeddings extra.
        from roca.embeddings.images import thumbnail

        return Example(label=label, thumbnail=thumbnail(content.value))
    text = content.value or ""
    if len(text) > _EXCERPT_LENGTH:
        text = text[:_EXCERPT_LENGTH] + "…"
    return Example(label=label, excerpt=text)
