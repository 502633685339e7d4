"""A Prefect server for a command: the configured one, or else one that lasts as long as the command."""

import contextlib
import secrets
from collections.abc import Iterator

import prefect
from filelock import FileLock, Timeout
from prefect import get_client
from prefect.settings import get_current_settings, temporary_settings

from data_catalog.secrets.redaction import redact
from roca.errors import InputError, Unavailable
from tasks.progress import say
from tasks.server_errors import server_answers, server_explained

# Prefect's default is too short for a first migration on a busy machine.
_TEMPORARY_START_SECONDS = 120
_LOCK_SECONDS = 600
_OWNER_ONLY = 0o700


@contextlib.contextmanager
def prefect_server(scheduling: bool = False) -> Iterator[None]:
    """Make sure that Prefect's clients have a server. `scheduling` adds the services that turn schedules into runs."""
    settings = get_current_settings()
    if settings.api.url:
        if not server_answers():
            url = redact(settings.api.url)
            raise InputError(f"Cannot reach the Prefect server at {url}. Start it, or unset PREFECT_API_URL.")
        with server_explained():
            with get_client(sync_client=True) as client:
                # Unlike the health check, this needs the password.
                client.read_flow_runs(limit=1)
            yield
        return
    settings.home.mkdir(mode=_OWNER_ONLY, parents=True, exist_ok=True)
    is_first_time = not (settings.home / "prefect.db").exists()
    say("Starting Prefect (the first time takes longer)" if is_first_time else "Starting Prefect")
    with contextlib.ExitStack() as stack:
        stack.enter_context(_admitting_only_this_run())
        # Commands that start together share one database, and only one may migrate it.
        lock = settings.home / "roca-start.lock"
        try:
            with FileLock(lock, timeout=_LOCK_SECONDS):
                _start_own_server(stack, scheduling)
        except Timeout:
            raise Unavailable(f"Another command has held {lock} for {_LOCK_SECONDS} s. Stop that command.") from None
        yield


def _admitting_only_this_run() -> contextlib.AbstractContextManager[object]:
    """The password lives in this process's settings, which Prefect passes on to the runs that it starts."""
    password = f"roca:{secrets.token_urlsafe()}"
    return temporary_settings(
        {"server.api.auth_string": password, "api.auth_string": password, "server.api.cors_allowed_origins": ""}
    )


def _start_own_server(stack: contextlib.ExitStack, scheduling: bool) -> None:
    try:
        from flows.server.embedded import embedded_server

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
        if not server_answers():
            raise OSError("Prefect's temporary server does not answer.") from error
