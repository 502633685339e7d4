"""What a command starts before its work: a Prefect server and a Dask cluster, or neither."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeVar

from data_catalog.catalog.secrets import NeedsBlocks, ReadBlock
from flows.cli import terminal
from roca.errors import InputError
from roca.runtime.devices import has_gpu
from roca.runtime.startup import garbage_collection_paused

if TYPE_CHECKING:
    from data_catalog.sources.reading import DeliveryReader
    from roca.runtime.executor import Executor
    from tasks.cluster import Cluster

T = TypeVar("T")
# For an embedded server that lives for one command. Read when Prefect is imported.
_SHORT_LIVED_SERVER = {
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    # Prefect must not note the blocks as registered, or a full server in the same home would never register them.
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "PY_KEY_VALUE_DISABLE_BEARTYPE": "true",
    # Written one by one, task runs fall behind the flow, and the last ones are lost when the server stops.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "500",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "500",
}


@contextlib.contextmanager
def flow_session(
    scheduler: str | None, has_work: bool = True, large: "DeliveryReader | None" = None
) -> Iterator["Cluster"]:
    """Provide a Prefect server and a cluster.

    If there is known to be work for it, the cluster starts meanwhile, and a local one begins to read what is `large`.
    """
    for name, value in _SHORT_LIVED_SERVER.items():
        os.environ.setdefault(name, value)
    with contextlib.ExitStack() as stack:
        with garbage_collection_paused():
            from tasks.cluster import Cluster

            cluster = stack.enter_context(Cluster(scheduler, for_large_data=large is not None))
            if has_work:
                starting = cluster.start()
                if scheduler:
                    # Joining is quick, and a wrong address should not wait for Prefect.
                    starting.result()
                elif large:
                    large.begin_dataset(cluster.map)
            from flows.server.starting import prefect_server

            stack.enter_context(prefect_server())
        yield cluster
        # The server takes a while to stop too.
        cluster.begin_closing()


@contextlib.contextmanager
def in_process_session(scheduler_flag: str | None) -> Iterator["Executor"]:
    """Provide the executor of `--in-process`."""
    if scheduler_flag:
        raise InputError("--in-process uses no cluster, so it cannot be combined with --scheduler.")
    from roca.blocks.cache import DEFAULT_CACHE_BYTES
    from roca.runtime.executor import in_process

    try:
        with in_process(DEFAULT_CACHE_BYTES, gpu=has_gpu()) as executor:
            yield executor
    except NeedsBlocks as error:
        raise InputError(f"{error} Leave out --in-process, or pass the secret as ${{VARIABLE}}.") from None


def with_secrets(action: Callable[[ReadBlock | None], T]) -> T:
    """Call `action(read_block)`, with a Prefect server only if it turns out to need a block."""
    try:
        return action(None)
    except NeedsBlocks:
        terminal.set_up_logging(verbose=False)
        from flows.server.starting import prefect_server
        from tasks.secrets import read_block

        with prefect_server():
            return action(read_block)
