"""Report the agreement of a delivery's answers, and list the items that need another."""

import pyarrow as pa

from roca.checks.agreement.measuring import agreement_of, labels_table, least_sure_first
from roca.checks.agreement.result import Agreement
from roca.checks.agreement.section import SECTION, agreement_sentence
from roca.checks.base import Check, Context, Output
from roca.findings.problem import Problem
from roca.table.row_list import MAX_LISTED_ROWS
from roca.table.target import LABELLED

# The name of the list of rows.
UNSURE = "unsure"


def measure_agreement(context: Context) -> Output[Agreement | None]:
    crowd = context.subject.dataset.crowd
    if crowd is None:
        return Output(None)
    labels = labels_table(crowd, crowd.by_answers_alone)
    agreement = agreement_of(crowd, crowd.by_answers_alone, labels)
    if not context.subject.keeps_rows:
        return Output(agreement, problems=_problems(agreement))
    placed = labels.append_column("place", pa.array(crowd.item_places))
    listed = least_sure_first(placed.filter(labels["unsure"]))[:MAX_LISTED_ROWS]
    columns = {
        "id": listed["item"],
        **context.scan.atlas.columns(listed["place"].to_numpy()),
        **{name: listed[name] for name in ("label", "answers", "standard_error" if crowd.ratings else "probability")},
    }
    return Output(agreement, problems=_problems(agreement), rows={UNSURE: pa.table(columns)})


def _problems(agreement: Agreement) -> list[Problem]:
    """Every crowd leaves some items in doubt. One that leaves most has not labelled the delivery yet."""
    if agreement.alpha is None or 2 * agreement.unsure <= agreement.items:
        return []
    return [Problem(kind="label_errors", names=[], sentence=agreement_sentence(agreement), decision="review")]


AGREEMENT: Check[Agreement | None] = Check(name="agreement", targets=LABELLED, run=measure_agreement, section=SECTION)
