"""dask-ml's k-means, as a second engine."""

from collections.abc import Sequence

import dask
import dask.array as da
import numpy as np
from dask_ml.cluster import KMeans

from roca.blocks.handles import BlockHandle
from roca.clustering.kmeans import Fit


def fit_with_dask_ml(blocks: Sequence[BlockHandle], starts: np.ndarray) -> Fit:
    """dask-ml takes no row weights, so each replicate is fitted on a resampled copy, one after another."""
    models = []
    for replicate, start in enumerate(starts):
        pieces = [
            da.from_delayed(
                dask.delayed(_resampled)(dask.delayed(block, traverse=False), replicate),
                (int(block.draws[replicate]), starts.shape[2]),
                np.float32,
            )
            for block in blocks
            if block.draws[replicate]
        ]
        models.append(KMeans(n_clusters=len(start), init=start).fit(da.concatenate(pieces)))
    centres = np.array([model.cluster_centers_ for model in models], np.float32)
    return Fit(centres, np.array([model.inertia_ for model in models]), max(model.n_iter_ for model in models))


def _resampled(handle: BlockHandle, replicate: int) -> np.ndarray:
    block = handle.open()
    return np.repeat(block.rows.x, block.weights[replicate], axis=0)
