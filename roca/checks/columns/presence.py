"""Columns that are gone, new, or of another type."""

from roca.findings.problem import Problem
from roca.settings import ANNOTATIONS
from roca.study.batch import Batch
from roca.study.study import Study
from roca.table.properties import described_columns
from roca.table.roles import CONSTANT, COPIES_LABEL, UNINFORMATIVE
from roca.table.sample import values_per_row
from roca.text import listed, named

_FEW_ROWS = 3
_RARELY_FILLED = 0.02
_CONTENT = {"numeric": "numbers", "categorical": "text", "vector": "lists", "image": "images", "text": "text"}


def missing_columns(study: Study) -> list[Problem]:
    last = study.described[-1]
    columns = study.new.summary.columns
    # A feature that was constant last time is still a feature.
    features = {name for batch in study.described for name in batch.features}
    problems = []
    gone = [name for name in last.summary.columns if name in features and name not in columns]
    if gone:
        sentence = f"{listed(gone)} {'is' if len(gone) == 1 else 'are'} missing"
        added = _added_columns(study)
        sentence += f": renamed to {listed(added)}?" if added else "."
        problems.append(Problem(kind="missing_column", names=gone, sentence=sentence, decision="reject"))
    for name in sorted(described_columns(last.summary).keys() - features - columns.keys()):
        sentence = f"{named(name)}, which held free text, is missing."
        problems.append(Problem(kind="missing_column", names=[name], sentence=sentence, decision="review"))
    for name, role in last.summary.columns.items():
        # The user may add predictions and gold labels later, so their absence is no fault of the delivery.
        if role in ANNOTATIONS and role not in ("prediction", "probability", "gold") and name not in columns:
            sentence = f"{named(name)}, which gives each row's {role}, is missing."
            problems.append(Problem(kind="missing_column", names=[name], sentence=sentence, decision="review"))
    return problems


def new_columns(study: Study) -> list[Problem]:
    added = _added_columns(study)
    if not added:
        return []
    sentence = f"{listed(added)} {'is' if len(added) == 1 else 'are'} new: no earlier delivery had such a column."
    census = study.new.census
    filled = [census.rows - census.columns[name].missing for name in added if name in census.columns]
    # An optional key that a few rows have can be absent from every earlier delivery by chance.
    is_optional = len(filled) == len(added) and max(filled) <= min(_FEW_ROWS, _RARELY_FILLED * census.rows)
    return [Problem(kind="new_column", names=added, sentence=sentence, decision="accept" if is_optional else "review")]


def _added_columns(study: Study) -> list[str]:
    """New features. An identifier or a date that is left out anyway does not count, nor one that the user named."""
    known = {name for batch in study.described for name in batch.summary.columns}
    new = study.new
    return [name for name in new.features if name not in known and name not in new.overridden]


def changed_types(study: Study) -> list[Problem]:
    last = study.described[-1]
    problems = []
    for name in last.features:
        change = type_change(name, last, study.new)
        if change:
            problems.append(Problem(kind="changed_type", names=[name], sentence=change, decision="reject"))
    return problems


def type_change(name: str, last: Batch, new: Batch) -> str | None:
    role = new.summary.columns.get(name)
    why_left_out = new.summary.left_out.columns.get(name)
    old_role = last.summary.columns[name]
    if old_role == "vector" and why_left_out == CONSTANT:
        return f"{named(name)} held lists, and now holds one and the same value."
    if role in (None, "label") or why_left_out in (*UNINFORMATIVE, COPIES_LABEL):
        return None
    if role == old_role and last.summary.units.get(name) != new.summary.units.get(name):
        return f"{named(name)} held {_amounts(name, last)}, and now holds {_amounts(name, new)}."
    if role == old_role and not last.sample.num_rows:
        return None
    if role == old_role:
        old_length = values_per_row(last.sample, name)
        length = values_per_row(new.sample, name)
        if length == old_length:
            return None
        return f"{named(name)} held lists of {old_length:,} values, and now holds lists of {length:,}."
    if last.overridden.get(name) != new.overridden.get(name):
        # It was the user who changed its role.
        return None
    return f"{named(name)} held {_CONTENT[old_role]}, and now holds {why_left_out or _CONTENT.get(role or '', role)}."


def _amounts(name: str, batch: Batch) -> str:
    """They read as numbers either way, but the user's own code would not take the one for the other."""
    unit = batch.summary.units.get(name)
    return f"amounts in {named(unit.upper())}" if unit else "numbers"
