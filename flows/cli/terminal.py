"""What a command prints. Users' text is printed as typed, never as markup."""

import json
import logging
import os
import re
import sys
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from roca.report.model import Report
    from roca.shift.result import Comparison

_COLOURS = {"anticausal": "blue", "causal": "dark_orange3"}


def printable(text: object) -> str:
    """Control characters are spelled out, so that a label cannot steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], str(text))


def set_up_logging(verbose: bool, service: bool = False) -> None:
    """Progress goes to stderr. Prefect and Dask are silent unless asked, but a service logs its runs."""
    progress = logging.getLogger("roca.progress")
    progress.setLevel(logging.INFO)
    progress.propagate = False
    # Under --verbose, Prefect's own log shows the same lines.
    progress.handlers = [logging.NullHandler() if verbose else _Progress()]
    if not verbose:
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
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


def complain(message: object) -> None:
    print(f"roca: {printable(message)}", file=sys.stderr)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=1, default=lambda model: model.model_dump(mode="json"), allow_nan=False))


def print_line(text: str = "", style: str = "") -> None:
    """Never wrapped, so that a path can be copied."""
    Console(soft_wrap=True).print(Text(printable(text), style))


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    rows = list(rows)
    table = Table(box=None, show_header=bool(header), pad_edge=False)
    for number in range(len(header or rows[0])):
        table.add_column(header[number] if header else "", overflow="fold", style="bold" * (not header and not number))
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 120).print(table)


def print_report(report: "Report") -> None:
    from roca.report.wording import HEADLINES, summary_lines

    delivery = f" ({report.dataset.delivery})" if report.dataset.delivery else ""
    print_line()
    print_line(f"{report.dataset.name}, version {report.version}{delivery}")
    print_line(HEADLINES[report.verdict], f"bold {_COLOURS.get(report.verdict, '')}")
    print_table(summary_lines(report))
    print_line(f"Report: {report.location}")


def print_comparison(comparison: "Comparison") -> None:
    from roca.report.wording import p_text

    print_line(f"Change: {comparison.change}", "bold")
    print_line(comparison.summary)
    for reading in comparison.readings:
        print_line()
        rows: list[tuple[str, object]] = [("Read as", reading.direction)]
        for title, found in (("Cause", reading.cause), ("Mechanism", reading.mechanism)):
            size = "" if found.effect is None else f"{found.effect:.3f}, "
            p_value = "" if found.p_value is None else f"; {p_text(found.p_value)}"
            rows.append((title, f"{found.status.replace('_', ' ')} ({size}{found.detail}{p_value})"))
        if reading.outside_support is not None:
            rows.append(("Outside the old support", f"{reading.outside_support:.1%} of the new rows"))
        rows += [("Labels", reading.labels_changed_where)] if reading.labels_changed_where else []
        rows += [(f"Class {moved.name}", f"moved {moved.size:.1f} sd") for moved in reading.classes]
        print_table(rows + [(f"Column {moved.name}", f"{moved.size:.2f}; {moved.detail}") for moved in reading.columns])
    if comparison.class_shares and comparison.change != "none":
        print_line()
        print_table(
            [
                (
                    name,
                    f"{comparison.reference_shares.get(name, 0):.1%}",
                    f"{share:.1%}",
                    "{:.1%} to {:.1%}".format(*comparison.class_share_intervals[name]),
                )
                for name, share in sorted(comparison.class_shares.items(), key=lambda item: -item[1])[:26]
            ],
            ("Class", "Before", f"Now, from the {comparison.class_shares_from}", "95% interval"),
        )
    news = {"New classes": comparison.new_classes, "Vanished classes": comparison.vanished_classes}
    news |= {f"New categories in {name}": values for name, values in comparison.new_categories.items()}
    news |= {f"Vanished categories in {name}": values for name, values in comparison.vanished_categories.items()}
    for line in [f"{title}: {', '.join(values)}" for title, values in news.items() if values] + comparison.notes:
        print_line(line)
