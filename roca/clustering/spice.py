"""The clustering stage of SPICE (Niu et al. 2021): heads trained on frozen features by prototype pseudo-labelling."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from roca.clustering.models import Heads
from roca.devices import has_gpu
from roca.seeding import stream

_HIDDEN = 64
# Candidates per replicate. As in the original, the one with the lowest loss is kept.
_CANDIDATES = 4
_STEPS = 150
_BATCH = 1000
# Stands in for the original's strong augmentation, which needs the images and the encoder.
_FEATURE_DROPOUT = 0.3


def train_heads(replicates: Sequence[int], x: np.ndarray, weights: np.ndarray, k: int, seed: int, gpu: bool) -> Heads:
    """One head for each replicate, from that replicate's resample of the rows. No label is used."""
    mean, scale = x.mean(axis=0), max(float(np.sqrt(x.var(axis=0).mean())), 1e-12)
    features = torch.tensor((x - mean) / scale, device="cuda" if gpu and has_gpu() else "cpu")
    trained = [
        _train(features, np.repeat(np.arange(len(x)), weights[r]), k, stream(seed, "spice", r)) for r in replicates
    ]
    hidden, hidden_bias, output, output_bias = (np.stack(layer) for layer in zip(*trained, strict=True))
    # The standardising folds into the first layer, so that the heads take rows as they are.
    return Heads(hidden / scale, hidden_bias - mean @ hidden / scale, output, output_bias)


def join_heads(groups: Sequence[Heads]) -> Heads:
    layers = zip(*((g.hidden, g.hidden_bias, g.output, g.output_bias) for g in groups), strict=True)
    return Heads(*(np.concatenate(layer) for layer in layers))


def _train(features: torch.Tensor, drawn: np.ndarray, k: int, rng: np.random.Generator) -> list[np.ndarray]:
    def initial(inputs: int, outputs: int) -> torch.Tensor:
        values = rng.uniform(-1, 1, (_CANDIDATES, inputs, outputs)) / np.sqrt(max(inputs, _HIDDEN))
        return torch.tensor(values, dtype=torch.float32, device=features.device, requires_grad=True)

    layers = [initial(features.shape[1], _HIDDEN), initial(1, _HIDDEN), initial(_HIDDEN, k), initial(1, k)]

    def logits(rows: torch.Tensor) -> torch.Tensor:
        return torch.relu(torch.einsum("nd,cdh->cnh", rows, layers[0]) + layers[1]) @ layers[2] + layers[3]

    optimiser = torch.optim.Adam(layers, lr=0.01)
    size = min(len(drawn), max(_BATCH, 4 * k))
    late_loss = torch.zeros(_CANDIDATES, device=features.device)
    for step in range(_STEPS):
        rows = features[torch.from_numpy(rng.choice(drawn, size))]
        with torch.no_grad():
            targets = _prototype_labels(rows, logits(rows).softmax(dim=2))
        kept = torch.from_numpy(rng.random(rows.shape, np.float32) > _FEATURE_DROPOUT).to(rows.device)
        # The original's double softmax, which learns gently from labels that may be wrong.
        log_chances = logits(rows * kept / (1 - _FEATURE_DROPOUT)).softmax(dim=2).log_softmax(dim=2)
        losses = -(targets * log_chances).sum(dim=(1, 2)) / targets.sum(dim=(1, 2))
        optimiser.zero_grad()
        losses.sum().backward()
        optimiser.step()
        if step >= 0.9 * _STEPS:
            late_loss += losses.detach()
    hidden, hidden_bias, output, output_bias = (layer[late_loss.argmin()].detach().cpu().numpy() for layer in layers)
    return [hidden, hidden_bias[0], output, output_bias[0]]


def _prototype_labels(rows: torch.Tensor, chances: torch.Tensor) -> torch.Tensor:
    """Each cluster's surest rows give its prototype, and the rows nearest to that get its label. Labels may overlap."""
    share = max(1, len(rows) // chances.shape[2])
    surest = torch.zeros_like(chances).scatter_(1, chances.topk(max(1, share // 2), dim=1).indices, 1.0)
    directions = functional.normalize(rows, dim=1)
    likeness = torch.einsum("nd,ckd->cnk", directions, torch.einsum("cnk,nd->ckd", surest, directions))
    return torch.zeros_like(chances).scatter_(1, likeness.topk(share, dim=1).indices, 1.0)
