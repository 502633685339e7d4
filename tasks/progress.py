"""Progress messages."""

import contextlib

from prefect import get_run_logger
from prefect.exceptions import MissingContextError

from data_catalog.secrets.hiding import showable
from roca.runtime.progress import PROGRESS


def say(message: str) -> None:
    """Tell the terminal and, within a run, its log in Prefect."""
    message = showable(message)
    PROGRESS.info(message)
    with contextlib.suppress(MissingContextError):
        get_run_logger().info(message)
