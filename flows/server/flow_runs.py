"""Run work as a Prefect flow run, from a caller that holds more than a flow's parameters can."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from prefect import flow
from prefect.settings import temporary_settings
from prefect.task_runners import ThreadPoolTaskRunner

from data_catalog.secrets.redaction import redact
from tasks.prefect_executor import TASK_THREADS
from tasks.server_errors import ServerUnavailable

T = TypeVar("T")


def flow_options(name: str) -> dict[str, Any]:
    """The keywords of `prefect.flow` that all our flows share."""
    return {"name": name, "task_runner": ThreadPoolTaskRunner(max_workers=TASK_THREADS), "persist_result": False}


def run_as_flow(options: Mapping[str, Any], work: Callable[[], T], shown: Mapping[str, object]) -> T:
    """Run `work` in a flow with these options.

    Prefect stores a flow's parameters. So the cluster, the data and the secrets stay inside `work`, and the run gets
    only the `shown` parameters, without any secret in a URL.
    """

    def run(**parameters: object) -> T:
        try:
            return work()
        except Exception as error:
            # Prefect must not retry a dead server, since each try to report the failure takes a minute.
            if isinstance(error, ServerUnavailable) or isinstance(error.__cause__, ServerUnavailable):
                own_settings.client.max_retries = 0
            raise

    keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in shown]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    with temporary_settings() as own_settings:
        return flow(**options, validate_parameters=False)(run)(**_redacted(shown))


def _redacted(shown: Any) -> Any:
    if isinstance(shown, Mapping):
        return {name: _redacted(value) for name, value in shown.items()}
    return redact(shown) if isinstance(shown, str) else shown
