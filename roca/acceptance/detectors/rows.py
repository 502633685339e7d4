"""A delivery that is cut short, repeats its own rows, or repeats an earlier delivery."""

from collections.abc import Callable, Sequence

from roca.acceptance.evidence import MIN_ROWS, Evidence, NotChecked
from roca.acceptance.usual import excess_share, spread
from roca.decision import Decision, Problem
from roca.features.census import Census
from roca.features.sketch import Sketch
from roca.text import counted, percent

# Shares of the usual least number of rows.
_CUT_SHORT = 0.2
_PERHAPS_CUT_SHORT = 0.45

# Shares of the rows, above the usual highest.
_NEARLY_DOUBLED = 0.45
_CLEARLY_REPEATED = 0.08
_PERHAPS_REPEATED = 0.03
_CLEARLY_RESENT = 0.2
_PERHAPS_RESENT = 0.05
_NEARLY_ALL = 0.95

_SketchOf = Callable[[Census], Sketch]


def row_count(evidence: Evidence) -> list[Problem]:
    usual = [batch.summary.rows_delivered for batch in evidence.earlier]
    rows = evidence.new.summary.rows_delivered
    share = rows / min(usual)
    # Where sizes vary widely, a new smallest is no surprise.
    if share >= max(_CUT_SHORT, _PERHAPS_CUT_SHORT * min(usual) / max(usual)):
        return []
    span = f"{min(usual):,}" if min(usual) == max(usual) else f"{min(usual):,} to {max(usual):,}"
    sentence = f"The delivery has {counted(rows, 'row')}, where {span} are usual: was it cut short?"
    return [evidence.fault("row_count", [], sentence, is_clear=share < _CUT_SHORT)]


def duplicates(evidence: Evidence, columns_are_poorer: bool) -> list[Problem]:
    """Rows that repeat another row of the delivery, by their ids or else by their content."""
    ids = evidence.new.summary.columns_with("id")
    by_id = _duplicates(evidence, lambda census: census.ids, ids, "repeat the id of another row")
    if by_id:
        return by_id
    if columns_are_poorer and not _cannot_repeat_by_chance(evidence):
        raise NotChecked("the other faults would mislead the check")
    return _duplicates(evidence, lambda census: census.labelled_rows, [], "are copies of another row")


def _duplicates(evidence: Evidence, sketch_of: _SketchOf, names: list[str], phrase: str) -> list[Problem]:
    new = sketch_of(evidence.new.census)
    earlier = [batch.census for batch in evidence.baseline.batches if sketch_of(batch.census).rows]
    share = new.repeated_share
    finding = f"{percent(share)} of the rows ({round(share * new.rows):,}) {phrase}"
    if not earlier:
        if share < _PERHAPS_REPEATED:
            return []
        is_suspect = bool(names) or (share >= _CLEARLY_REPEATED and _cannot_repeat_by_chance(evidence))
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
    return [evidence.fault("duplicates", names, sentence, is_clear)]


def _cannot_repeat_by_chance(evidence: Evidence) -> bool:
    """Whether some feature is measured so finely that it alone tells most of the distinct rows apart."""
    sample = evidence.new.sample
    distinct_rows = min(sample.num_rows, evidence.new.census.features.distinct)
    for name, role in evidence.new.features.items():
        if role not in ("numeric", "categorical") or len(sample.column(name).unique()) > _NEARLY_ALL * distinct_rows:
            return True
    return False


def resent(evidence: Evidence) -> list[Problem]:
    """Rows that an earlier delivery held too. The same records with other values may be a correction."""
    candidates = dict(evidence.baseline.others) | {batch.name: batch.census for batch in evidence.earlier}
    if evidence.baseline.is_snapshot and not evidence.baseline.has_usual_range:
        return []
    copied = _most_repeated(evidence, candidates, lambda census: census.labelled_rows)
    if copied:
        name, share, excess = copied
        amount = "All" if share == 1 else f"{percent(share)} of"
        sentence = f"{amount} the rows were in {name} already: were they sent twice?"
        if evidence.baseline.is_snapshot:
            return [evidence.fault("resent", [], sentence, is_clear=False)]
        if share >= _NEARLY_ALL and excess >= _CLEARLY_RESENT:
            return [Problem(kind="resent", names=[], sentence=sentence, decision="reject")]
        return [evidence.fault("resent", [], sentence, is_clear=excess >= _CLEARLY_RESENT)]

    ids = evidence.new.summary.columns_with("id")
    alike = _most_repeated(evidence, candidates, lambda census: census.features)
    if alike:
        name, share, excess = alike
        if not evidence.has_labels:
            sentence = f"{percent(share)} of the rows were in {name} already: were they sent twice?"
            return [evidence.fault("resent", [], sentence, is_clear=excess >= _CLEARLY_RESENT)]
        sentence = f"{percent(share)} of the rows were in {name} already, with other labels: is this a correction?"
        return [evidence.fault("resent", [], sentence, is_clear=False)]
    same_ids = _most_repeated(evidence, candidates, lambda census: census.ids)
    if same_ids:
        name, share, _ = same_ids
        sentence = f"{percent(share)} of the ids were in {name} already, with other values: is this a correction?"
        return [evidence.fault("resent", ids, sentence, is_clear=False)]
    return []


def _most_repeated(
    evidence: Evidence, candidates: dict[str, Census], sketch_of: _SketchOf
) -> tuple[str, float, float] | None:
    """The delivery that holds an unusual share of the new rows, with that share and its excess over the usual."""
    new = evidence.new.census
    sketch = sketch_of(new)
    shares = {name: _share_in(new, census, sketch_of) for name, census in reversed(candidates.items())}
    name = max(shares, key=lambda name: shares[name])
    usual = _usual_overlap([batch.census for batch in evidence.earlier], candidates[name], sketch_of)
    if sketch.rows < _PERHAPS_CUT_SHORT * sketch_of(candidates[name]).rows:
        # The distinct rows of a small delivery are mostly the common ones, which recur more often.
        usual.append(_recurring_by_chance(sketch_of(candidates[name])))
    repeats_by_chance = sketch.repeated_share > _PERHAPS_REPEATED
    if sketch.has_same_rows_as(sketch_of(candidates[name])) and repeats_by_chance and sketch.distinct >= MIN_ROWS:
        # Chance repeats the same rows, but not each of them just as often.
        return name, 1.0, 1.0
    excess = excess_share(shares[name], min(len(sketch.hashes), sketch.rows), usual)
    if excess < max(_PERHAPS_RESENT, spread(usual) / 2):
        return None
    return name, shares[name], excess


def _share_in(new: Census, earlier: Census, sketch_of: _SketchOf) -> float:
    return min(1.0, sketch_of(new).share_in(sketch_of(earlier)) / earlier.coverage)


def _usual_overlap(baseline: Sequence[Census], repeated: Census, sketch_of: _SketchOf) -> list[float]:
    """For each earlier delivery, the largest share of its rows that another one holds."""
    known = [census for census in baseline if sketch_of(census).rows]
    if len(known) < 2:
        return [_recurring_by_chance(sketch_of(repeated))]
    return [max(_share_in(census, other, sketch_of) for other in known if other is not census) for census in known]


def _recurring_by_chance(sketch: Sketch) -> float:
    """Rows that repeat within a delivery by chance recur in the next one about twice as often."""
    return min(1.0, 2 * sketch.repeated_share)
