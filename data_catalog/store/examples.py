"""Fetch thumbnails or excerpts of some rows, for the report."""

from collections.abc import Sequence

import numpy as np

from data_catalog.sources.contents import Content, contents, fetched
from data_catalog.sources.linked_images import lies_within
from data_catalog.sources.parts import ImageFolderPart
from data_catalog.store.embedded_parts import EmbeddedPart
from roca.checks.subject import Example
from roca.executor import Map
from roca.features.cuts import Cutter
from roca.features.dataset import Dataset
from roca.features.labels import Labelling
from roca.features.sample import split_positions

_EXCERPT_LENGTH = 160
# A table must not get someone else's picture into a report.
_NOT_SHOWN = "Outside the source, so not shown"


def fetch_examples(parts: Sequence[EmbeddedPart], dataset: Dataset, run: Map, positions: np.ndarray) -> list[Example]:
    """Fetch the rows at these sorted positions in the data set, which was read from these parts."""
    wanted = split_positions(parts, dataset.offsets, positions)
    return [
        example for examples in run(_fetch_from_part, wanted, dataset.labelling, dataset.cutter) for example in examples
    ]


def _fetch_from_part(
    wanted: tuple[EmbeddedPart, np.ndarray], labelling: Labelling, cutter: Cutter | None
) -> list[Example]:
    embedded, positions = wanted
    is_folder_of_images = isinstance(embedded.part, ImageFolderPart)
    examples = []
    start = 0
    for table, vectors in embedded.beside_vectors(embedded.part):
        y = labelling.codes(cutter.apply(table) if cutter else table)
        has_vector = vectors.is_valid().to_numpy(zero_copy_only=False)
        # Positions count only the rows that were audited.
        audited = np.flatnonzero((y >= 0) & has_vector)
        end = start + len(audited)
        positions_here = positions[(positions >= start) & (positions < end)]
        rows = audited[positions_here - start]
        shown = fetched(list(contents(embedded.part, table.take(rows), embedded.job.media)))
        for row, content in zip(rows, shown, strict=True):
            label = labelling.classes[y[row]]
            is_foreign = content.file and not is_folder_of_images and not lies_within(content.file, embedded.part.root)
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
