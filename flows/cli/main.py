"""The entry point. Exit codes: 0 done, 1 internal failure, 2 bad input or usage, 3 a gate failed."""

import gc
import os
import sys
import tempfile
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError

from flows.cli import reading, running, terminal
from roca import __version__
from roca.errors import InputError

# A fork server's socket lies under the temporary folder, and a socket's path holds 107 bytes.
_LONGEST_SOCKET_FOLDER = 70

app = App(
    name="roca",
    version=__version__,
    help="Is a labelled data set causal or anticausal, what changed since the last delivery, and what follows?",
    help_format="plaintext",
    result_action="return_value",
)
_COMMANDS: tuple[Callable[..., int | None], ...] = (
    running.demo,
    running.audit,
    reading.inspect,
    reading.history,
    reading.show,
    running.compare,
    reading.direction,
    reading.init,
    running.audit_all,
    running.serve,
    reading.prune,
    running.scorecard,
)
for _order, _command in enumerate(_COMMANDS):
    app.command(_command, sort_key=_order)


def run() -> int:
    """The console script."""
    # Start-up makes millions of lasting objects. Searching them for garbage, then and at exit, takes seconds.
    gc.set_threshold(200_000, 20, 100)
    if sys.platform == "linux" and len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_SOCKET_FOLDER:
        # A fork server lasts as long as its process, with the environment of its start. That suits only a command.
        os.environ.setdefault("DASK_DISTRIBUTED__WORKER__MULTIPROCESSING_METHOD", "forkserver")
    code = main()
    gc.freeze()
    return code


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except CycloptsError as error:
        from data_catalog.redaction import redact

        terminal.complain(" ".join(map(redact, str(error).split())))
        return 2
    except InputError as error:
        terminal.complain(error)
        return 2
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if "--verbose" in arguments:
            raise
        terminal.complain(error if isinstance(error, OSError) else f"Internal failure: {type(error).__name__}: {error}")
        return 1
