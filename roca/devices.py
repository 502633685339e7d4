"""Whether this process can use a GPU."""

import functools
import importlib.util
import os
import shutil
from typing import Literal

Device = Literal["auto", "cpu", "cuda"]


@functools.cache
def has_gpu() -> bool:
    # Importing torch takes seconds, so it is not asked on a machine without a driver.
    has_driver = os.path.exists("/dev/nvidiactl") or shutil.which("nvidia-smi")
    if not has_driver or not importlib.util.find_spec("torch"):
        return False
    import torch

    return torch.cuda.is_available()
