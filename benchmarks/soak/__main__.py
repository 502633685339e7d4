"""python -m benchmarks.soak FOLDER [--seed N]. It needs `minio` on the PATH, and leaves its logs in the new folder."""

import argparse
import contextlib
import random
import sys
import time
from collections import Counter, deque
from pathlib import Path

import psutil

from benchmarks.soak.deliveries import Partition, make_partitions
from benchmarks.soak.rig import NAME, Rig
from data_catalog.store.leftovers import files_in
from data_catalog.store.runs import read_markers
from tests.support.services import wait_for, webhook

PARTITIONS = 120
# The last `roca serve` is not killed, so that it lives long enough to show whether its memory grows.
EARLY_FAULTS = {"serve": 6, "run": 1, "worker": 2, "storage": 3}
LATE_FAULTS = {"run": 3, "worker": 5, "storage": 4}
_SPARE_FACTOR = 3
_BACKLOG_BATCHES = 4
_LATEST_STRIKE_SECONDS = 12
_CATCH_UP_SECONDS = 1200
_STOP_SECONDS = 60
_OPEN_STATES = ("PENDING", "RUNNING", "CANCELLING")


def soak(folder: Path, seed: int) -> bool:
    rng = random.Random(seed)
    # A kill that comes too late is tried again, with more partitions.
    to_come = deque(make_partitions(_SPARE_FACTOR * PARTITIONS, seed))
    partitions: list[Partition] = []
    early = _shuffled(EARLY_FAULTS, rng)
    faults = early + _shuffled(LATE_FAULTS, rng)
    per_fault = PARTITIONS // len(faults)
    started = time.monotonic()
    with webhook() as (url, messages), contextlib.closing(Rig(folder, url, rng)) as rig:

        def deliver() -> None:
            for _ in range(per_fault):
                partition = to_come.popleft()
                (rig.source / partition.name / partition.file).write(partition.content)
                partitions.append(partition)

        rig.start_serve()
        for number, fault in enumerate(faults):
            deliver()
            # So that the kills are spread over the work, and do not all meet its beginning.
            wait_for(lambda: _backlog(rig, partitions) <= _BACKLOG_BATCHES * per_fault, _CATCH_UP_SECONDS, pause=2)
            if number in (0, len(early)):
                rig.run_at_work()
                age = time.time() - rig.serve.create_time()
                print(f"Memory of serve, {age / 60:.0f} minutes old: {rig.serve_mib():.0f} MiB", flush=True)
            while not _strike(rig, fault, rng):
                deliver()
            versions = rig.store.dataset(NAME).latest_number()
            print(f"{(time.monotonic() - started) / 60:4.1f} min: killed {fault}; {versions} versions", flush=True)

        _wait_until_caught_up(rig, partitions, messages)
        age = time.time() - rig.serve.create_time()
        print(f"Memory of serve, {age / 60:.0f} minutes old: {rig.serve_mib():.0f} MiB")
        rig.serve.terminate()
        rig.serve.wait(_STOP_SECONDS)
        print(f"{len(faults)} kills in {(time.monotonic() - started) / 60:.0f} minutes: {dict(Counter(faults))}")
        return _report(rig, partitions, messages)


def _shuffled(counts: dict[str, int], rng: random.Random) -> list[str]:
    faults = list(Counter(counts).elements())
    rng.shuffle(faults)
    return faults


def _strike(rig: Rig, fault: str, rng: random.Random) -> bool:
    """Only a kill that meets a run at work counts. Gives whether this one did."""
    marker = rig.run_at_work()
    time.sleep(rng.uniform(0, _LATEST_STRIKE_SECONDS))
    if any(each.id == marker.id and each.is_alive() for each in read_markers(rig.store)):
        with contextlib.suppress(psutil.NoSuchProcess):
            getattr(rig, f"kill_{fault}")(psutil.Process(marker.pid))
            return True
    return False


def _wait_until_caught_up(rig: Rig, partitions: list[Partition], messages: list[str]) -> None:
    """Then wait for one more whole run, and for the pause after it. If that never comes, the report says what lacks."""
    with contextlib.suppress(TimeoutError):
        wait_for(lambda: not _backlog(rig, partitions), _CATCH_UP_SECONDS, pause=5)
        wait_for(lambda: not read_markers(rig.store), _CATCH_UP_SECONDS)
        told = len(messages)
        wait_for(lambda: len(messages) > told and not rig.flow_run_states().keys() & _OPEN_STATES, _CATCH_UP_SECONDS)


def _backlog(rig: Rig, partitions: list[Partition]) -> int:
    readable = {partition.name for partition in partitions if partition.kind != "unreadable"}
    return len(readable - _versions_by_delivery(rig).keys())


def _versions_by_delivery(rig: Rig) -> Counter[str | None]:
    return Counter(version.delivery for version in rig.store.dataset(NAME).all())


def _report(rig: Rig, partitions: list[Partition], messages: list[str]) -> bool:
    versions = _versions_by_delivery(rig)
    states = rig.flow_run_states()
    readable = [partition.name for partition in partitions if partition.kind != "unreadable"]
    unreadable = [partition.name for partition in partitions if partition.kind == "unreadable"]
    short = [partition.name for partition in partitions if partition.kind == "short"]
    failures = " ".join(message for message in messages if "The gate" not in message)
    refusals = " ".join(message for message in messages if "The gate min_rows failed" in message)
    faults = {
        f"Of {len(readable)} readable deliveries, without exactly one version": [
            name for name in readable if versions[name] != 1
        ],
        f"Of {len(unreadable)} unreadable ones, with a version or without an alert": [
            name for name in unreadable if versions[name] or f"{name}: " not in failures
        ],
        f"Of {len(short)} that fail a gate, without an alert": [name for name in short if name not in refusals],
        "Staged files and markers left": [file.name for file in files_in(rig.store.root / "cache")],
        "Processes left": [process.cmdline() for process in rig.processes()],
        "Flow runs left open": [state for state in _OPEN_STATES if state in states],
    }
    for title, found in faults.items():
        print(f"{title}: {len(found)}", *found)
    print(f"Flow runs: {states}. Alerts: {len(messages)}")
    print(rig.check_store())
    return not any(faults.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    arguments.folder.mkdir()
    sys.exit(0 if soak(arguments.folder.absolute(), arguments.seed) else 1)
