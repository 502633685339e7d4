"""The look of every figure, and its form as inline SVG. matplotlib is imported only when something is drawn."""

import contextlib
import html
import io
import re
import threading
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE = "#1f66a8"
ORANGE = "#c8540a"
GREY = "#9aa5b1"
# A page draws this in the colour of its text, which is light in dark mode.
INK = "#000000"

_WIDTH_INCHES = 8.4
# A panel stays legible at the width of a phone.
_PANEL_INCHES = (4.0, 2.7)
_GROUP_ID = re.compile(r'<g id="[^"]*"')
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
    """A figure for the manual. Its margins are fixed, because a layout engine would draw everything twice."""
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


def new_panel() -> tuple["Figure", "Axes"]:
    """A small figure for a page, without a background."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=_PANEL_INCHES, facecolor="none")
    figure.subplots_adjust(left=0.17, right=0.97, bottom=0.17, top=0.96)
    return figure, figure.add_subplot(facecolor="none")


def to_inline_svg(figure: "Figure", description: str) -> str:
    """The description is for those who cannot see it. Groups lose their ids, which a page must not hold twice."""
    svg = _GROUP_ID.sub("<g", to_svg(figure)).replace(INK, "currentColor")
    return svg.replace("<svg", f'<svg role="img" aria-label="{html.escape(description)}"', 1)
