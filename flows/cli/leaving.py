"""See to it that the command's process ends.

At exit, Prefect sends the events that it still holds, and with a dead server spends seconds on each of hundreds.
"""

import os
import sys
import threading
import time

_PATIENT_SECONDS = 5
_OWN_SERVER_SECONDS = 60
_MOST_SECONDS = 300


def limit_exit(code: int) -> None:
    """Call it as the last thing. The process then lingers only while a server answers, and not for long even then."""
    if "flows.server.starting" in sys.modules:
        threading.Thread(target=_exit_when_overdue, args=[code], daemon=True).start()


def _exit_when_overdue(code: int) -> None:
    from prefect.settings import get_current_settings

    from tasks.server_errors import server_answers

    try:
        deadline = time.monotonic() + _MOST_SECONDS
        # A server of the command's own may still be closing its database.
        has_url = bool(get_current_settings().api.url)
        time.sleep(_PATIENT_SECONDS if has_url else _OWN_SERVER_SECONDS)
        while has_url and time.monotonic() < deadline and server_answers():
            time.sleep(_PATIENT_SECONDS)
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(code)
