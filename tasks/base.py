"""What every task shares: retries for passing storage errors, progress, and the things that a run holds."""

import contextlib
import logging
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Task, get_run_logger
from prefect.blocks.system import Secret
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import MissingContextError

from data_catalog.catalog.entry import Entry
from data_catalog.locations import StorageUnavailable
from data_catalog.store.history import Store
from roca.errors import InputError
from tasks.cluster import Cluster

P = ParamSpec("P")
R = TypeVar("R")
RETRY_SECONDS = [1.0, 4.0, 15.0]


def _may_pass(task: Any, run: Any, state: Any) -> bool:
    return isinstance(state.result(raise_on_failure=False), StorageUnavailable)


def step(function: Callable[P, R]) -> Task[P, R]:
    """A task that neither hashes its arguments nor stores its result."""
    return Task(
        function,
        name=function.__name__.replace("_", "-"),
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_SECONDS),
        retry_delay_seconds=RETRY_SECONDS,
        retry_condition_fn=_may_pass,
    )


class Workspace:
    """What the tasks of one audit work with. Not a dataclass, so that Prefect does not walk through it."""

    def __init__(self, cluster: Cluster, store: Store, entry: Entry) -> None:
        self.cluster, self.store, self.entry = cluster, store, entry


def say(message: str) -> None:
    """Progress, for the terminal and for the run's log in Prefect."""
    logging.getLogger("roca.progress").info(message)
    with contextlib.suppress(MissingContextError):
        get_run_logger().info(message)


def read_block(name: str) -> Any:
    try:
        return Secret.load(name, _sync=True).get()  # type: ignore[union-attr,call-arg]
    except ValueError:
        raise InputError(f"The Prefect server has no Secret block named {name!r}.") from None
