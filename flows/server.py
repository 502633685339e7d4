"""A Prefect server for a command: the configured one, or else one that lasts as long as the command."""

import contextlib
from collections.abc import Iterator

import prefect
from filelock import FileLock
from prefect import get_client
from prefect.settings import get_current_settings, temporary_settings

from data_catalog.redaction import redact
from roca.errors import InputError
from tasks.progress import say

# Prefect's default is too short for a first migration on a busy machine.
_TEMPORARY_START_SECONDS = 120


@contextlib.contextmanager
def prefect_server(scheduling: bool = False) -> Iterator[None]:
    """Make sure that Prefect's clients have a server. `scheduling` adds the services that turn schedules into runs."""
    settings = get_current_settings()
    if settings.api.url:
        if not _server_answers():
            url = redact(settings.api.url)
            raise InputError(f"Cannot reach the Prefect server at {url}. Start it, or unset PREFECT_API_URL.")
        yield
        return
    settings.home.mkdir(parents=True, exist_ok=True)
    is_first_time = not (settings.home / "prefect.db").exists()
    say("Starting Prefect (the first time takes longer)" if is_first_time else "Starting Prefect")
    with contextlib.ExitStack() as stack:
        # Commands that start together share one database, and only one may migrate it.
        with FileLock(settings.home / "roca-start.lock"):
            _start_own_server(stack, scheduling)
        yield


def _start_own_server(stack: contextlib.ExitStack, scheduling: bool) -> None:
    try:
        from flows.embedded_server import embedded_server

        stack.enter_context(embedded_server(scheduling))
    except OSError:
        # The fault is in the database or the machine, and any other server would meet it too.
        raise
    except Exception as error:
        problem = f"Prefect {prefect.__version__} cannot be embedded ({type(error).__name__}: {error})."
        if scheduling:
            # The temporary server runs no schedules.
            raise InputError(
                f"{problem} Run `prefect server start`, and set PREFECT_API_URL to its address."
            ) from error
        say(f"{problem} Starting its temporary server")
        stack.enter_context(
            temporary_settings(
                {"server.ephemeral.enabled": True, "server.ephemeral.startup_timeout_seconds": _TEMPORARY_START_SECONDS}
            )
        )
        # The first client starts it.
        if not _server_answers():
            raise OSError("Prefect's temporary server does not answer.") from error


def _server_answers() -> bool:
    with get_client(sync_client=True) as client:
        return client.api_healthcheck() is None
