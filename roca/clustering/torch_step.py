"""The k-means step in torch, for workers that have a GPU."""

import numpy as np
import torch

from roca.clustering.lloyd import Step, finish_step

# The (centre, row) pairs in one chunk: 128 MB for each float32 array of them.
_CHUNK_PAIRS = 32_000_000
_MIN_CHUNK_ROWS = 256


def torch_step(
    x: np.ndarray, weights: np.ndarray, centres: np.ndarray, squared_norms: np.ndarray, device: str = "cuda"
) -> Step:
    """Assign the rows and sum them by cluster, as `lloyd_step` does and with the same shapes."""
    replicates, k, width = centres.shape
    # Each cluster of each replicate has one slot.
    slot_count = replicates * k
    stacked = torch.tensor(centres.reshape(slot_count, width), dtype=torch.float32, device=device)
    half_norms = 0.5 * stacked.square().sum(dim=1)
    sums = torch.zeros(slot_count, width, dtype=torch.float64, device=device)
    counts = torch.zeros(slot_count, dtype=torch.float64, device=device)
    chunk_rows = max(_MIN_CHUNK_ROWS, _CHUNK_PAIRS // slot_count)
    for start in range(0, len(x), chunk_rows):
        chunk = slice(start, start + chunk_rows)
        rows = torch.tensor(x[chunk], device=device)
        row_weights = torch.tensor(weights[:, chunk], device=device).T.float()
        closeness = (rows @ stacked.T - half_norms).view(len(rows), replicates, k)
        clusters = closeness.argmax(dim=2, keepdim=True)
        # Each row's weight in the slots of its clusters, and zero elsewhere.
        membership = torch.zeros_like(closeness).scatter_(2, clusters, row_weights[..., None])
        membership = membership.view(len(rows), slot_count)
        # A dense product, because a scatter-add on a GPU sums in a different order every time.
        sums += membership.T @ rows
        counts += membership.sum(dim=0)
    return finish_step(
        sums=sums.view(centres.shape).cpu().numpy(),
        counts=counts.view(replicates, k).cpu().numpy(),
        centres=centres,
        total_squares=weights @ squared_norms,
    )
