"""What a Dask worker runs to serve the executor. It lives here because workers never import `tasks`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


class Placeholder:
    """Marks an argument of an `OpaqueCall` that the worker fills in."""


class OpaqueCall:
    """A function with its arguments closed in, so that Dask neither searches them for tasks nor logs their secrets."""

    def __init__(self, function: Callable[..., Any], arguments: Sequence[object], name: str | None = None) -> None:
        self._function = function
        self._arguments = arguments
        # Dask names its task after this.
        self.__name__ = name or name_of(function)

    def __call__(self, *filled_in: object) -> Any:
        remaining = iter(filled_in)
        arguments = [next(remaining) if isinstance(value, Placeholder) else value for value in self._arguments]
        return self._function(*arguments)


def name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", "call").strip("_")


def call_with_shared(function: Callable[..., Any], item: object, shared: Sequence[object]) -> Any:
    return function(item, *shared)


@dataclass(frozen=True)
class ProgressSender:
    """Sends a worker's progress to whoever listens to this topic of the cluster."""

    topic: str

    def __call__(self, *numbers: int) -> None:
        from distributed import get_worker

        get_worker().log_event(self.topic, numbers)


def is_stuck_under_nanny(dask_worker: Any) -> bool:
    """Whether the worker still runs a task that was cancelled, and can be restarted."""
    return bool(dask_worker.nanny) and any(task.state == "cancelled" for task in dask_worker.state.executing)
