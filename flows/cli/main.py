"""The list of commands, and what turns their errors into exit codes."""

import gc
import os
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError

from data_catalog.secrets.hiding import showable_error
from data_catalog.secrets.redaction import redact
from flows.cli import auditing, comparing, consensus, demo, export, recheck, scoring, sources, store, suspects, terminal
from flows.cli.exit_codes import ExitCode
from flows.cli.leaving import limit_exit
from roca import __version__
from roca.errors import InputError, Unavailable

# A fork server's socket lies under the temporary folder, and a socket's path holds 107 bytes.
_LONGEST_SOCKET_FOLDER = 70

app = App(
    name="roca",
    version=__version__,
    help="Should a delivery of labelled data be accepted, is it causal or anticausal, and what follows for the model?",
    help_format="plaintext",
    result_action="return_value",
)
_COMMANDS: tuple[Callable[..., int | None], ...] = (
    demo.demo,
    auditing.audit,
    sources.inspect,
    store.history,
    store.show,
    suspects.suspects,
    export.export,
    recheck.recheck,
    store.accept,
    consensus.consensus,
    comparing.compare,
    sources.direction,
    sources.init,
    auditing.audit_all,
    auditing.serve,
    store.prune,
    store.check,
    scoring.scorecard,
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
    limit_exit(code)
    return code


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return int(app(arguments, exit_on_error=False, print_error=False) or ExitCode.DONE)
    except CycloptsError as error:
        # It quotes the arguments, and one may be a URL with a secret.
        terminal.complain(" ".join(redact(word) for word in str(error).split()))
        return ExitCode.BAD_INPUT.value
    except InputError as error:
        terminal.complain(error)
        return ExitCode.BAD_INPUT.value
    except KeyboardInterrupt:
        return ExitCode.INTERRUPTED.value
    except Exception as error:
        if "--verbose" in arguments and not isinstance(error, Unavailable):
            traceback.print_exception(showable_error(error))
        terminal.complain(error if isinstance(error, OSError) else f"Internal failure: {type(error).__name__}: {error}")
        return ExitCode.INTERNAL_FAILURE.value
