"""The fitted model: a logistic regression from the figures to the log odds that the data is anticausal.

`python -m benchmarks.verdict` writes its numbers to direction_model.json.
"""

import functools
from collections.abc import Mapping
from importlib.resources import files

from roca.settings import Frozen

# No one figure, however odd, may outvote the others. This is in its deviations.
FENCE = 3.0


class Term(Frozen):
    """Its figure is standardised by the first two, and then weighted."""

    mean: float
    deviation: float
    weight: float

    def contribution(self, figure: float) -> float:
        return self.weight * min(max((figure - self.mean) / self.deviation, -FENCE), FENCE)


class DirectionModel(Frozen):
    intercept: float
    # By the name of the figure.
    terms: dict[str, Term]

    def contributions(self, figures: Mapping[str, float]) -> dict[str, float]:
        """What each figure adds to the log odds."""
        return {name: term.contribution(figures[name]) for name, term in self.terms.items()}

    def log_odds(self, figures: Mapping[str, float]) -> float:
        return self.intercept + sum(self.contributions(figures).values())


@functools.cache
def shipped_model() -> DirectionModel:
    return DirectionModel.model_validate_json(files(__package__).joinpath("direction_model.json").read_bytes())
