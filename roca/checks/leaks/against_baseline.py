"""A column, or its being empty, that gives the label away as it did not before."""

import numpy as np

from roca.checks.leaks.alone import copy_of_label
from roca.checks.leaks.association import (
    Association,
    LabelledSample,
)
from roca.checks.leaks.shortcuts import new_shortcuts
from roca.checks.leaks.survey import Survey
from roca.findings.problem import Problem
from roca.study.study import NotChecked, Study
from roca.table.roles import COPIES_LABEL
from roca.text import named

# These are shares of the label's entropy that the column explains.
_VERY_STRONG = 0.7
_STRONG = 0.5
_CLEAR_RISE = 0.4
_SUSPECT_RISE = 0.25


# By column.
_Associations = dict[str, Association]


def new_leaks(study: Study, survey: Survey | None) -> list[Problem]:
    """`survey` is what an audit has found in the delivery alone. Without a baseline, all of that is news."""
    problems = _copies_of_label(study)
    if not study.has_labels:
        raise NotChecked("the delivery has too few labels")
    problems += new_shortcuts(study)
    *samples, new = (LabelledSample.of(batch.sample, batch.summary) for batch in [*study.baseline.batches, study.new])
    samples = [sample for sample in samples if sample.can_show_leaks]
    if not samples:
        seen_alone = [leak for leak in survey.leaks if leak.kind not in ("copy", "shortcut")] if survey else []
        return problems + [study.fault("leak", leak.names, leak.sentence) for leak in seen_alone]
    if not new.can_show_leaks:
        return problems
    if survey and not _has_strong_column(survey.associations):
        return problems
    # The survey's sample is larger than the stored ones, and so shows more of a rare class than they could.
    now = new.associations()
    if not _has_strong_column(now):
        return problems
    earlier = [sample.associations() for sample in samples]
    for name in now:
        problem = _leak_by_gaps(study, name, now, earlier) or _leak_by_values(study, name, now, earlier)
        if problem:
            problems.append(problem)
    return problems


def _has_strong_column(associations: _Associations) -> bool:
    return any(max(association.values, association.gaps) >= _STRONG for association in associations.values())


def _leak_by_gaps(study: Study, name: str, now: _Associations, earlier: list[_Associations]) -> Problem | None:
    association = now[name]
    rise = association.gaps - _usual(earlier, name).gaps
    if association.gaps < _STRONG or rise < _CLEAR_RISE:
        return None
    sentence = f"Whether {named(name)} is empty gives away whether the label is {named(association.gaps_class)}."
    return study.fault("leak", [name], sentence)


def _leak_by_values(study: Study, name: str, now: _Associations, earlier: list[_Associations]) -> Problem | None:
    """Where the classes themselves are easy, many columns tell much. A leak must lead the others."""
    strength = now[name].values
    rise = strength - _usual(earlier, name).values
    if strength < _STRONG or rise < _SUSPECT_RISE:
        return None
    others = [other for other in now if other != name]
    is_known = any(name in associations for associations in earlier)
    if is_known:
        lead = rise - max(0.0, _upper_quartile([now[other].values - _usual(earlier, other).values for other in others]))
    else:
        # It may be an old column under a new name.
        gone = {other for associations in earlier for other in associations} - study.new.summary.columns.keys()
        rivals = [now[other].values / 2 for other in others] + [_usual(earlier, other).values for other in gone]
        lead = strength - max(rivals, default=0.0)
    if lead < _SUSPECT_RISE:
        return None
    how = ", as it did in no earlier delivery" if is_known else ""
    sentence = f"{named(name)} gives the label away{how}: was it filled in after the label was known?"
    return study.fault("leak", [name], sentence, is_clear=lead >= _CLEAR_RISE and strength >= _VERY_STRONG)


def _copies_of_label(study: Study) -> list[Problem]:
    """Reading the delivery has left these columns out already. One that always was a copy is no news."""
    problems = []
    for name, reason in study.new.summary.left_out.columns.items():
        was_copy = any(batch.summary.left_out.columns.get(name) == reason for batch in study.baseline.batches)
        if reason == COPIES_LABEL and not was_copy:
            problems.append(study.fault("leak", [name], copy_of_label(name).sentence))
    return problems


def _usual(earlier: list[_Associations], name: str) -> Association:
    known = [associations[name] for associations in earlier if name in associations]
    values = max((association.values for association in known), default=0.0)
    gaps = max((association.gaps for association in known), default=0.0)
    return Association(values, gaps, gaps_class="")


def _upper_quartile(values: list[float]) -> float:
    return float(np.quantile(values, 0.75)) if values else 0.0
