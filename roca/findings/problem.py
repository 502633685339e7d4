"""What a check finds wrong with a delivery. Importable without NumPy, as `roca --help` needs."""

from collections.abc import Iterable
from typing import Literal, get_args

from pydantic import Field, SkipValidation
from pydantic.json_schema import SkipJsonSchema

from roca.findings.picture import Pictures
from roca.settings import Frozen

Decision = Literal["accept", "review", "reject"]
Reach = Literal["listed", "beyond", "all"]
# Among problems that are equally grave, the earlier kind is listed first.
Kind = Literal[
    "missing_column",
    "changed_type",
    "rule",
    "resent",
    "row_count",
    "swapped_columns",
    "rescaled",
    "missing_values",
    "stuck_values",
    "implausible_values",
    "damaged_images",
    "damaged_text",
    "swapped_classes",
    "leak",
    "labeller",
    "label_errors",
    "duplicates",
    "new_class",
    "missing_class",
    "new_category",
    "missing_category",
    "missing_range",
    "new_column",
    "no_labels",
    "unpredictable_labels",
    "unread_files",
    "redelivery",
    "gate",
    "no_baseline",
    "drift",
]

OF_ITEMS: tuple[Kind, ...] = ("damaged_images", "damaged_text")
OF_COLUMNS: tuple[Kind, ...] = (
    *OF_ITEMS,
    "missing_column",
    "changed_type",
    "swapped_columns",
    "rescaled",
    "missing_values",
    "stuck_values",
    "implausible_values",
    "leak",
    "new_category",
    "missing_category",
    "missing_range",
    "new_column",
)
# Whatever was flagged for these shows only where the fault is plainest.
OF_ALL_ROWS: tuple[Kind, ...] = (
    "missing_column",
    "swapped_columns",
    "rescaled",
    "swapped_classes",
    "leak",
    "no_labels",
)
OF_ABSENT_ROWS: tuple[Kind, ...] = ("missing_class", "missing_category", "missing_range")
# After one of these, a delivery's labels are not to be learnt from.
OF_LABELS: tuple[Kind, ...] = ("swapped_classes", "label_errors", "missing_class")
# With less in the columns, more rows are alike, and more labels look wrong.
LOSES_INFORMATION: tuple[Kind, ...] = ("missing_column", "changed_type", "missing_values", "stuck_values", "leak")
_SPOILS_ROWS: tuple[Kind, ...] = (
    *("changed_type", "swapped_columns", "rescaled", "missing_values", "stuck_values", "implausible_values"),
    *("swapped_classes", "leak", "labeller", "label_errors", "unpredictable_labels", "resent"),
    *OF_ITEMS,
)
_MILDEST_FIRST: tuple[Decision, ...] = ("accept", "review", "reject")


def gravity(decision: Decision) -> int:
    return _MILDEST_FIRST.index(decision)


def gravest(decisions: Iterable[Decision]) -> Decision:
    return max(decisions, key=gravity, default="accept")


class Problem(Frozen):
    kind: Kind
    names: list[str] = Field(description="The columns, classes, labellers, files or gate that it concerns.")
    sentence: str = Field(description="What is wrong, in words that could be sent to the vendor.")
    decision: Decision = Field(description="What it calls for on its own. With `accept`, it is only a note.")
    rows: int | None = Field(None, description="How many rows it touches, where that is known.")
    where: str | None = Field(
        None, description="The file, run of rows, labeller, span of time or column value that holds most of them."
    )
    reach: Reach | None = Field(
        None,
        description="Which rows it spoils: those listed for it, more than those, or all. Null if it spoils none.",
    )
    usual_share: float = Field(0, description="The share of such rows that a sound delivery may have too.")
    sent_before_in: list[str] = Field(
        default_factory=list, description="The earlier deliveries that held some of the very same rows."
    )
    for_vendor: str | None = Field(None, description="In place of a sentence that names what is the team's own.")
    pictures: SkipJsonSchema[SkipValidation[Pictures]] = Field(default_factory=Pictures, exclude=True, repr=False)

    def __str__(self) -> str:
        return self.sentence

    @property
    def spoils_rows(self) -> bool:
        """Whether it makes cells or labels suspect, so that no model should learn from them."""
        return self.kind in _SPOILS_ROWS and self.decision != "accept"

    @property
    def faulty_columns(self) -> list[str]:
        """Its names, if those are of columns that are at fault."""
        return self.names if self.kind in OF_COLUMNS and self.decision != "accept" else []


def gravest_first(problems: Iterable[Problem]) -> list[Problem]:
    kinds = get_args(Kind)
    return sorted(problems, key=lambda problem: (-gravity(problem.decision), kinds.index(problem.kind)))


def rejects_for(problems: Iterable[Problem], *kinds: Kind) -> bool:
    return any(problem.decision == "reject" and problem.kind in kinds for problem in problems)


def is_at_fault(problems: Iterable[Problem]) -> bool:
    """Whether the data itself is faulty, and so says nothing of the world. A failed gate does not make it so."""
    return any(problem.decision == "reject" and problem.kind != "gate" for problem in problems)
