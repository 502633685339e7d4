"""What every encoder has: a model on a device, and two stages from an input to its vector."""

import os
from typing import Generic, TypeVar

import numpy as np
import torch

from roca.embeddings.settings import EncoderIdentity

# An input as it is stored, and as the model takes it.
Content = TypeVar("Content")
Prepared = TypeVar("Prepared")

_GPU_BATCH_SIZE = 256
_CPU_BATCH_SIZE = 32


class Encoder(Generic[Content, Prepared]):
    """A pretrained model that turns inputs into vectors, in two stages."""

    def __init__(self, identity: EncoderIdentity, device: str) -> None:
        self.identity = identity
        self.device = torch.device(device)
        on_gpu = self.device.type == "cuda"
        self.batch_size = _GPU_BATCH_SIZE if on_gpu else _CPU_BATCH_SIZE
        self.load(torch.float16 if on_gpu else torch.float32)

    def load(self, dtype: torch.dtype) -> None:
        """Load the weights in this precision. Those that were rounded to a lower one cannot be cast back."""
        self.dtype = dtype
        self.model = self._load_model().to(self.device, dtype).eval()

    def _load_model(self) -> torch.nn.Module:
        raise NotImplementedError

    def prepare(self, content: Content) -> Prepared:
        """Make one input ready for `embed`, or raise `Unreadable`. It runs in several threads at once."""
        raise NotImplementedError

    def embed(self, prepared: list[Prepared]) -> np.ndarray:
        """The float32 vectors of a batch of what `prepare` gave: (inputs, dimensions)."""
        raise NotImplementedError

    def examples(self) -> list[Content]:
        """Two unlike inputs, on which the model can be tried."""
        raise NotImplementedError

    @property
    def _loading_options(self) -> dict[str, str | bool]:
        """The arguments for each loader: never the model's own code, and from the hub one fixed commit."""
        options: dict[str, str | bool] = {"trust_remote_code": False}
        if not os.path.isdir(self.identity.model):
            options["revision"] = self.identity.revision
        return options
