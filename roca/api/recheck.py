"""A re-check in Python: draw the rows, and conclude from their true labels."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from pydantic import PrivateAttr

from roca.api.label_errors import LabelErrors
from roca.api.showable import Showable, Summary
from roca.checks.base import Line
from roca.errors import InputError
from roca.recheck import wording
from roca.recheck.design import Design
from roca.recheck.result import FEWEST_SUGGESTED, Recheck
from roca.recheck.sample import RecheckSample
from roca.report.templating import render
from roca.runtime.seeding import stream
from roca.settings import AuditSettings
from roca.table.from_python import to_series, value_text
from roca.tolerance import Tolerance


@dataclass(frozen=True, repr=False)
class RecheckPlan:
    """The rows that a person is to check, as `roca.plan_recheck` draws them.

    Examples
    --------
    >>> import roca
    >>> X, y = roca.simulate.anticausal(300, separation=8)
    >>> roca.plan_recheck(roca.find_label_errors(X, y), rows=40)
    RecheckPlan(40 rows)
    """

    _sample: RecheckSample
    # Where each row of the design stands in the table.
    _positions: np.ndarray
    # The numbers of this round's rows in the design.
    _numbers: list[int]
    _limit: float | None

    def __repr__(self) -> str:
        return f"RecheckPlan({len(self._numbers)} rows)"

    @property
    def rows(self) -> np.ndarray:
        """Their positions in the table, in the order in which to check them."""
        return self._positions[self._numbers]

    def conclude(self, true_labels: Any) -> "RecheckResult":
        """Give the share of wrong labels in the whole table, with its interval.

        Parameters
        ----------
        true_labels : array-like
            One for each of `rows`, in that order. None or NaN skips a row.

        Returns
        -------
        RecheckResult
        """
        given = to_series(true_labels)
        if len(given) != len(self._numbers):
            raise InputError(f"The plan has {len(self._numbers):,} rows, but true_labels has {len(given):,}.")
        texts = {
            number: value_text(label)
            for number, label in zip(self._numbers, given, strict=True)
            if not pd.isna(label) and value_text(label).strip()
        }
        meant = self._sample.meant(texts.values())
        sample = self._sample.with_answers({number: meant[text] for number, text in texts.items()})
        result = RecheckResult(**dict(sample.conclude(self._limit)))
        # Without a limit, the next round is there for whoever wants a narrower interval.
        numbers = sample.outstanding(result.rows_needed or sample.drawn - len(sample.answers) + 1)
        result._next = RecheckPlan(sample, self._positions, numbers, self._limit)
        return result


class RecheckResult(Showable, Recheck):
    """What a re-check found. It is frozen, and `model_dump_json()` gives it as JSON.

    `print` and a notebook show a summary, and `save(path)` writes a page.

    Attributes
    ----------
    rate : float
    interval : (float, float)
        At 95%, however many rounds there are.
    verdict : {"met", "breached", "open"} or None
        It is None where the plan has no limit.
    rows_needed : int
        How many rows `next_round` asks for, while the verdict is open.
    confusions, labellers
        Which classes are mistaken for which, and each labeller's rate and part.
    """

    _next: RecheckPlan = PrivateAttr()

    def __repr__(self) -> str:
        return f"RecheckResult(rate={self.rate:.3f}, checked={self.checked}, verdict={self.verdict!r})"

    def next_round(self) -> RecheckPlan:
        """The skipped rows and further ones. Its result rests on the answers of all rounds."""
        return self._next

    def _summary(self) -> Summary:
        lines = [] if self.limit is None else [Line("Limit", wording.verdict_sentence(self))]
        if self.confusions:
            lines.append(Line("Mistakes", wording.confusions_sentence(self)))
        return Summary(wording.recheck_sentence(self), lines)

    def _page(self) -> str:
        return render("recheck_result.html", title="the table", recheck=self, record=None, wrong_rows=[])


def plan_recheck(
    errors: LabelErrors,
    rows: int = FEWEST_SUGGESTED,
    seed: int = 0,
    *,
    limit: float | None = None,
    tolerance: float | str | None = None,
) -> RecheckPlan:
    """Draw the rows whose true labels will show the share of wrong ones, however poor the model's ranking is.

    Parameters
    ----------
    errors : LabelErrors
        What `roca.find_label_errors` gave.
    rows : int
        How many to check in the first round. It must be 20 or more.
    seed : int
        Seeds the draw. Choose it before you see any answer.
    limit : float, optional
        The share of labels that may be wrong, such as 0.05. With it, the result has a verdict.
    tolerance : float or str, optional
        How far a label that is a number may lie from the true one and still be right: in its own units, or as a
        share such as "5%". By default, it is the one given to `find_label_errors`, or else a label must be exact.

    Returns
    -------
    RecheckPlan

    Examples
    --------
    >>> import roca
    >>> X, y = roca.simulate.anticausal(2000, classes=3, separation=4)
    >>> noisy = roca.simulate.add_label_errors(X, y, kind="symmetric", rate=0.15)
    >>> plan = roca.plan_recheck(roca.find_label_errors(X, noisy), rows=150, limit=0.05)
    >>> plan.conclude(y[plan.rows]).verdict
    'breached'
    """
    if not isinstance(errors, LabelErrors):
        raise InputError("errors must be the result of roca.find_label_errors.")
    if not isinstance(rows, Integral):
        raise InputError(f"rows must be a whole number, not {rows!r}.")
    if limit is not None and not (isinstance(limit, Real) and 0 <= limit <= 1):
        raise InputError(f"limit must be a share between 0 and 1, such as 0.05, not {limit!r}.")
    seed = AuditSettings.checked({"seed": seed}).seed
    if tolerance is not None and errors.number is None:
        raise InputError("Only a label that is a number takes a tolerance, and these labels are classes.")
    given = errors._tolerance if tolerance is None else tolerance
    allowed = Tolerance.of(AuditSettings.checked({"label_tolerance": given}).label_tolerance) if errors.number else None
    classes = np.array(errors._classes, object)
    labelled = np.flatnonzero(pd.notna(classes))
    probability = errors.rows["error_probability"].to_numpy(float)[labelled]
    design, order = Design.draw(probability, int(rows), len(labelled), stream(seed, "recheck"))
    positions = labelled[order]
    labellers = np.array(errors._labellers, object)[positions].tolist()
    sample = RecheckSample(
        design, sorted(set(classes[labelled])), classes[positions].tolist(), labellers, seed, tolerance=allowed
    )
    return RecheckPlan(sample, positions, sample.outstanding(), limit)
