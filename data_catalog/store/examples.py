"""A few thumbnails or excerpts from each cluster, for the report."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from data_catalog.sources.contents import contents
from data_catalog.store.embeddings import EmbeddedPart
from roca.executor import Map
from roca.features.dataset import Dataset
from roca.features.labels import Labelling
from roca.features.sample import split_positions
from roca.report.model import Example
from roca.seeding import stream

_PER_CLUSTER = 8
_CLUSTERS = 12
_EXCERPT = 160


def gather_examples(
    dataset: Dataset, sample_clusters: np.ndarray, shown: Sequence[int], seed: int, run: Map
) -> dict[int, list[Example]]:
    """Drawn at random within each cluster: its most typical members would flatter it."""
    order = stream(seed, "examples").permutation(len(sample_clusters))
    chosen = np.sort(np.concatenate([order[sample_clusters[order] == c][:_PER_CLUSTER] for c in shown[:_CLUSTERS]]))
    wanted = split_positions(dataset.parts, dataset.offsets, dataset.sample_positions[chosen])
    found = [example for examples in run(_from_part, wanted, dataset.labelling) for example in examples]
    return {
        cluster: [example for example, row in zip(found, chosen, strict=True) if sample_clusters[row] == cluster]
        for cluster in shown[:_CLUSTERS]
    }


def _from_part(wanted: tuple[EmbeddedPart, np.ndarray], labelling: Labelling) -> list[Example]:
    embedded, positions = wanted
    examples, start = [], 0
    for table, vectors in embedded.beside_vectors(embedded.part):
        y = labelling.codes(table)
        counting = np.flatnonzero((y >= 0) & vectors.is_valid().to_numpy(zero_copy_only=False))
        rows = counting[positions[(positions >= start) & (positions < start + len(counting))] - start]
        for row, content in zip(rows, contents(embedded.part, table.take(rows), embedded.job.media), strict=True):
            label = labelling.classes[y[row]]
            if isinstance(content.value, str):
                cut = content.value[:_EXCERPT] + ("…" if len(content.value) > _EXCERPT else "")
                examples.append(Example(label=label, excerpt=cut))
            else:
                from roca.embeddings.images import thumbnail

                examples.append(Example(label=label, thumbnail=thumbnail(cast(bytes, content.value))))
        start += len(counting)
    return examples
