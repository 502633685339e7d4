"""A Prefect server for a command: the configured one, or one in a thread of this process."""

import contextlib
import os
import socket
import threading
import time
from collections.abc import Iterator

from filelock import FileLock
from prefect import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from data_catalog.secrets import redact
from roca.errors import InputError
from tasks.base import say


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
    with _embedded(scheduling) as url, temporary_settings({PREFECT_API_URL: url}):
        try:
            yield
        finally:
            EventsWorker.drain_all(timeout=10)
            APILogWorker.drain_all(timeout=10)


@contextlib.contextmanager
def _embedded(scheduling: bool) -> Iterator[str]:
    """Prefect's own temporary server is a second process that imports everything again, which takes twice as long."""
    import uvicorn
    from prefect.server.api.server import create_app

    home = get_current_settings().home
    home.mkdir(parents=True, exist_ok=True)
    first_time = not (home / "prefect.db").exists()
    say("Starting Prefect" + " (the first time takes longer)" * first_time)
    config = uvicorn.Config(
        create_app(ephemeral=not scheduling), log_config=None, lifespan="on", timeout_graceful_shutdown=2
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        # Commands that start together share one database, and only one may migrate it.
        with FileLock(os.fspath(home / "roca-start.lock")):
            thread.start()
            while not server.started:
                if not thread.is_alive():
                    raise RuntimeError(f"Prefect's server did not start with its database in {home}.")
                time.sleep(0.02)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/api"
        finally:
            server.should_exit = True
            thread.join(10)
