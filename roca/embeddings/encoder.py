"""What every encoder has: a model on a device, and three stages from an input to its vector."""

import os
import sys
from typing import Any, Generic, TypeVar

import numpy as np
import torch

from roca.embeddings.model_files import ModelChoice

# An input as it is stored, and as the model takes it.
Content = TypeVar("Content")
Prepared = TypeVar("Prepared")
# A batch as the model takes it, still on the CPU.
Tensors = dict[str, Any]

_GPU_BATCH_SIZE = 256
_CPU_BATCH_SIZE = 32


class Embedder(Generic[Content, Prepared]):
    """A pretrained model that turns inputs into vectors, in three stages. Only the last needs the model's thread."""

    batches_sorted_together = 1

    def __init__(self, identity: ModelChoice, device: str) -> None:
        self.identity = identity
        self.load_on(device)

    def load_on(self, device: str) -> None:
        self.device = torch.device(device)
        # It falls when the device's memory runs out.
        self.most_that_fit = sys.maxsize
        on_gpu = self.device.type == "cuda"
        self.batch_size = _GPU_BATCH_SIZE if on_gpu else _CPU_BATCH_SIZE
        self.load(torch.float16 if on_gpu else torch.float32)

    def load(self, dtype: torch.dtype) -> None:
        """Load the weights in this precision. Those that were rounded to a lower one cannot be cast back."""
        # The loader keeps some layers in full precision, as T5 needs. A cast after loading would round those too.
        self.model = self._load_model(dtype).to(self.device).eval()
        # The precision is noted last, since the weights may not fit.
        self.dtype = dtype

    def _load_model(self, dtype: torch.dtype) -> torch.nn.Module:
        raise NotImplementedError

    def prepare(self, content: Content) -> Prepared:
        """Make one input ready for `collate`, or raise `Unreadable`. It runs in several threads at once."""
        raise NotImplementedError

    def inspect(self, content: Content) -> tuple[Prepared, object]:
        """As `prepare`, with what the input's properties are measured on."""
        return self.prepare(content), content

    def length(self, prepared: Prepared) -> int:
        """Roughly how far a batch with this input must be padded."""
        return 0

    def collate(self, prepared: list[Prepared]) -> Tensors:
        """Put what `prepare` gave into one batch."""
        raise NotImplementedError

    def forward(self, tensors: Tensors) -> np.ndarray:
        """The float32 vectors of a batch: (inputs, dimensions)."""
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
