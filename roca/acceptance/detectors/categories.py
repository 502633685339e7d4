"""Categories and classes that no earlier delivery had."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from roca.acceptance.evidence import Evidence
from roca.acceptance.usual import excess_share
from roca.decision import Decision, Problem
from roca.table.canonical import spelling_key
from roca.text import counted, listed, named, percent

# Shares of the rows, above the usual highest.
_NOTABLE_CATEGORIES = 0.05
_NOTABLE_CLASSES = 0.01
_NEARLY_ALL = 0.9
# Where no value is rarer than this, the baseline has shown all that there are, and a single stranger is news.
_MIN_ROWS_OF_KNOWN_VALUE = 5

_Counts = Mapping[str, int]


@dataclass(frozen=True)
class _Strangers:
    """The values that the baseline lacks."""

    # Commonest first.
    names: list[str]
    rows: int
    share: float
    # How far that share lies above the usual highest.
    excess: float
    # Whether the baseline seems to have shown every value.
    is_closed: bool
    # The known value of which the commonest stranger is another spelling.
    respells: str | None


def new_categories(evidence: Evidence) -> list[Problem]:
    problems = []
    for name, role in evidence.shared_features.items():
        if role != "categorical":
            continue
        earlier = [batch.census.columns[name].categories for batch in evidence.earlier if name in batch.census.columns]
        earlier = [counts for counts in earlier if counts]
        strangers = _find_strangers(earlier, evidence.new.census.columns[name].categories)
        if strangers and (strangers.excess >= _NOTABLE_CATEGORIES or strangers.is_closed):
            problems.append(_category_problem(evidence, name, strangers, known=list(earlier[-1])))
    return problems


def _category_problem(evidence: Evidence, name: str, strangers: _Strangers, known: list[str]) -> Problem:
    if strangers.excess >= _NEARLY_ALL and _are_numbers(strangers.names) and not _are_numbers(known):
        sentence = f"{named(name)} held text such as {named(known[0])}, and now holds numbers."
        return Problem(kind="changed_type", names=[name], sentence=sentence, decision="reject")
    sentence = f"{named(name)} holds {listed(strangers.names)} {_where(strangers)}, which no earlier delivery did"
    sentence += f": another spelling of {named(strangers.respells)}?" if strangers.respells else "."
    if strangers.excess < _NOTABLE_CATEGORIES:
        return Problem(kind="new_category", names=[name], sentence=sentence, decision="accept")
    is_recoded = strangers.respells is not None or (strangers.excess >= _NEARLY_ALL and len(strangers.names) > 1)
    return evidence.fault("new_category", [name], sentence, is_clear=is_recoded)


def new_classes(evidence: Evidence) -> list[Problem]:
    label = evidence.new.label
    earlier = [batch.summary.all_classes for batch in evidence.described if label is None or batch.has_label(label)]
    strangers = _find_strangers(earlier, evidence.new.summary.all_classes)
    if strangers is None:
        return []
    sentence = f"The label is {listed(strangers.names)} {_where(strangers)}, which it was in no earlier delivery"
    sentence += f": another spelling of {named(strangers.respells)}?" if strangers.respells else "."
    is_notable = strangers.excess >= _NOTABLE_CLASSES
    decision: Decision = "review" if is_notable or strangers.is_closed else "accept"
    if (is_notable and strangers.respells) or (strangers.excess >= _NEARLY_ALL and len(strangers.names) > 1):
        decision = "reject"
    return [Problem(kind="new_class", names=strangers.names, sentence=sentence, decision=decision)]


def _find_strangers(earlier: Sequence[_Counts], new: _Counts) -> _Strangers | None:
    known: Counter[str] = Counter()
    for counts in earlier:
        known.update(counts)
    names = sorted(new.keys() - known.keys(), key=lambda name: (-new[name], name))
    if not names or not known:
        return None
    rows = sum(new[name] for name in names)
    share = rows / sum(new.values())
    spellings = {spelling_key(name): name for name in known}
    return _Strangers(
        names=names,
        rows=rows,
        share=share,
        excess=excess_share(share, sum(new.values()), _usual_novelty(earlier, known)),
        is_closed=min(known.values()) >= _MIN_ROWS_OF_KNOWN_VALUE and not any(_usual_novelty(earlier, known)),
        respells=spellings.get(spelling_key(names[0])),
    )


def _usual_novelty(earlier: Sequence[_Counts], known: Counter[str]) -> list[float]:
    """For each earlier delivery, the share of its rows whose value no other one has."""
    if len(earlier) == 1:
        # Good and Turing: new values are about as common as those that were seen once.
        return [sum(count == 1 for count in known.values()) / known.total()]
    return [
        sum(count for name, count in counts.items() if known[name] == count) / max(sum(counts.values()), 1)
        for counts in earlier
    ]


def _where(strangers: _Strangers) -> str:
    return f"in {counted(strangers.rows, 'row')} ({percent(strangers.share)})"


def _are_numbers(values: list[str]) -> bool:
    return bool(pd.to_numeric(pd.Series(values), errors="coerce").notna().all())
