"""Time a call or the command, and find the command's peak memory."""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import psutil

T = TypeVar("T")
_MEMORY_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Timing(Generic[T]):
    seconds: float
    cpu_seconds: float
    result: T


@dataclass(frozen=True)
class AuditRun:
    seconds: float
    # Of the largest process.
    peak_gib: float
    verdict: str
    change: str | None

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, largest process {self.peak_gib:.2f} GiB, {self.verdict}, change: {self.change}"


def timed(action: Callable[[], T], repeats: int = 1) -> Timing[T]:
    """The fastest of several runs."""
    timings = []
    for _ in range(repeats):
        started = time.perf_counter()
        cpu_started = time.process_time()
        result = action()
        timings.append(Timing(time.perf_counter() - started, time.process_time() - cpu_started, result))
    return min(timings, key=lambda timing: timing.seconds)


def audit_command(source: Path, store: Path) -> list[str | Path]:
    return [Path(sys.executable).with_name("roca"), "audit", source, "--label", "label", "--store", store, "--json"]


def timed_command(command: Sequence[str | Path], folder: Path, exit_code: int = 0) -> Timing[str]:
    """Run it with a Prefect home in the folder. The result is what it wrote to stderr."""

    def run() -> str:
        done = subprocess.run(command, env=_environment(folder), capture_output=True, text=True)
        if done.returncode != exit_code:
            raise RuntimeError(f"{command} exited with {done.returncode}: {done.stderr}")
        return done.stderr.strip()

    return timed(run)


def run_audit(source: Path, folder: Path) -> AuditRun:
    """Run `roca audit` with default settings, with its store and its Prefect home in the folder."""
    command = audit_command(source, folder / "store")
    peak = 0
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = psutil.Popen(command, stdout=output, stderr=subprocess.DEVNULL, env=_environment(folder))
        while process.poll() is None:
            with contextlib.suppress(psutil.Error, OSError):
                for member in (process, *process.children(recursive=True)):
                    peak = max(peak, _peak_bytes(member.pid))
                process.wait(_MEMORY_POLL_SECONDS)
        seconds = time.perf_counter() - started
        output.seek(0)
        report = json.load(output)
    return AuditRun(seconds, peak / 2**30, report["verdict"], report["change"])


def _environment(folder: Path) -> dict[str, str]:
    quiet = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false", "PREFECT_HOME": str(folder / "prefect")}
    return {key: value for key, value in os.environ.items() if key != "PREFECT_API_URL"} | quiet


def _peak_bytes(pid: int) -> int:
    """Linux keeps the high-water mark, so no peak falls between two looks."""
    found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) << 10 if found else 0
