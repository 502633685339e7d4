"""Match clusters to classes, and count the rows whose cluster stands for their label.

Rows count as often as a replicate drew them. Counts from several blocks add up. `replicates` are the numbers
of those that the clusterer was fitted for.
"""

from collections.abc import Sequence

import numpy as np
import scipy
from scipy import sparse

from roca.blocks.handles import BlockHandle
from roca.blocks.rows import Margin
from roca.clustering.models import Clusterer


def tabulate(
    handle: BlockHandle, clusterer: Clusterer, replicates: list[int], k: int, classes: int
) -> sparse.csr_array:
    """The replicates' tables of clusters against classes, stacked: (replicates * k, classes).

    Sparse, for the sake of many classes.
    """
    block = handle.open()
    assigned = clusterer.assign(block.rows.x)
    if margin := handle.kept_margin():
        margin.clusters[tuple(replicates)] = assigned.astype(np.min_scalar_type(k))
    tables = []
    for clusters, weights in zip(assigned, block.weights[replicates], strict=True):
        cells = clusters * classes + block.rows.y
        counts = np.bincount(cells, weights, minlength=k * classes)
        tables.append(sparse.csr_array(counts.reshape(k, classes)))
    return sparse.vstack(tables, format="csr")


def pseudo_labels(table: np.ndarray, assignment: str) -> np.ndarray:
    """The class that each cluster (a row of the table) stands for."""
    if assignment == "majority":
        return table.argmax(axis=1)
    _, matched_classes = scipy.optimize.linear_sum_assignment(table, maximize=True)
    return matched_classes


def match(tables: Sequence[sparse.csr_array], assignment: str) -> np.ndarray:
    """The pseudo-labels of several replicates, from a table for each: (replicates, k)."""
    return np.array([pseudo_labels(table.toarray(), assignment) for table in tables])


def count_agreement(
    handle: BlockHandle, clusterer: Clusterer, replicates: list[int], pseudo: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    """Count one block's rows by (replicates, bins of l1 norm, [disagree, agree]).

    `pseudo` holds the pseudo-labels, (replicates, k), and `edges` the norms that part the bins.
    """
    margin = handle.kept_margin()
    assigned = margin.clusters.pop(tuple(replicates), None) if margin else None
    if margin is None or assigned is None:
        block = handle.open()
        margin = Margin.of(block)
        assigned = clusterer.assign(block.rows.x)
    bins = len(edges) + 1
    # Each bin has two cells: the first for rows that disagree, the second for those that agree.
    first_cells = 2 * np.searchsorted(edges, margin.l1_norms)
    counts = []
    for clusters, stands_for, weights in zip(assigned, pseudo, margin.weights[replicates], strict=True):
        agrees = stands_for[clusters] == margin.y
        counts.append(np.bincount(first_cells + agrees, weights, minlength=2 * bins))
    return np.array(counts, np.int64).reshape(len(pseudo), bins, 2)
