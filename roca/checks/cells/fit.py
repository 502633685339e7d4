"""How far a cell lies from what its row predicts, and the sign of one that lies too far."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from roca.checks.cells.relations import CategoryTerm, NumberTerm, Predictor, Term
from roca.checks.cells.scores import Expectation
from roca.checks.cells.signs import Cells, Sign, roughly
from roca.study.order import from_neighbours
from roca.table.flag_list import Texts

# In normal scores.
_LEAST_ERROR = 0.12


@dataclass(frozen=True)
class Fit:
    """Turns a column's predictions into misfits."""

    term: Term
    # These calibrate the prediction of a normal score.
    intercept: float = 0
    slope: float = 1
    spread: float = 1
    # The residual at which the bulk of the delivery lies. The world may have moved it.
    level: float = 0
    # In a time series, the neighbouring rows predict too. One that leaps further than this from its own has no say.
    leap: float | None = None

    def expectation(self, numbers: np.ndarray, predicted: np.ndarray) -> Expectation:
        assert isinstance(self.term, NumberTerm)
        centre = self.intercept + self.slope * predicted[:, 0].astype(float)
        if self.leap is not None:
            errors = np.where(self.term.is_exempt(numbers), np.nan, self.term.scores.score(numbers) - centre)
            centre += from_neighbours(errors, self.leap)
        return Expectation(self.term.scores, centre, self.spread)

    def residuals(self, numbers: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return self.expectation(numbers, predicted).residuals(numbers)

    def misfits(self, values: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """A number's is its residual, and a category's the lead of the likeliest one. A gap has NaN."""
        if isinstance(self.term, CategoryTerm):
            codes = self.term.codes(values)
            chances = predicted + self.term.shares
            return np.where(codes < 0, np.nan, chances.max(axis=1) - chances[np.arange(len(codes)), codes])
        residuals = self.residuals(values, predicted)
        return np.where(self.term.is_exempt(values), np.nan, self.of_residuals(residuals, self.level))

    def of_residuals(self, residuals: np.ndarray, level: float) -> np.ndarray:
        """Where one column follows exactly from others, what is left is only the model's own error."""
        misfits = np.minimum(np.abs(residuals), np.abs(residuals - level))
        return np.where(misfits * self.spread < _LEAST_ERROR, 0, misfits)


@dataclass(frozen=True)
class Contradicted(Sign):
    predictor: Predictor
    fit: Fit
    cut: float
    reason = "contradicts its row"

    def marks(self, cells: Cells) -> np.ndarray:
        values = cells.values(self.column, self.fit.term.is_numeric)
        return self.fit.misfits(values, self.predictor.predict(cells)) > self.cut

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        predicted = self.predictor.predict(cells)
        term = self.fit.term
        if isinstance(term, CategoryTerm):
            return pa.array(term.levels[(predicted[chosen] + term.shares).argmax(axis=1)], pa.string())
        numbers = term.scores.number(
            np.asarray(self.fit.expectation(cells.numbers(self.column), predicted).centre)[chosen]
        )
        return roughly(numbers)
