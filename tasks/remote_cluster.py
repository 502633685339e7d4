"""Join a Dask cluster that someone else runs."""

import contextlib
import pkgutil
import warnings

from distributed import Client

from data_catalog.redaction import redact
from roca import __version__
from roca.errors import InputError

CONNECT_SECONDS = 8


def join_cluster(scheduler: str, stack: contextlib.ExitStack) -> Client:
    """Connect, and check that the cluster can do the work. Closing the stack disconnects."""
    try:
        with warnings.catch_warnings(action="ignore"):
            client = stack.enter_context(contextlib.closing(Client(scheduler, timeout=CONNECT_SECONDS)))
    except (OSError, ValueError):
        raise InputError(f"Cannot reach a Dask scheduler at {redact(scheduler)} within {CONNECT_SECONDS} s.") from None
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        raise InputError(f"The Dask scheduler at {redact(scheduler)} has no workers.") from None
    _check_versions(client, scheduler)
    return client


def _check_versions(client: Client, scheduler: str) -> None:
    versions = client.run(pkgutil.resolve_name, "roca:__version__", on_error="return")
    try:
        # The scheduler unpacks each task, so it needs the package too.
        versions[scheduler] = client.run_on_scheduler(pkgutil.resolve_name, "roca:__version__")
    except (ImportError, AttributeError) as error:
        versions[scheduler] = error
    for address, version in versions.items():
        if version != __version__:
            fault = f"has RoCA {version}" if isinstance(version, str) else "cannot import the roca package"
            raise InputError(f"The Dask process at {address} {fault}. Install RoCA {__version__} on the whole cluster.")
