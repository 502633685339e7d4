"""Categories that no earlier delivery had."""

from collections.abc import Sequence

import pandas as pd

from roca.findings.problem import Problem
from roca.study.batch import Batch
from roca.study.pictures import filled_share
from roca.study.strangers import Strangers, find_strangers
from roca.study.study import Study
from roca.text import listed, named

# A share of the rows, above the usual highest.
_NOTABLE_CATEGORIES = 0.05
_TIMES_USUAL = 1.5
_ALWAYS_NOTABLE = 0.3
# A share of the rows that is enough where unusually many come at once.
_NOTABLE_IF_MANY = 0.01
_HARDLY_FILLED = 0.1


def new_categories(study: Study) -> list[Problem]:
    problems = []
    for name, role in study.shared_features.items():
        if role != "categorical" or _starts_to_be_filled(study, name):
            continue
        if strangers := notable_strangers(study.earlier, study.new, name):
            problems.append(_category_problem(study, name, strangers, known=list(_counts(study.earlier, name)[-1])))
    return problems


def _starts_to_be_filled(study: Study, name: str) -> bool:
    """Its few earlier cells have not shown its values."""
    earlier = max(filled_share(batch, name) or 0 for batch in study.earlier)
    return earlier < _HARDLY_FILLED * (filled_share(study.new, name) or 0)


def notable_strangers(earlier: Sequence[Batch], new: Batch, name: str) -> Strangers | None:
    """A column's new categories, unless it usually brings as many."""
    strangers = find_strangers(_counts(earlier, name), new.census.columns[name].categories)
    if strangers and (strangers.excess >= _NOTABLE_CATEGORIES or strangers.is_closed or strangers.are_many):
        return strangers
    return None


def _counts(batches: Sequence[Batch], name: str) -> list[dict[str, int]]:
    known = [batch.census.columns[name].categories for batch in batches if name in batch.census.columns]
    return [counts for counts in known if counts]


def _category_problem(study: Study, name: str, strangers: Strangers, known: list[str]) -> Problem:
    if strangers.replace_all and _are_numbers(strangers.names) and not _are_numbers(known):
        sentence = f"{named(name)} held text such as {named(known[0])}, and now holds numbers."
        return Problem(kind="changed_type", names=[name], sentence=sentence, decision="reject")
    sentence = f"{named(name)} holds {listed(strangers.names)} {strangers.where}, which no earlier delivery did"
    sentence += strangers.hint
    # Where new values come all the time, somewhat more are no news.
    usual = strangers.share - strangers.excess
    is_notable = strangers.excess >= max(_NOTABLE_CATEGORIES, min(_TIMES_USUAL * usual, _ALWAYS_NOTABLE))
    if not is_notable and not (strangers.are_many and strangers.share >= _NOTABLE_IF_MANY):
        return Problem(kind="new_category", names=[name], sentence=sentence, decision="accept")
    is_recoded = strangers.respells is not None or (strangers.replace_all and len(strangers.names) > 1)
    return study.fault("new_category", [name], sentence, is_clear=is_recoded)


def _are_numbers(values: list[str]) -> bool:
    return bool(pd.to_numeric(pd.Series(values), errors="coerce").notna().all())
