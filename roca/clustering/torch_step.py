"""The k-means step in torch, for workers that have a GPU."""

import numpy as np
import torch

from roca.clustering.lloyd import Step, finish_step

_CHUNK_PAIRS = 32_000_000


def torch_step(
    x: np.ndarray, weights: np.ndarray, centres: np.ndarray, squared_norms: np.ndarray, device: str = "cuda"
) -> Step:
    replicates, k, width = centres.shape
    stacked = torch.tensor(centres.reshape(-1, width), dtype=torch.float32, device=device)
    half_norms = 0.5 * stacked.square().sum(dim=1)
    sums = torch.zeros(replicates * k, width, dtype=torch.float64, device=device)
    counts = torch.zeros(replicates * k, dtype=torch.float64, device=device)
    step = max(256, _CHUNK_PAIRS // (replicates * k))
    for start in range(0, len(x), step):
        rows = torch.tensor(x[start : start + step], device=device)
        drawn = torch.tensor(weights[:, start : start + step], device=device).T.float()
        closeness = (rows @ stacked.T - half_norms).view(len(rows), replicates, k)
        # A dense product, because a scatter-add on a GPU sums in a different order every time.
        membership = torch.zeros_like(closeness).scatter_(2, closeness.argmax(dim=2, keepdim=True), drawn[..., None])
        membership = membership.view(len(rows), -1)
        sums += membership.T @ rows
        counts += membership.sum(dim=0)
    return finish_step(
        sums.view(centres.shape).cpu().numpy(),
        counts.view(replicates, k).cpu().numpy(),
        centres,
        weights @ squared_norms,
    )
