"""What checked labels show. Importable without NumPy, as `roca --help` needs."""

import math
from typing import Literal

from pydantic import Field

from roca.settings import Frozen, Interval

Standing = Literal["met", "breached", "open"]

FEWEST_SUGGESTED = 150
# An estimate near the limit would ask for rows without end, and the estimate is only a model's.
_MOST_SUGGESTED = 400
# The first round's interval reaches so many standard errors.
_Z = 2.06
# So many wrong labels must be expected at the limit before finding none shows anything.
_EXPECTED_AT_LIMIT = 6
_ROUNDED_TO = 50


class Confusion(Frozen):
    label: str
    true_class: str
    rows: int = Field(description="The checked rows that have this label and are of that class.")
    share: float = Field(description="The estimated share of all rows.")


class CheckedLabeller(Frozen):
    name: str
    checked: int
    wrong: int
    rate: float
    interval: Interval
    part: float = Field(description="Their estimated share of all wrong labels.")


class Measured(Frozen):
    """The share of wrong labels, by rows whose true class is known."""

    rows: int = Field(description="The labelled rows of the delivery.")
    checked: int
    wrong: int
    rate: float
    interval: Interval = Field(description="At 95%.")
    confusions: list[Confusion] = Field(description="The commonest come first.")
    labellers: list[CheckedLabeller] = Field(description="Those with the largest part come first.")
    tolerance: str | None = Field(None, description="How far a right label may lie off. Null unless it is a number.")


class Gold(Measured):
    """It holds for the delivery only if the gold rows were chosen at random."""

    looks_random: bool = Field(description="False if the model finds them clearly easier or harder than the others.")


class Stratum(Frozen):
    """Rows with similar probabilities of a wrong label. The safest come first."""

    rows: int
    drawn: int
    skipped: int
    wrong: int


class Recheck(Measured):
    skipped: int = Field(description="Drawn rows without an answer. The interval holds whatever they are.")
    strata: list[Stratum]
    sizes: list[int] = Field(description="The rows that had been drawn by the end of each round.")
    seed: int
    limit: float | None = Field(description="The share of labels that may be wrong.")
    verdict: Standing | None = Field(description="Null without a limit.")
    rows_needed: int = Field(description="Those of the next round, with the skipped ones. It is 0 once settled.")


def standing(interval: Interval, limit: float) -> Standing:
    """Only a whole interval settles it."""
    low, high = interval
    return "met" if high <= limit else "breached" if low > limit else "open"


def rows_to_check(estimate: float | None, limit: float | None, rows: int) -> int:
    """A first round that has a fair chance to settle the limit, if the estimate is about right."""
    wanted = float(FEWEST_SUGGESTED)
    if limit and estimate is not None:
        larger = max(estimate, limit)
        wanted = max(wanted, min(_Z**2 * larger * (1 - larger) / max((estimate - limit) ** 2, 1e-9), _MOST_SUGGESTED))
    if limit and (estimate or 0) <= limit:
        wanted = max(wanted, min(_EXPECTED_AT_LIMIT / limit, rows))
    return min(_ROUNDED_TO * math.ceil(wanted / _ROUNDED_TO), rows)
