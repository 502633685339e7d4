"""The clustering stage of SPICE (Niu et al. 2021): heads trained on frozen features by prototype pseudo-labelling."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from roca.clustering.models import Heads
from roca.runtime.devices import has_gpu
from roca.runtime.seeding import stream

_HIDDEN_UNITS = 64
# Candidates per replicate. As in the original, the one with the lowest loss is kept.
_CANDIDATES = 4
_STEPS = 150
# One batch's loss is noisy, so the candidates are compared on the sum from this step on.
_FIRST_SCORED_STEP = 0.9 * _STEPS
_LEARNING_RATE = 0.01
# With many clusters, a batch grows so that each still gets a few rows.
_BATCH_ROWS = 1000
_MIN_BATCH_ROWS_PER_CLUSTER = 4
# Stands in for the original's strong augmentation, which needs the images and the encoder.
_FEATURE_DROPOUT = 0.3
# Keeps constant features from being divided by zero.
_MIN_SCALE = 1e-12


def train_heads(replicates: Sequence[int], x: np.ndarray, weights: np.ndarray, k: int, seed: int, gpu: bool) -> Heads:
    """Train one head for each of these replicates, on that replicate's resample of the rows. No label is used.

    `x` is (rows, width). `weights` says how often each row was drawn: (all replicates, rows).
    """
    mean = x.mean(axis=0)
    # One scale for all columns, which keeps the angles between rows.
    scale = max(float(np.sqrt(x.var(axis=0).mean())), _MIN_SCALE)
    features = torch.tensor((x - mean) / scale, device="cuda" if gpu and has_gpu() else "cpu")
    trained = []
    for replicate in replicates:
        resample = np.repeat(np.arange(len(x)), weights[replicate])
        trained.append(_train_one_head(features, resample, k, stream(seed, "spice", replicate)))
    heads = join_heads(trained)
    # The standardising folds into the first layer, so that the heads take rows as they are.
    return replace(heads, hidden=heads.hidden / scale, hidden_bias=heads.hidden_bias - mean @ heads.hidden / scale)


def join_heads(groups: Sequence[Heads]) -> Heads:
    """Put the heads of several groups of replicates into one, in order."""
    return Heads(
        hidden=np.concatenate([group.hidden for group in groups]),
        hidden_bias=np.concatenate([group.hidden_bias for group in groups]),
        output=np.concatenate([group.output for group in groups]),
        output_bias=np.concatenate([group.output_bias for group in groups]),
    )


class _CandidateHeads(torch.nn.Module):
    """Several heads that train side by side, from different starts. Each parameter's first axis is the candidate."""

    def __init__(self, width: int, k: int, rng: np.random.Generator, device: torch.device) -> None:
        super().__init__()

        def initial(inputs: int, outputs: int) -> torch.nn.Parameter:
            values = rng.uniform(-1, 1, (_CANDIDATES, inputs, outputs)) / np.sqrt(max(inputs, _HIDDEN_UNITS))
            return torch.nn.Parameter(torch.tensor(values, dtype=torch.float32, device=device))

        self.hidden = initial(width, _HIDDEN_UNITS)
        self.hidden_bias = initial(1, _HIDDEN_UNITS)
        self.output = initial(_HIDDEN_UNITS, k)
        self.output_bias = initial(1, k)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        """The probability of each cluster: (candidates, rows, k) from (rows, width)."""
        activations = torch.relu(torch.einsum("nd,cdh->cnh", rows, self.hidden) + self.hidden_bias)
        logits = activations @ self.output + self.output_bias
        return logits.softmax(dim=2)

    def export(self, candidate: int) -> Heads:
        """One candidate in NumPy, as the heads of a single replicate."""

        def weights_of(parameter: torch.Tensor) -> np.ndarray:
            return parameter[candidate].detach().cpu().numpy()

        # A bias is (1, outputs), so only the matrices lack the replicate's axis.
        return Heads(
            hidden=weights_of(self.hidden)[None],
            hidden_bias=weights_of(self.hidden_bias),
            output=weights_of(self.output)[None],
            output_bias=weights_of(self.output_bias),
        )


def _train_one_head(features: torch.Tensor, resample: np.ndarray, k: int, rng: np.random.Generator) -> Heads:
    """Train the candidates on batches from the row numbers in `resample`, and keep the best."""
    candidates = _CandidateHeads(features.shape[1], k, rng, features.device)
    optimiser = torch.optim.Adam(candidates.parameters(), lr=_LEARNING_RATE)
    batch_rows = min(len(resample), max(_BATCH_ROWS, _MIN_BATCH_ROWS_PER_CLUSTER * k))
    late_losses = torch.zeros(_CANDIDATES, device=features.device)
    for step in range(_STEPS):
        rows = features[torch.from_numpy(rng.choice(resample, batch_rows))]
        losses = _losses(candidates, rows, rng)
        optimiser.zero_grad()
        losses.sum().backward()
        optimiser.step()
        if step >= _FIRST_SCORED_STEP:
            late_losses += losses.detach()
    return candidates.export(int(late_losses.argmin()))


def _losses(candidates: _CandidateHeads, rows: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """The cross-entropy between each candidate's pseudo-labels and its output under dropout: (candidates,)."""
    with torch.no_grad():
        targets = _prototype_labels(rows, candidates(rows))
    kept = torch.from_numpy(rng.random(rows.shape, np.float32) > _FEATURE_DROPOUT).to(rows.device)
    augmented = rows * kept / (1 - _FEATURE_DROPOUT)
    # The original's double softmax, which learns gently from labels that may be wrong.
    log_probabilities = candidates(augmented).log_softmax(dim=2)
    return -(targets * log_probabilities).sum(dim=(1, 2)) / targets.sum(dim=(1, 2))


def _prototype_labels(rows: torch.Tensor, probabilities: torch.Tensor) -> torch.Tensor:
    """Pseudo-labels as zeros and ones, in the shape of `probabilities`: (candidates, rows, k).

    Each cluster's surest rows give its prototype, and the rows nearest to that get its label. Labels may overlap.
    """
    k = probabilities.shape[2]
    rows_per_cluster = max(1, len(rows) // k)
    is_surest = _mark_top_rows(probabilities, max(1, rows_per_cluster // 2))
    directions = functional.normalize(rows, dim=1)
    prototypes = torch.einsum("cnk,nd->ckd", is_surest, directions)
    similarity = torch.einsum("nd,ckd->cnk", directions, prototypes)
    return _mark_top_rows(similarity, rows_per_cluster)


def _mark_top_rows(scores: torch.Tensor, count: int) -> torch.Tensor:
    """1 for the `count` rows with the highest scores for each candidate and cluster, and 0 for the others."""
    top_rows = scores.topk(count, dim=1).indices
    return scores.new_zeros(scores.shape).scatter_(1, top_rows, 1.0)
