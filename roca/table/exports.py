"""The exports of labelling tools. Each is known by columns that only its tool writes."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from roca.table.canonical import by_key, spelling_key, tidy
from roca.table.parts import with_note
from roca.table.values import as_categories

BOOKKEEPING = "the bookkeeping of"


@dataclass(frozen=True)
class Tool:
    name: str
    signature: frozenset[str]
    # A pattern for the columns that describe the work, and not the thing that was labelled.
    bookkeeping: str
    # The column that says whether an answer counts, and the values with which it does not.
    status: str | None = None
    withdrawn: tuple[str, ...] = ()

    def why_left_out(self, column: str) -> str | None:
        return f"{BOOKKEEPING} {self.name}" if re.fullmatch(self.bookkeeping, tidy(column), re.IGNORECASE) else None


MTURK = Tool(
    "Mechanical Turk",
    frozenset({"HITId", "AssignmentId"}),
    "HIT(Type)?Id|Title|Description|Keywords|Reward|MaxAssignments|Requester\\w+|Assignment\\w+|Auto\\w+|Expiration"
    "|NumberOfSimilarHITs|WorkerId|(Creation|Accept|Submit|Approval|Rejection)Time|\\w+InSeconds|\\w+ApprovalRate"
    "|Approve|Reject",
    status="AssignmentStatus",
    withdrawn=("Rejected",),
)
_TOOLS = (
    MTURK,
    Tool(
        "Prodigy",
        frozenset({"_input_hash", "_task_hash", "answer"}),
        r"_.+|answer|flagged|config\..+",
        status="answer",
        withdrawn=("reject", "ignore"),
    ),
    Tool(
        "Label Studio",
        frozenset({"annotator", "lead_time", "id"}),
        "id|annotation_id|annotator|lead_time|created_at|updated_at",
    ),
    Tool("Appen", frozenset({"_unit_id"}), "_.+", status="_tainted", withdrawn=("true", "t", "1")),
    Tool(
        "Toloka",
        frozenset({"ASSIGNMENT:worker_id"}),
        "(ASSIGNMENT|GOLDEN|HINT|ACCEPT):.+",
        status="ASSIGNMENT:status",
        withdrawn=("REJECTED", "SKIPPED", "EXPIRED"),
    ),
)
# Exports that keep their labels where no column can name them, by the starts of their columns' names.
_NESTED_EXPORTS = {"Labelbox": ("data_row", "projects"), "COCO": ("images", "annotations", "categories")}


def tool_of(columns: Collection[str]) -> Tool | None:
    keys = set(map(spelling_key, columns))
    return next((tool for tool in _TOOLS if keys.issuperset(map(spelling_key, tool.signature))), None)


def without_withdrawn_labels(table: pa.Table, label: str) -> pa.Table:
    """Take the label from each row whose answer was turned down or skipped."""
    tool = tool_of(table.column_names)
    if tool is None or tool.status is None or label not in table.column_names:
        return table
    status = by_key(table.column_names, None).get(spelling_key(tool.status), [tool.status])[0]
    # Where the label is the status itself, as in Prodigy's yes-or-no tasks, a rejection is one of the classes.
    withdrawn = tool.withdrawn[1:] if label == status else tool.withdrawn
    is_withdrawn = pc.is_in(pc.utf8_lower(as_categories(table, status)), pa.array(map(str.lower, withdrawn)))
    if not is_withdrawn.true_count:
        return table
    rows = pc.if_else(is_withdrawn, None, pa.array(range(table.num_rows)))
    table = table.set_column(
        table.schema.get_field_index(label), table.field(label).with_nullable(True), table[label].take(rows)
    )
    return with_note(table, f"Rows whose {tool.status!r} is {' or '.join(withdrawn)} in {tool.name} have no label.")


def hint_on_nested_export(columns: Collection[str]) -> str | None:
    tops = {name.partition(".")[0] for name in columns}
    for tool, signature in _NESTED_EXPORTS.items():
        if tops.issuperset(signature):
            return (
                f"This is an export in {tool}'s format, whose labels are nested in lists. "
                "Save a table with one row for each item, and its class in a column."
            )
    return None
