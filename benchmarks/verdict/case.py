"""One labelled data set whose direction is known."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from roca.settings import Direction
from roca.simulate.families import Simulated

Kind = Literal[
    "real",
    "real, fewer rows",
    "real, fewer columns",
    "real, two classes",
    "real, 20% wrong labels",
    "real, cut elsewhere",
    "real, rare class",
    "mixed",
    "mixed, causes only",
    "control",
    "control, aligned causes",
    "graph",
    "text",
    "text, control",
    "number, real",
    "number, control",
    "number, simulated",
    "simulated",
    "simulated, varied",
    "simulated, hard",
    "simulated, rare class",
]


@dataclass(frozen=True)
class Case:
    # All forms of one data set share a family, and so a fold.
    family: str
    name: str
    kind: Kind
    truth: Direction
    draw: Callable[[], Simulated]
