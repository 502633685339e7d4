"""A few images or texts from each cluster, for the report."""

from collections.abc import Callable, Sequence

import numpy as np

from roca.blocks.plan import BlockPlan
from roca.clustering.models import Clusterer
from roca.findings.picture import Example
from roca.runtime.seeding import stream
from roca.table.dataset import Dataset

_PER_CLUSTER = 8
_MAX_CLUSTERS = 12


def pick_examples(
    dataset: Dataset,
    sample_places: np.ndarray,
    plan: BlockPlan,
    clusterer: Clusterer,
    shown: Sequence[int],
    seed: int,
    fetch: Callable[[np.ndarray], list[Example]],
) -> dict[int, list[Example]]:
    """Draw members of the first replicate's clusters at random. Their most typical members would flatter them."""
    x = plan.reduce(dataset.encoder.encode(dataset.sample))
    (clusters,) = clusterer.assign(x, slice(1))
    shuffled = stream(seed, "examples").permutation(len(clusters))
    examples: dict[int, list[Example]] = {cluster: [] for cluster in shown[:_MAX_CLUSTERS]}
    members = [shuffled[clusters[shuffled] == cluster][:_PER_CLUSTER] for cluster in examples]
    chosen = np.sort(np.concatenate(members))
    for row, example in zip(chosen, fetch(sample_places[chosen]), strict=True):
        examples[clusters[row]].append(example)
    return examples
