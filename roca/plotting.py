"""The look of every figure, and its form as inline SVG. matplotlib is imported only when something is drawn."""

import contextlib
import io
import threading
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE = "#1f66a8"
ORANGE = "#c8540a"
GREY = "#9aa5b1"
DARK_GREY = "#444444"
RED = "#b3261e"

_WIDTH_INCHES = 8.4
_BOTTOM_INCHES = 0.48
_TOP_INCHES = 0.15
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "roca",
    # A label such as $x$ is text.
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
# matplotlib's settings are global.
_drawing = threading.Lock()


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Figures are made and saved inside this."""
    import matplotlib

    with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def new_figure(height: float, **margins: float) -> "Figure":
    """A figure as wide as the page. Its margins are fixed, because a layout engine would draw everything twice."""
    from matplotlib.figure import Figure

    usual = {"left": 0.09, "right": 0.98, "bottom": _BOTTOM_INCHES / height, "top": 1 - _TOP_INCHES / height}
    figure = Figure(figsize=(_WIDTH_INCHES, height))
    figure.subplots_adjust(**(usual | margins))
    return figure


def to_svg(figure: "Figure") -> str:
    file = io.StringIO()
    figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    document = file.getvalue()
    return document[document.index("<svg") :]
