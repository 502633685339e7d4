"""Whether this process can use a GPU."""

import functools
import importlib.util
import os
import re
import shutil
from typing import Literal

Device = Literal["auto", "cpu", "cuda"]
VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"


@functools.cache
def has_gpu() -> bool:
    """Whether torch can compute on the GPU that it takes by default."""
    return _cuda_is_available() and _has_kernels(0)


def visible_gpus() -> list[str]:
    """What `CUDA_VISIBLE_DEVICES` calls each GPU that this process may use, and that torch can compute on."""
    if not _cuda_is_available():
        return []
    import torch

    count = torch.cuda.device_count()
    chosen = os.environ.get(VISIBLE_GPUS)
    names = chosen.split(",") if chosen else [str(number) for number in range(count)]
    return [name.strip() for number, name in enumerate(names[:count]) if _has_kernels(number)]


def _cuda_is_available() -> bool:
    # Importing torch takes seconds, so it is not asked on a machine without a driver.
    has_driver = os.path.exists("/dev/nvidiactl") or shutil.which("nvidia-smi")
    if not has_driver or os.environ.get(VISIBLE_GPUS) == "" or not importlib.util.find_spec("torch"):
        return False
    import torch

    return torch.cuda.is_available()


def _has_kernels(gpu: int) -> bool:
    """Compiled kernels run on later GPUs of their own generation, and PTX on every later GPU."""
    import torch

    own = torch.cuda.get_device_capability(gpu)
    for kind, major, minor in re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list())):
        if (int(major), int(minor)) <= own and (kind == "compute" or int(major) == own[0]):
            return True
    return False


def is_out_of_memory(error: BaseException) -> bool:
    """On a GPU that others have filled, CUDA and cuBLAS fail to start with errors of their own, and not torch's."""
    words = f"{type(error).__name__} {error}"
    return isinstance(error, RuntimeError) and re.search("OutOfMemory|out of memory|ALLOC_FAILED", words) is not None


def finds_gpu(_item: object, report: object) -> bool:
    """`has_gpu` in the form of a task that can be sent to the workers which claim to have one."""
    return has_gpu()
