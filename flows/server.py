"""A Prefect server for a command: the configured one, or one in a thread of this process."""

import contextlib
import os
import socket
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextvars import copy_context
from typing import Any

import prefect
from filelock import FileLock
from prefect import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import (
    PREFECT_API_DATABASE_MIGRATE_ON_START,
    PREFECT_API_URL,
    get_current_settings,
    temporary_settings,
)

from data_catalog.redaction import redact
from roca.errors import InputError
from tasks.progress import say


@contextlib.contextmanager
def prefect_server(scheduling: bool = False) -> Iterator[None]:
    """`scheduling` adds the services that turn schedules into runs."""
    if url := get_current_settings().api.url:
        with get_client(sync_client=True) as client:
            if client.api_healthcheck() is not None:
                raise InputError(
                    f"Cannot reach the Prefect server at {redact(url)}. Start it, or unset PREFECT_API_URL."
                )
        yield
        return
    with _embedded(scheduling):
        try:
            yield
        finally:
            EventsWorker.drain_all(timeout=10)
            APILogWorker.drain_all(timeout=10)


@contextlib.contextmanager
def _embedded(scheduling: bool) -> Iterator[None]:
    """Prefect's own temporary server is a second process that imports everything again, which takes twice as long."""
    import uvicorn
    from prefect.server.api.server import create_app

    home = get_current_settings().home
    home.mkdir(parents=True, exist_ok=True)
    say("Starting Prefect" + " (the first time takes longer)" * (not (home / "prefect.db").exists()))
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        changes: dict[Any, Any] = {PREFECT_API_URL: f"http://127.0.0.1:{listener.getsockname()[1]}/api"}
        # Commands that start together share one database, and only one may migrate it.
        with FileLock(os.fspath(home / "roca-start.lock")):
            migrated = home / "roca-migrated"
            if migrated.exists() and migrated.read_text() == _schema_stamp():
                changes[PREFECT_API_DATABASE_MIGRATE_ON_START] = False
            stack.enter_context(temporary_settings(changes))
            app = create_app(ephemeral=not scheduling)
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="on", timeout_graceful_shutdown=2))
            thread = threading.Thread(target=copy_context().run, args=(server.run, [listener]), daemon=True)
            thread.start()
            while not server.started:
                if not thread.is_alive():
                    raise RuntimeError(f"Prefect's server did not start with its database in {home}.")
                time.sleep(0.02)
            if get_current_settings().server.database.migrate_on_start and (stamp := _schema_stamp()):
                migrated.write_text(stamp)
        try:
            yield
        finally:
            server.should_exit = True
            thread.join(10)


def _schema_stamp() -> str | None:
    """Prefect's release and its SQLite database's revision. While both stay, there is nothing to migrate."""
    settings = get_current_settings()
    database, url = settings.home / "prefect.db", settings.server.database.connection_url
    if url is None or not url.get_secret_value().endswith(f"///{database}") or not database.exists():
        return None
    with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(database)) as connection:
        return f"{prefect.__version__} {connection.execute('SELECT version_num FROM alembic_version').fetchall()}"
    return None
