"""Rows that an earlier delivery held too. The same records with other values may be a correction."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from roca.checks.rows.edited import edited_rows
from roca.findings.problem import Problem
from roca.study.baseline import MIN_ROWS
from roca.study.study import Study
from roca.study.usual import excess_share, spread
from roca.table.census import Census
from roca.table.sketch import Sketch
from roca.text import percent

# Shares of the rows, above the usual highest.
_CLEAR = 0.2
_SUSPECT = 0.05
_NEARLY_ALL = 0.95
# With a larger share of repeats within a delivery, rows repeat by chance.
_REPEATS_BY_CHANCE = 0.03
_MUCH_SMALLER = 0.5
# Two estimates of one share differ by so much, if both come from sketches, and if one comes from a few probes.
_SKETCH_ERROR = 0.02
_PROBE_ERROR = 0.1

_SketchOf = Callable[[Census], Sketch]


@dataclass(frozen=True)
class _Repeat:
    """An earlier delivery that holds an unusual share of the new rows."""

    name: str
    share: float
    excess: float

    def finding(self, noun: str = "rows") -> str:
        amount = "All" if self.share == 1 else f"{percent(self.share)} of"
        return f"{amount} the {noun} were in {self.name} already"


@dataclass(frozen=True)
class _Censuses:
    new: Census
    baseline: Sequence[Census]
    # Every earlier delivery by name, oldest first.
    candidates: Mapping[str, Census]

    def most_repeated(self, sketch_of: _SketchOf) -> _Repeat | None:
        if not self.candidates:
            return None
        shares = self.shares(sketch_of)
        name = max(reversed(shares), key=lambda name: shares[name])
        new = sketch_of(self.new)
        old = sketch_of(self.candidates[name])
        if new.has_same_rows_as(old) and new.repeated_share > _REPEATS_BY_CHANCE and new.distinct >= MIN_ROWS:
            # Chance repeats the same rows, but not each of them just as often.
            return _Repeat(name, share=1, excess=1)

        usual = self._usual_overlap(sketch_of)
        # The distinct rows of a small delivery are mostly the common ones, which recur more often.
        if not usual or new.rows < _MUCH_SMALLER * old.rows:
            # Rows that repeat within a delivery by chance recur in the next one about twice as often.
            usual.append(min(1.0, 2 * old.repeated_share))
        excess = excess_share(shares[name], len(new.hashes), usual)
        return _Repeat(name, shares[name], excess) if excess >= max(_SUSPECT, spread(usual) / 2) else None

    def shares(self, sketch_of: _SketchOf) -> dict[str, float]:
        return {name: share_in(self.new, census, sketch_of) for name, census in self.candidates.items()}

    def _usual_overlap(self, sketch_of: _SketchOf) -> list[float]:
        """For each earlier delivery, the largest share of its rows that another one holds."""
        known = [census for census in self.baseline if sketch_of(census).rows]
        if len(known) < 2:
            return []
        return [max(share_in(census, other, sketch_of) for other in known if other is not census) for census in known]


def resent(study: Study) -> list[Problem]:
    baseline = study.baseline
    earlier = [batch for batch in study.earlier if batch.name != baseline.itself]
    if baseline.is_snapshot and not baseline.has_usual_range:
        return []
    candidates = dict(baseline.others) | {batch.name: batch.census for batch in earlier}
    censuses = _Censuses(study.new.census, [batch.census for batch in earlier], candidates)
    problem = _same_rows(study, censuses) or _same_ids(study, censuses) or edited_rows(study)
    return [problem] if problem else []


def _same_rows(study: Study, censuses: _Censuses) -> Problem | None:
    repeat = censuses.most_repeated(lambda census: census.labelled_rows)
    if repeat is None:
        repeat = censuses.most_repeated(lambda census: census.features)
        if repeat is None:
            return None
        if study.has_labels:
            sentence = f"{repeat.finding()}, with other labels: is this a correction?"
            return study.fault("resent", [], sentence, is_clear=False)
    sentence = f"{repeat.finding()}: were they sent twice?"
    is_clear = repeat.excess >= _CLEAR and not study.baseline.is_snapshot
    if is_clear and repeat.share >= _NEARLY_ALL:
        return Problem(kind="resent", names=[], sentence=sentence, decision="reject")
    return study.fault("resent", [], sentence, is_clear).model_copy(
        update={"sent_before_in": _sources(study, censuses)}
    )


def _sources(study: Study, censuses: _Censuses) -> list[str]:
    """The deliveries that held some of the very same rows, if it settles the matter to leave those out."""
    shares = censuses.shares(lambda census: census.labelled_rows)
    names = [name for name, share in shares.items() if share]
    involved = [censuses.new, *(censuses.candidates[name] for name in names)]
    # A snapshot takes the place of the one before, so its rows would be lost if they were left out.
    if study.baseline.is_snapshot or any(each.labelled_rows.repeated_share > _REPEATS_BY_CHANCE for each in involved):
        return []
    # Rows that came again with another label or another value would stay, and be there twice.
    exact = sum(shares.values())
    alike = [censuses.shares(lambda census: census.features)]
    if censuses.most_repeated(lambda census: census.ids):
        alike.append(censuses.shares(lambda census: census.ids))
    if any(sum(each.values()) > exact + _SKETCH_ERROR for each in alike):
        return []
    edited = edited_rows(study)
    return [] if edited and (edited.rows or 0) > (exact + _PROBE_ERROR) * censuses.new.rows else names


def _same_ids(study: Study, censuses: _Censuses) -> Problem | None:
    repeat = censuses.most_repeated(lambda census: census.ids)
    if repeat is None:
        return None
    sentence = f"{repeat.finding('ids')}, with other values: is this a correction?"
    return study.fault("resent", study.new.summary.columns_with("id"), sentence, is_clear=False)


def share_in(new: Census, earlier: Census, sketch_of: _SketchOf) -> float:
    return min(1.0, sketch_of(new).share_in(sketch_of(earlier)) / earlier.coverage)
