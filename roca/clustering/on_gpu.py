"""Take k-means steps on blocks that stay on the GPU between passes, as far as they fit."""

import numpy as np
import torch

from roca.blocks import cache
from roca.blocks.handles import BlockHandle
from roca.clustering.step import Step
from roca.clustering.torch_step import DeviceBlock
from roca.runtime.devices import is_out_of_memory

# Of the GPU's memory. The rest is for the step itself, and for an encoder.
_SHARE_FOR_BLOCKS = 0.5


def _room_on(device: str) -> float:
    """The CPU stands in for a GPU in tests."""
    if device == "cpu":
        return cache.DEFAULT_CACHE_BYTES
    return _SHARE_FOR_BLOCKS * torch.cuda.get_device_properties(0).total_memory


def step_on_gpu(handle: BlockHandle, centres: np.ndarray, moving: np.ndarray, device: str = "cuda") -> Step | None:
    """One block's part of a step, or None if the GPU has no memory for it even without the other blocks."""
    for _attempt in range(2):
        try:
            return _uploaded(handle, device).step(centres, moving)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            cache.ON_GPU.stop_holding(handle.run)
    return None


def _uploaded(handle: BlockHandle, device: str) -> DeviceBlock:
    uploaded = cache.ON_GPU.get(handle.run, handle.number)
    if uploaded is None:
        block = handle.open()
        uploaded = DeviceBlock(block.rows.x, block.weights, block.squared_norms, device)
        cache.ON_GPU.offer(handle.run, handle.number, uploaded, _room_on(device))
    return uploaded
