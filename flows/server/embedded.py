"""A Prefect server in a thread of this process.

Prefect's own temporary server is a second process that imports everything again, which takes twice as long. The price
is that this module calls Prefect's internals. No other module does, and `starting.py` can do without this one.
"""

import contextlib
import socket
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextvars import copy_context

import prefect
import uvicorn
from alembic.util import CommandError
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.server.api.server import create_app
from prefect.settings import (
    PREFECT_API_DATABASE_MIGRATE_ON_START,
    PREFECT_API_URL,
    get_current_settings,
    temporary_settings,
)
from sqlalchemy.exc import DBAPIError
from starlette.types import Receive, Scope, Send

_POLL_SECONDS = 0.02
_START_SECONDS = 300
_STOP_SECONDS = 10
_LAST_REQUESTS_SECONDS = 2


@contextlib.contextmanager
def embedded_server(scheduling: bool) -> Iterator[None]:
    """Serve on loopback, and point Prefect's clients there. The caller keeps other processes from starting at once."""
    migrated = get_current_settings().home / "roca-migrated"
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        port = listener.getsockname()[1]
        stack.enter_context(temporary_settings({PREFECT_API_URL: f"http://127.0.0.1:{port}/api"}))
        if migrated.exists() and migrated.read_text() == schema_stamp():
            stack.enter_context(temporary_settings({PREFECT_API_DATABASE_MIGRATE_ON_START: False}))
        stack.enter_context(_serving(listener, scheduling))
        if get_current_settings().server.database.migrate_on_start and (stamp := schema_stamp()):
            migrated.write_text(stamp)
        # There is nothing to send yet. But if these calls have changed, that must show before the work and not after.
        _send_what_is_queued()
        stack.callback(_send_what_is_queued)
        yield


def schema_stamp() -> str | None:
    """Prefect's release and its SQLite database's revision. While both stay, there is nothing to migrate."""
    settings = get_current_settings()
    database = settings.home / "prefect.db"
    url = settings.server.database.connection_url
    if url is None or not url.get_secret_value().endswith(f"///{database}") or not database.exists():
        return None
    try:
        with contextlib.closing(sqlite3.connect(database)) as connection:
            revisions = connection.execute("SELECT version_num FROM alembic_version").fetchall()
    except sqlite3.Error:
        return None
    return f"{prefect.__version__} {revisions}"


@contextlib.contextmanager
def _serving(listener: socket.socket, scheduling: bool) -> Iterator[None]:
    app = create_app(ephemeral=not scheduling)
    failures: list[Exception] = []

    async def watched_app(scope: Scope, receive: Receive, send: Send) -> None:
        """Uvicorn only logs why a start failed."""
        try:
            await app(scope, receive, send)
        except Exception as error:
            if scope["type"] == "lifespan":
                failures.append(error)
            raise

    config = uvicorn.Config(
        watched_app, log_config=None, lifespan="on", timeout_graceful_shutdown=_LAST_REQUESTS_SECONDS
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=copy_context().run, args=(server.run, [listener]), daemon=True)
    thread.start()
    deadline = time.monotonic() + _START_SECONDS
    while not server.started:
        if time.monotonic() > deadline:
            raise OSError(
                f"Prefect did not start within {_START_SECONDS} s. Its home is {get_current_settings().home}."
            )
        if not thread.is_alive():
            raise _start_error(failures)
        time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(_STOP_SECONDS)


def _start_error(failures: list[Exception]) -> Exception:
    """Why the server did not start. A fault of the database is an OSError, since no other server could use it."""
    cause = failures[0] if failures else RuntimeError("its server stopped while starting")
    if isinstance(cause, DBAPIError | CommandError):
        reason = str(cause).splitlines()[0]
        return OSError(f"Prefect cannot use its database. Its home is {get_current_settings().home}. {reason}")
    return cause


def _send_what_is_queued() -> None:
    EventsWorker.drain_all(timeout=_STOP_SECONDS)
    APILogWorker.drain_all(timeout=_STOP_SECONDS)
