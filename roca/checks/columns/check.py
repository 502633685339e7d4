"""Hold the columns against the baseline's."""

from roca.checks.base import Check
from roca.checks.columns.presence import changed_types, missing_columns, new_columns
from roca.checks.columns.swapped import swapped_columns
from roca.checks.inquiry import Inquiry, of_each_column
from roca.findings.picture import Picture
from roca.findings.problem import Problem, rejects_for
from roca.study.batch import Batch
from roca.study.pictures import by_delivery, filled_picture, filled_share, values_picture
from roca.study.study import Study
from roca.text import named


def judge_columns(inquiry: Inquiry) -> list[Problem]:
    # Swapped columns can turn a model partly round, so classes that are only suspect still count as sound.
    labels_are_sound = not rejects_for(inquiry.problems, "swapped_classes")
    return [
        *inquiry.attempt("missing columns", missing_columns),
        *inquiry.attempt("changed types", changed_types),
        *inquiry.attempt("swapped columns", swapped_columns, labels_are_sound),
        *inquiry.attempt("new columns", new_columns),
    ]


def _type_picture(study: Study, name: str) -> Picture:
    def share(batch: Batch) -> float | None:
        return 0.0 if batch is study.new else filled_share(batch, name)

    return by_delivery(study, f"Rows in which {named(name)} can be used as before", "share", share)


COLUMNS = Check[None](
    name="columns",
    judge=judge_columns,
    pictures={
        "missing_column": of_each_column(filled_picture),
        "new_column": of_each_column(filled_picture),
        "changed_type": of_each_column(_type_picture),
        "swapped_columns": of_each_column(values_picture),
    },
)
