"""What a report says of the rows that go back. Importable without NumPy, as `roca --help` needs."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from roca.findings.problem import Problem
from roca.settings import Frozen, Interval

Plan = Literal["take", "leave_out", "ask", "send_back"]
# A fault in more of the rows than this is one of the whole delivery.
MOST_LEFT_OUT = 0.5


class Gain(Frozen):
    """Two quick models are trained on the delivery's sample, one with the returned rows and one without."""

    measure: Literal["accuracy", "error"] = Field(description="An error is in the label's units, and gains by falling.")
    gain: float
    interval: Interval = Field(description="A 95% interval.")
    tested_on: Literal["baseline", "good_rows"]


class Returns(Frozen):
    plan: Plan = Field(description="Take all rows, leave out the listed ones, ask first, or send all of them back.")
    rows: int = Field(description="Those that are listed, each with a reason of its own.")
    suspects: int = Field(description="Those of them that are listed only because their label is probably wrong.")
    delivered: int
    gain: Gain | None = Field(None, description="Null where the sample holds too few of them.")


class Redelivery(Frozen):
    """The rows beside those of the version that was delivered again."""

    version: int
    title: str = Field(description="What a sentence calls that version.")
    is_whole: bool = Field(description="False if only some of its rows came again, so that it still stands.")
    leaves_baseline: bool = Field(description="Whether later baselines drop it, though it had another name.")
    is_guessed: bool = Field(description="Whether it has another name, and only its rows tell that it came again.")
    matched_by: Literal["id", "content"]
    is_exact: bool = Field(description="False where the counts come from a sample of a large delivery.")
    counts: Literal["row", "item"] = "row"
    asked: int = Field(description="The rows that were returned. The next four add up to them.")
    mended: int
    still_flagged: int = Field(description="Those that were changed, and are returned again.")
    untouched: int
    removed: int
    newly_changed: int = Field(description="Rows that were changed, though nobody asked for that.")
    newly_removed: int
    added: int


def plan_for(problems: Sequence[Problem], rows: int, delivered: int) -> Plan:
    grave = [problem for problem in problems if problem.decision != "accept"]
    is_most = rows > MOST_LEFT_OUT * delivered
    if any(problem.decision == "reject" and (problem.reach != "listed" or is_most) for problem in grave):
        return "send_back"
    if any(problem.reach and (problem.reach != "listed" or is_most) for problem in grave):
        return "ask"
    return "leave_out" if rows else "take"
