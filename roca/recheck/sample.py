"""The rows of a re-check with the answers so far, and what those show."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from roca.errors import InputError
from roca.recheck import breakdown
from roca.recheck.classes import classes_meant
from roca.recheck.design import Design
from roca.recheck.interval import Counts
from roca.recheck.numbers import numbers_meant
from roca.recheck.result import Recheck, Stratum, standing
from roca.settings import Interval
from roca.tolerance import Tolerance

# A round multiplies the sample by at most this. An estimate near the limit would otherwise ask for every row.
_MOST_GROWTH = 4


@dataclass(frozen=True)
class _Tally:
    # A skipped row counts as checked, and as right.
    counts: Counts
    skipped: np.ndarray

    @property
    def answered(self) -> np.ndarray:
        """It is at least 1, so that it can divide."""
        return np.maximum(self.counts.checked - self.skipped, 1)

    def interval(self, risk: float) -> Interval:
        """People skip the hard rows. So those count as right for the lower end, and as wrong for the upper."""
        low, high = self.counts.interval(risk)
        if self.skipped.any():
            _, high = replace(self.counts, wrong=self.counts.wrong + self.skipped).interval(risk)
        return low, high

    def strata(self) -> list[Stratum]:
        columns = (self.counts.rows, self.counts.checked, self.skipped, self.counts.wrong)
        return [
            Stratum(rows=rows, drawn=drawn, skipped=skipped, wrong=wrong)
            for rows, drawn, skipped, wrong in zip(*(column.tolist() for column in columns), strict=True)
        ]


@dataclass(frozen=True)
class RecheckSample:
    """Rows are known by their numbers in the design's order."""

    design: Design
    classes: Sequence[str]
    labels: Sequence[str]
    labellers: Sequence[str | None]
    seed: int
    # The true label of each row that has an answer.
    answers: Mapping[int, str] = field(default_factory=dict)
    # It is None unless the labels are numbers.
    tolerance: Tolerance | None = None

    def meant(self, answers: Iterable[str]) -> dict[str, str]:
        """Each answer as the labels are spelled. Raises an `InputError` for one that is no label."""
        return classes_meant(answers, self.classes) if self.tolerance is None else numbers_meant(answers, self.labels)

    def is_wrong(self, number: int) -> bool:
        return self._row(number).is_wrong

    def _row(self, number: int, weight: float = 1) -> breakdown.Checked:
        label, truth = breakdown.as_classes(self.labels[number], self.answers[number], self.tolerance)
        return breakdown.Checked(label, truth, self.labellers[number], weight=weight)

    def with_answers(self, answers: Mapping[int, str]) -> Self:
        return replace(self, answers={**self.answers, **answers})

    @cached_property
    def drawn(self) -> int:
        """The end of the last round that has an answer, or of the first."""
        return self.design.size_covering(max(self.answers, default=0) + 1)

    def outstanding(self, rows_needed: int | None = None) -> list[int]:
        """The rows that a result asks for or, before there is one, those of the first round."""
        size = self.design.size_covering(len(self.answers) + (rows_needed or 0))
        return [number for number in range(max(size, self.drawn)) if number not in self.answers]

    @property
    def interval(self) -> Interval:
        """The rounds' intervals hold all at once, so their overlap does. If there is none, the last has most rows."""
        intervals = [tally.interval(self.design.risk(size)) for size, tally in self._tallies.items()]
        low = max(each[0] for each in intervals)
        high = min(each[1] for each in intervals)
        return (low, high) if low <= high else intervals[-1]

    def conclude(self, limit: float | None) -> Recheck:
        if not self.answers:
            raise InputError("No row has an answer.")
        interval = self.interval
        checked = self._checked()
        rate = np.average([row.is_wrong for row in checked], weights=[row.weight for row in checked])
        verdict = None if limit is None else standing(interval, limit)
        size = self._size_to_settle(limit) if limit is not None and verdict == "open" else len(checked)
        return Recheck(
            rows=self.design.population,
            checked=len(checked),
            wrong=sum(row.is_wrong for row in checked),
            rate=float(np.clip(rate, *interval)),
            interval=interval,
            confusions=breakdown.confusions(checked),
            labellers=breakdown.labellers(checked),
            tolerance=None if self.tolerance is None else str(self.tolerance),
            skipped=self.drawn - len(checked),
            strata=self._tallies[self.drawn].strata(),
            sizes=list(self._tallies),
            seed=self.seed,
            limit=limit,
            verdict=verdict,
            rows_needed=size - len(checked),
        )

    @cached_property
    def _tallies(self) -> dict[int, _Tally]:
        """By the size of the sample at the end of each round."""
        strata = self.design.strata
        rows = np.bincount(strata)
        is_skipped = np.ones(self.drawn, bool)
        is_wrong = np.zeros(self.drawn, bool)
        is_skipped[list(self.answers)] = False
        is_wrong[list(self.answers)] = list(map(self.is_wrong, self.answers))

        def tally(size: int) -> _Tally:
            own = strata[:size]
            drawn, wrong, skipped = (
                np.bincount(each, minlength=len(rows)) for each in (own, own[is_wrong[:size]], own[is_skipped[:size]])
            )
            return _Tally(Counts(rows, drawn, wrong, self.design.population), skipped)

        return {size: tally(size) for size in self.design.sizes if size <= self.drawn}

    def _checked(self) -> list[breakdown.Checked]:
        tally = self._tallies[self.drawn]
        weights = (tally.counts.rows / tally.answered)[self.design.strata[: self.drawn]]
        return [self._row(number, float(weights[number])) for number in sorted(self.answers)]

    def _size_to_settle(self, limit: float) -> int:
        """The first size that would settle the limit, if the rates stay as they are. It may be the present one."""
        design = self.design
        tally = self._tallies[self.drawn]
        rates = tally.counts.wrong / tally.answered
        # An unfinished round says too little of how large the next should be.
        if 2 * len(self.answers) < self.drawn:
            return self.drawn
        smallest = self.drawn if tally.skipped.any() else self.drawn + 1
        sizes = [size for size in design.sizes if smallest <= size <= _MOST_GROWTH * self.drawn]
        for size in sizes:
            checked = np.bincount(design.strata[:size], minlength=len(rates))
            expected = replace(tally.counts, checked=checked, wrong=rates * checked)
            if standing(expected.interval(design.risk(size)), limit) != "open":
                return size
        return sizes[-1] if sizes else self.drawn
