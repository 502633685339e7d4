"""The runs that are at work on a store. Each keeps a marker there, so that a later run can tell that it was killed."""

import contextlib
import functools
import os
import socket
import threading
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

import psutil
from pydantic import AwareDatetime, Field

from data_catalog.storage.errors import Damaged
from data_catalog.storage.locations import Location
from data_catalog.store.files import read_model
from data_catalog.store.root import Store
from roca.errors import InputError
from roca.settings import Frozen

HEARTBEAT_SECONDS = 15
# Long enough for a short outage of storage, and for clocks that differ a little.
SILENT_UNTIL_DEAD = timedelta(minutes=5)
# It parts a run's name from its data set's, which cannot hold it.
NAME_SEPARATOR = "@"


@functools.cache
def this_machine() -> str:
    """Equal in two processes only if each can see the other by its process id."""
    parts = [socket.gethostname()]
    with contextlib.suppress(OSError):
        parts += [Path("/proc/sys/kernel/random/boot_id").read_text().strip(), os.readlink("/proc/self/ns/pid")]
    return " ".join(parts)


class Marker(Frozen):
    dataset: str
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    machine: str = Field(default_factory=this_machine)
    pid: int = Field(default_factory=os.getpid, gt=0)
    started_at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    seen_at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    # Prefect's ids of its flow run, and of the catalog's run that it is part of.
    flow_runs: list[str] = Field(default_factory=list)
    # Nobody has been told yet of the versions after this one.
    told_until: int = 0
    # What it is auditing, and since when.
    delivery: str | None = None
    advanced_at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    # It has ended, though its process may live on.
    is_over: bool = False
    # How many runs in a row died during each delivery.
    deaths: dict[str, int] = Field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.dataset}{NAME_SEPARATOR}{self.id}"

    def is_alive(self) -> bool:
        if self.is_over or datetime.now(UTC) - self.seen_at > SILENT_UNTIL_DEAD:
            return False
        return self.machine != this_machine() or _is_running(self.pid)


def _is_running(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True


def marker_file(store: Store, marker: Marker) -> Location:
    return store.runs / f"{marker.name}.json"


def read_markers(store: Store, dataset: str | None = None) -> list[Marker]:
    """Those of one data set, or of all. A damaged one says nothing, and is left to `roca prune`."""
    prefix = f"{dataset}{NAME_SEPARATOR}" if dataset else ""
    markers = []
    for file in store.runs.children():
        if file.name.startswith(prefix) and file.name.endswith(".json"):
            with contextlib.suppress(Damaged):
                markers.append(read_model(Marker, file))
    return [marker for marker in markers if marker]


def clear_run(store: Store, marker: Marker) -> None:
    """The marker goes last, so that whoever finds it can finish this."""
    (store.staging / marker.name).remove()
    marker_file(store, marker).remove()


class Run:
    """Keeps this run's marker fresh from `start` until `finish`."""

    def __init__(self, store: Store, marker: Marker) -> None:
        self.store = store
        self.marker = marker
        self._writing = threading.Lock()
        self._finished = threading.Event()

    @property
    def file(self) -> Location:
        return marker_file(self.store, self.marker)

    @property
    def staging(self) -> Location:
        return self.store.staging / self.marker.name

    def start(self) -> Self:
        self._write()
        threading.Thread(target=self._beat, name="roca-heartbeat", daemon=True).start()
        return self

    def note_delivery(self, name: str | None) -> None:
        self.marker = self.marker.model_copy(update={"delivery": name, "advanced_at": datetime.now(UTC)})
        self._write()

    def finish(self, was_told: bool = True) -> None:
        """Unless people were told how it went, or if storage fails now, the marker stays for a later run."""
        with self._writing:
            self._finished.set()
        with contextlib.suppress(InputError, OSError):
            if was_told:
                clear_run(self.store, self.marker)
            else:
                self.staging.remove()
                # Its delivery did not kill it.
                over = self.marker.model_copy(update={"is_over": True, "delivery": None})
                self.file.write(over.model_dump_json().encode())

    def _beat(self) -> None:
        while not self._finished.wait(HEARTBEAT_SECONDS):
            with contextlib.suppress(InputError, OSError):
                self._write()

    def _write(self) -> None:
        with self._writing:
            if not self._finished.is_set():
                fresh = self.marker.model_copy(update={"seen_at": datetime.now(UTC)})
                self.file.write(fresh.model_dump_json().encode(), durable=False)
