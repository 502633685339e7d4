"""The k-means step in torch, for workers that have a GPU."""

import numpy as np
import torch

from roca.clustering.step import Step, finish_step

# The (centre, row) pairs in one chunk: 128 MB for each float32 array of them.
_CHUNK_PAIRS = 32_000_000
_MIN_CHUNK_ROWS = 256


class DeviceBlock:
    """A block's rows and weights on a device, with the shapes that `lloyd_step` takes."""

    def __init__(self, x: np.ndarray, weights: np.ndarray, squared_norms: np.ndarray, device: str) -> None:
        self._x = torch.tensor(x, device=device)
        # (rows, replicates)
        self._weights = torch.tensor(weights, device=device).T.contiguous()
        self._total_squares = np.einsum("rn,n->r", weights, squared_norms)

    @property
    def nbytes(self) -> int:
        return self._x.nbytes + self._weights.nbytes

    def step(self, centres: np.ndarray, moving: np.ndarray) -> Step:
        """Assign the rows and sum them by cluster. `centres` are those of the replicates in `moving`."""
        device = self._x.device
        replicates, k, width = centres.shape
        # Each cluster of each replicate has one slot.
        slot_count = replicates * k
        stacked = torch.tensor(centres.reshape(slot_count, width), dtype=torch.float32, device=device)
        half_norms = 0.5 * stacked.square().sum(dim=1)
        weights = self._weights[:, torch.tensor(moving, device=device)]
        sums = torch.zeros(slot_count, width, dtype=torch.float64, device=device)
        counts = torch.zeros(slot_count, dtype=torch.float64, device=device)
        chunk_rows = max(_MIN_CHUNK_ROWS, _CHUNK_PAIRS // slot_count)
        for rows, row_weights in zip(self._x.split(chunk_rows), weights.split(chunk_rows), strict=True):
            closeness = torch.addmm(half_norms, rows, stacked.T, beta=-1).view(len(rows), replicates, k)
            clusters = closeness.argmax(dim=2, keepdim=True)
            # Each row's weight in the slots of its clusters, and zero elsewhere.
            membership = closeness.zero_().scatter_(2, clusters, row_weights[..., None].float())
            membership = membership.view(len(rows), slot_count)
            # A dense product, because a scatter-add on a GPU sums in a different order every time.
            sums += membership.T @ rows
            counts += membership.sum(dim=0)
        return finish_step(
            sums=sums.view(centres.shape).cpu().numpy(),
            counts=counts.view(replicates, k).cpu().numpy(),
            centres=centres,
            total_squares=self._total_squares[moving],
        )
