"""Time a call or the command, and find the command's peak memory."""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import psutil

from benchmarks.baseline import write_shards

T = TypeVar("T")
_MEMORY_POLL_SECONDS = 0.5
_TURNS = 3


@dataclass(frozen=True)
class Timing(Generic[T]):
    seconds: float
    cpu_seconds: float
    result: T


@dataclass(frozen=True)
class AuditRun:
    seconds: float
    # Of the command and all that it starts.
    cpu_seconds: float
    # Of the largest process.
    peak_gib: float
    verdict: str
    change: str | None

    def __str__(self) -> str:
        times = f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} s of CPU"
        return f"{times}, largest process {self.peak_gib:.2f} GiB, {self.verdict}, change: {self.change}"


def timed(action: Callable[[], T], repeats: int = 1) -> Timing[T]:
    """The fastest of several runs."""
    timings = []
    for _ in range(repeats):
        started = time.perf_counter()
        cpu_started = time.process_time()
        result = action()
        timings.append(Timing(time.perf_counter() - started, time.process_time() - cpu_started, result))
    return min(timings, key=lambda timing: timing.seconds)


def audit_command(source: Path | str, store: Path) -> list[str | Path]:
    return [Path(sys.executable).with_name("roca"), "audit", source, "--label", "label", "--store", store, "--json"]


def timed_command(command: Sequence[str | Path], folder: Path, exit_code: int = 0) -> Timing[str]:
    """Run it with a Prefect home in the folder. The result is what it wrote to stderr."""

    def run() -> str:
        done = subprocess.run(command, env=_environment(folder), capture_output=True, text=True)
        if done.returncode != exit_code:
            raise RuntimeError(f"{command} exited with {done.returncode}: {done.stderr}")
        return done.stderr.strip()

    return timed(run)


def warm_up(folder: Path) -> None:
    """The first run creates Prefect's database and compiles the k-means kernel, which no figure is about."""
    run_audit(write_shards(folder / "warm", 125_000), folder)


def in_turns(sources: Mapping[str, Path | str], folder: Path) -> str:
    """Audit two sources in turns, since a machine's speed drifts. The ratio is of the first to the second."""
    runs = [[run_audit(source, folder) for source in sources.values()] for _ in range(_TURNS)]
    seconds = np.array([[run.seconds for run in turn] for turn in runs])
    ratios = seconds[:, 0] / seconds[:, 1]
    medians = ", ".join(f"{name} {median:.1f} s" for name, median in zip(sources, np.median(seconds, 0), strict=True))
    peak = max(turn[0].peak_gib for turn in runs)
    return f"{medians}; ratio {np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f}); {peak:.2f} GiB"


def run_audit(source: Path | str, folder: Path, store: str | None = None) -> AuditRun:
    """Run `roca audit` with default settings. Its Prefect home is in the folder, and so is a new or the named store."""
    run, peak_gib = watched(audit_command(source, folder / (store or f"store-{uuid.uuid4().hex}")), folder)
    return AuditRun(run.seconds, run.cpu_seconds, peak_gib, run.result["verdict"], run.result["change"])


def watched(command: Sequence[str | Path], folder: Path) -> tuple[Timing[dict], float]:
    """Run a command that prints JSON. Also gives the peak memory of its largest process, in GiB."""
    peak = 0
    cpu_seconds: dict[int, float] = {}
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = psutil.Popen(command, stdout=output, stderr=subprocess.DEVNULL, env=_environment(folder))
        while process.poll() is None:
            with contextlib.suppress(psutil.Error, OSError):
                for member in (process, *process.children(recursive=True)):
                    peak = max(peak, _peak_bytes(member.pid))
                    cpu_seconds[member.pid] = sum(member.cpu_times()[:2])
                process.wait(_MEMORY_POLL_SECONDS)
        seconds = time.perf_counter() - started
        output.seek(0)
        return Timing(seconds, sum(cpu_seconds.values()), json.load(output)), peak / 2**30


def _environment(folder: Path) -> dict[str, str]:
    quiet = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false", "PREFECT_HOME": str(folder / "prefect")}
    return {key: value for key, value in os.environ.items() if key != "PREFECT_API_URL"} | quiet


def _peak_bytes(pid: int) -> int:
    """Linux keeps the high-water mark, so no peak falls between two looks."""
    found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) << 10 if found else 0
