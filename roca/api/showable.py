"""How a result shows itself in Python: in `print`, in a notebook, and as a page."""

import os
import textwrap
from dataclasses import dataclass
from pathlib import Path

from roca.checks.base import Line
from roca.findings.problem import Decision
from roca.report.templating import render
from roca.text import printable

_WIDTH = 100
# Each shows on a light and on a dark notebook.
_COLOURS = {"accept": "#2e9150", "review": "#c79200", "reject": "#d0453c", None: "#98a3b0"}


@dataclass(frozen=True)
class Summary:
    lead: str
    lines: list[Line]
    decision: Decision | None = None

    def as_text(self) -> str:
        paragraphs = [textwrap.fill(printable(self.lead), _WIDTH)]
        indent = max((len(line.title) for line in self.lines), default=0) + 2
        for line in self.lines:
            title = line.title.ljust(indent)
            text = printable(line.text)
            paragraphs.append(textwrap.fill(text, _WIDTH, initial_indent=title, subsequent_indent=" " * indent))
        return "\n".join(paragraphs)

    def as_html(self) -> str:
        return render("notebook.html", summary=self, colour=_COLOURS[self.decision])


class Showable:
    def _summary(self) -> Summary:
        raise NotImplementedError

    def _page(self) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self._summary().as_text()

    def _repr_html_(self) -> str:
        return self._summary().as_html()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page: one HTML file that needs no other, and no network.

        Parameters
        ----------
        path : str or path
            A file that is there already is replaced, and a missing folder is made.
        """
        page = self._page()
        file = Path(path).expanduser()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(page, encoding="utf-8")
