"""dask-ml's k-means, as a second engine."""

from collections.abc import Sequence

import dask
import dask.array as da
import numpy as np
from dask_ml.cluster import KMeans

from roca.blocks.handles import BlockHandle
from roca.clustering.kmeans import Fit


def fit_with_dask_ml(blocks: Sequence[BlockHandle], starts: np.ndarray) -> Fit:
    """Run k-means from starting centres of (replicates, k, width).

    dask-ml takes no row weights, so each replicate is fitted on a resampled copy, one after another.
    """
    _, k, width = starts.shape
    models = []
    for replicate, start in enumerate(starts):
        resample = _lazy_resample(blocks, replicate, width)
        models.append(KMeans(n_clusters=k, init=start).fit(resample))
    return Fit(
        centres=np.array([model.cluster_centers_ for model in models], np.float32),
        inertia=np.array([model.inertia_ for model in models]),
        passes=max(model.n_iter_ for model in models),
    )


def _lazy_resample(blocks: Sequence[BlockHandle], replicate: int, width: int) -> da.Array:
    """One replicate's rows as a Dask array, with a chunk for each block that it drew from."""
    chunks = []
    for block in blocks:
        rows = int(block.draws[replicate])
        if not rows:
            continue
        # Dask would otherwise search the handle's fields for tasks.
        handle = dask.delayed(block, traverse=False)
        resampled = dask.delayed(_resample_block)(handle, replicate)
        chunks.append(da.from_delayed(resampled, shape=(rows, width), dtype=np.float32))
    return da.concatenate(chunks)


def _resample_block(handle: BlockHandle, replicate: int) -> np.ndarray:
    """The block's rows, each as often as the replicate drew it."""
    block = handle.open()
    return np.repeat(block.rows.x, block.weights[replicate], axis=0)
