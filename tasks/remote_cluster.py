"""Join a Dask cluster that someone else runs."""

import contextlib
import pkgutil
import warnings
from collections.abc import Sequence

from distributed import Client

from data_catalog.secrets.redaction import redact
from roca import __version__
from roca.errors import InputError
from tasks.workers import ANSWER_SECONDS

CONNECT_SECONDS = 8
_VERSION = "roca:__version__"


def join_cluster(scheduler: str, stack: contextlib.ExitStack) -> Client:
    """Connect, and check the scheduler. It need have no workers yet. Closing the stack disconnects."""
    address = redact(scheduler)
    try:
        with warnings.catch_warnings(action="ignore"):
            client = stack.enter_context(contextlib.closing(Client(scheduler, timeout=CONNECT_SECONDS)))
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        if scheduler.startswith("tls://"):
            raise InputError(
                f"Cannot reach the Dask scheduler at {address} over TLS ({type(error).__name__}). It must be running, "
                "and Dask's settings distributed.comm.tls.ca-file, client.cert and client.key must name your files."
            ) from None
        raise InputError(f"Cannot reach a Dask scheduler at {address} within {CONNECT_SECONDS} s.") from None
    try:
        # The scheduler unpacks each task, so it needs the package too.
        version = client.run_on_scheduler(pkgutil.resolve_name, _VERSION)
    except (ImportError, AttributeError) as error:
        version = error
    _check_version(address, version)
    return client


def check_versions(client: Client, workers: Sequence[str]) -> None:
    versions = client.run(
        pkgutil.resolve_name, _VERSION, workers=workers, on_error="return", callback_timeout=ANSWER_SECONDS
    )
    for address, version in versions.items():
        # Otherwise the worker has left.
        if not isinstance(version, OSError):
            _check_version(address, version)


def _check_version(address: str, version: object) -> None:
    if version != __version__:
        fault = f"has RoCA {version}" if isinstance(version, str) else "cannot import the roca package"
        raise InputError(f"The Dask process at {address} {fault}. Install RoCA {__version__} on the whole cluster.")
