"""Tell whether Prefect's server answers, and put a failed request to it into words."""

import contextlib
from collections.abc import Iterator
from http import HTTPStatus

from prefect import get_client
from prefect.settings import get_current_settings

from data_catalog.secrets.redaction import redact
from roca.errors import InputError, Unavailable


class ServerUnavailable(Unavailable):
    """Prefect's server went away during the work."""


@contextlib.contextmanager
def server_explained() -> Iterator[None]:
    """Turn the failure of a request to Prefect's server into one line."""
    url = redact(get_current_settings().api.url or "its temporary address")
    try:
        yield
    except Exception as error:
        # Prefect's client wraps some of them.
        cause = error.__cause__ if type(error) is RuntimeError and error.__cause__ else error
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise InputError(
                f"The Prefect server at {url} refuses this client. Set PREFECT_API_AUTH_STRING, or PREFECT_API_KEY."
            ) from None
        if type(cause).__module__.startswith(("httpx", "httpcore")) or status:
            raise ServerUnavailable(f"The Prefect server at {url} stopped answering.") from None
        raise


def server_answers() -> bool:
    with get_client(sync_client=True) as client:
        return client.api_healthcheck() is None
