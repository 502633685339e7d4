"""A delivery that is cut short, or repeats its own rows."""

from collections.abc import Callable

from roca.findings.problem import Decision, Problem
from roca.study.study import NotChecked, Study
from roca.study.usual import excess_share, spread
from roca.table.census import Census
from roca.table.labels import MIN_ROWS
from roca.table.sketch import Sketch
from roca.text import counted, percent

# Shares of the usual least number of rows.
_CUT_SHORT = 0.2
_PERHAPS_CUT_SHORT = 0.45

# Shares of the rows, above the usual highest.
_NEARLY_DOUBLED = 0.45
_CLEARLY_REPEATED = 0.08
_PERHAPS_REPEATED = 0.03
_NEARLY_ALL = 0.95

_SketchOf = Callable[[Census], Sketch]


def row_count(study: Study) -> list[Problem]:
    usual = [batch.summary.rows_delivered for batch in study.described]
    rows = study.new.summary.rows_delivered
    share = rows / min(usual)
    # Where sizes vary widely, a new smallest is no surprise.
    if rows >= MIN_ROWS and share >= max(_CUT_SHORT, _PERHAPS_CUT_SHORT * min(usual) / max(usual)):
        return []
    span = f"{min(usual):,}" if min(usual) == max(usual) else f"{min(usual):,} to {max(usual):,}"
    sentence = f"The delivery has {counted(rows, 'row')}, where {span} are usual: was it cut short?"
    if rows < MIN_ROWS and share < _CUT_SHORT:
        # No usual range is needed to tell that next to nothing came.
        return [Problem(kind="row_count", names=[], sentence=sentence, decision="reject")]
    return [study.fault("row_count", [], sentence, is_clear=share < _CUT_SHORT)]


def duplicates(study: Study, columns_are_poorer: bool, damaged_rows: int) -> list[Problem]:
    """Rows that repeat another row of the delivery, by their ids or else by their content.

    Blank images and boilerplate repeat each other too, so as many repeats as there are `damaged_rows` do not count.
    """
    ids = study.new.summary.columns_with("id")
    by_id = _duplicates(study, lambda census: census.ids, ids, "repeat the id of another row")
    if by_id:
        return by_id
    if columns_are_poorer and not _cannot_repeat_by_chance(study):
        raise NotChecked("the other faults would mislead the check")
    return _duplicates(
        study, lambda census: census.labelled_rows, [], "are copies of another row, label and all", damaged_rows
    )


def _duplicates(study: Study, sketch_of: _SketchOf, names: list[str], phrase: str, excused: int = 0) -> list[Problem]:
    new = sketch_of(study.new.census)
    earlier = [batch.census for batch in study.baseline.batches if sketch_of(batch.census).rows]
    share = max(new.repeated_share - excused / max(new.rows, 1), 0)
    finding = f"{percent(share)} of the rows ({round(share * new.rows):,}) {phrase}"
    if not earlier:
        if share < _PERHAPS_REPEATED:
            return []
        is_suspect = bool(names) or (share >= _CLEARLY_REPEATED and _cannot_repeat_by_chance(study))
        decision: Decision = "review" if is_suspect else "accept"
        return [Problem(kind="duplicates", names=names, sentence=f"{finding}.", decision=decision)]

    usual = [sketch_of(census).repeated_share for census in earlier]
    # Chance repeats more rows in a larger delivery.
    odds = [
        share / (1 - share) * max(1, new.distinct / sketch_of(census).distinct)
        for share, census in zip(usual, earlier, strict=True)
    ]
    expected = [each / (1 + each) for each in odds]
    excess = excess_share(share, new.rows, expected)
    # Of the rows that would usually be distinct.
    copied_share = excess / (1 - max(expected))
    if excess < spread(expected) / 2 or copied_share < max(_PERHAPS_REPEATED, max(expected) / 3):
        return []
    sentence = f"{finding}, where at most {percent(max(usual))} usually do."
    # Where rows repeat by nature, a change in the world can make more of them alike.
    is_clear = copied_share >= min(_NEARLY_DOUBLED, max(_CLEARLY_REPEATED, 2 * max(expected)))
    return [study.fault("duplicates", names, sentence, is_clear, max(expected))]


def _cannot_repeat_by_chance(study: Study) -> bool:
    """Whether some feature is measured so finely that it alone tells most of the distinct rows apart."""
    sample = study.new.sample
    distinct_rows = min(sample.num_rows, study.new.census.features.distinct)
    for name, role in study.new.features.items():
        if role not in ("numeric", "categorical") or len(sample.column(name).unique()) > _NEARLY_ALL * distinct_rows:
            return True
    return False
