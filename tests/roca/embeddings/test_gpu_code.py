"""The code for GPUs, with the CPU standing in where there is none."""

import subprocess
import sys

import pytest

torch = pytest.importorskip("torch")

import roca  # noqa: E402
from roca.api import functions as in_memory  # noqa: E402
from roca.blocks import cache, plan  # noqa: E402
from roca.checks.paper import bootstraps  # noqa: E402
from roca.checks.subject import Subject  # noqa: E402
from roca.clustering import on_gpu  # noqa: E402
from roca.clustering.torch_step import DeviceBlock  # noqa: E402
from roca.runtime.devices import has_gpu, visible_gpus  # noqa: E402
from roca.runtime.executor import in_process  # noqa: E402
from tests.support.data import ROOT, frame  # noqa: E402

pytestmark = pytest.mark.model

# A machine that is only lent for its GPU has none of these.
WITHOUT_OUR_LIBRARIES = """
import runpy, sys
sys.modules |= dict.fromkeys("dask distributed fsspec numba pandas prefect pyarrow pydantic scipy sklearn".split())
runpy.run_module("benchmarks.gpu", run_name="__main__")
"""


def test_the_gpu_command_needs_only_torch_transformers_and_numpy():
    device = "cuda" if torch.cuda.is_available() else "cpu"
    command = [sys.executable, "-c", WITHOUT_OUR_LIBRARIES, "--device", device, "--images", "2", "--rows", "1000"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "the sums are right" in done.stdout
    assert "Decoding without the model" in done.stdout


def papers_test():
    return roca.audit(frame(rows=3000), label="label", bootstraps=3, surrogates=39, semi_supervised=False).paper


@pytest.fixture
def on_cpu(monkeypatch):
    """Gives the result without a GPU. Later audits take six blocks through the GPU's code."""
    monkeypatch.setattr(plan, "MAX_BLOCK_ROWS", 500)
    monkeypatch.setattr(bootstraps, "POOL_ROWS", 100)
    expected = papers_test()
    monkeypatch.setattr(bootstraps, "has_gpu", lambda: True)
    monkeypatch.setattr(on_gpu.step_on_gpu, "__defaults__", ("cpu",))
    monkeypatch.setattr(in_memory, "in_process", lambda: in_process(gpu=True))
    monkeypatch.setattr(in_memory, "Subject", lambda *given, **named: Subject(*given, **named, may_use_gpu=True))
    return expected


def spy_on(monkeypatch, fails):
    """Count the uploads and the steps. A step runs out of memory if `fails()`."""
    counts = {"uploads": 0, "steps": 0}

    class Watched(DeviceBlock):
        def __init__(self, *arguments):
            counts["uploads"] += 1
            super().__init__(*arguments)

        def step(self, *arguments):
            if fails():
                raise torch.OutOfMemoryError
            counts["steps"] += 1
            return super().step(*arguments)

    monkeypatch.setattr(on_gpu, "DeviceBlock", Watched)
    return counts


def test_blocks_are_uploaded_once_and_released(on_cpu, monkeypatch):
    counts = spy_on(monkeypatch, fails=lambda: False)
    assert papers_test().inertia == pytest.approx(on_cpu.inertia, rel=1e-4)
    assert counts["uploads"] == 6
    assert counts["steps"] >= 12
    assert len(cache.ON_GPU) == 0


def test_held_blocks_make_way_when_memory_runs_short(on_cpu, monkeypatch):
    counts = spy_on(monkeypatch, fails=lambda: len(cache.ON_GPU) > 2)
    assert papers_test().inertia == pytest.approx(on_cpu.inertia, rel=1e-4)
    assert counts["uploads"] == counts["steps"] + 1


def test_the_cpu_takes_over_when_no_block_fits(on_cpu, monkeypatch):
    counts = spy_on(monkeypatch, fails=lambda: True)
    assert papers_test() == on_cpu
    assert counts["uploads"] > 0


@pytest.mark.parametrize(("chosen", "expected"), [(None, ["0", "1"]), ("3, GPU-ab12,-1,2", ["3", "GPU-ab12"])])
def test_only_the_gpus_that_the_user_left_visible_are_used(monkeypatch, chosen, expected):
    monkeypatch.setattr("roca.runtime.devices._cuda_is_available", lambda: True)
    monkeypatch.setattr("roca.runtime.devices._has_kernels", lambda gpu: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if chosen:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)
    assert visible_gpus() == expected


@pytest.mark.parametrize(
    ("capability", "is_usable"), [((6, 1), False), ((7, 0), False), ((8, 6), True), ((10, 0), False), ((12, 1), True)]
)
def test_c6_a_gpu_for_which_torch_has_no_kernels_is_not_chosen(monkeypatch, capability, is_usable):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("roca.runtime.devices._cuda_is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80", "sm_90a", "compute_120"])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda gpu: capability)
    assert has_gpu.__wrapped__() == is_usable
    assert visible_gpus() == (["0"] if is_usable else [])
