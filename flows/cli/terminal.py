"""What a command prints. Users' text is printed as typed, never as markup."""

import json
import logging
import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from data_catalog.secrets.hiding import showable
from roca.runtime.progress import PROGRESS
from roca.text import printable

if TYPE_CHECKING:
    from roca.report.model import Report

_COLOURS = {"accept": "green", "review": "dark_orange3", "reject": "red"}
_WIDTH_IN_A_FILE = 120


def set_up_logging(verbose: bool, service: bool = False, in_process: bool = False) -> None:
    """Progress goes to stderr. Prefect and Dask are silent unless asked, but a service logs its runs."""
    PROGRESS.setLevel(logging.INFO)
    PROGRESS.propagate = False
    # Under --verbose, Prefect's own log shows the same lines.
    PROGRESS.handlers = [logging.NullHandler() if verbose and not in_process else _Progress()]
    if verbose:
        return
    if service:
        os.environ.setdefault("PREFECT_LOGGING_LOGGERS_PREFECT_TASK_RUNS_LEVEL", "WARNING")
    else:
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("DASK_LOGGING__DISTRIBUTED", "critical")
    os.environ.setdefault("PYTHONWARNINGS", "ignore")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    warnings.simplefilter("ignore")
    logging.getLogger().addHandler(logging.NullHandler())


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(showable(record.getMessage()), file=sys.stderr, flush=True)


def complain(message: object) -> None:
    print(f"roca: {showable(message)}", file=sys.stderr)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=1, default=lambda model: model.model_dump(mode="json"), allow_nan=False))


def print_line(text: str = "", style: str = "") -> None:
    """Print without wrapping, so that a path can be copied."""
    Console(soft_wrap=True).print(Text(printable(text), style))


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    table = Table(box=None, show_header=bool(header), pad_edge=False)
    for title in header:
        table.add_column(title, overflow="fold")
    if not header:
        # Then each row is a title and its text.
        table.add_column(overflow="fold", style="bold")
        table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else _WIDTH_IN_A_FILE).print(table)


def print_decision(text: str, decision: str | None) -> None:
    print_line(text, f"bold {_COLOURS.get(decision or '', '')}")


def print_report(report: "Report") -> None:
    from roca.report.command import command_for
    from roca.report.summary import lead, summary_lines

    print_line()
    print_decision(lead(report), "accept" if report.accepted else report.decision)
    print_table(summary_lines(report))
    print_line(f"Report: {report.location}")
    returns = report.acceptance.returns if report.acceptance else None
    if returns and returns.plan != "take":
        print_line(f"To hand its rows on: {command_for(report, 'export', '--to', 'FOLDER')}")
    if report.decision == "reject" and not report.accepted:
        print_line(f'If it is sound after all: {command_for(report, "accept")} --reason "..."')
