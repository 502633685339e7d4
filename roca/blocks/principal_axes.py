"""PCA for very wide features. Apart, because dask-ml is slow to import."""

import dask
import dask.array as da
import numpy as np
from dask_ml.decomposition import PCA


def principal_axes(x: np.ndarray, components: int, seed: int) -> np.ndarray:
    """The leading principal axes of the rows, as (width, components)."""
    model = PCA(min(components, *x.shape), svd_solver="randomized", iterated_power=2, random_state=seed % 2**32)
    with dask.config.set(scheduler="synchronous"):
        model.fit(da.from_array(x, chunks=x.shape))
    return np.asarray(model.components_.T, np.float32)
