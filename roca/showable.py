"""How a result shows itself in Python: in `print`, in a notebook, and as a page."""

import os
from pathlib import Path


class Showable:
    # The pages are built on the results, so they can only be imported once one is asked for.

    def __str__(self) -> str:
        from roca.report.in_python import summary_of

        return summary_of(self).as_text()

    def _repr_html_(self) -> str:
        from roca.report.in_python import summary_of

        return summary_of(self).as_html()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page: one HTML file that needs no other, and no network.

        Parameters
        ----------
        path : str or path
            A file that is there already is replaced, and a missing folder is made.
        """
        from roca.report.in_python import page_of

        page = page_of(self)
        file = Path(path).expanduser()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(page, encoding="utf-8")
