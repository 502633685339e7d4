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


def finds_gpu(_item: object, report: object) -> bool:
    """`has_gpu` in the form of a task that can be sent to the workers which claim to have one."""
    return has_gpu()
