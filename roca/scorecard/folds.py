"""The shipped model was fitted on some real sets. On those, the scorecard uses models that never saw them.

`python -m benchmarks.verdict` writes these to folds.json.
"""

import functools
from importlib.resources import files

from roca.learning.direction_model import DirectionModel
from roca.settings import Frozen


class Fold(Frozen):
    # The real sets that the model saw in no form.
    held_out: list[str]
    model: DirectionModel


class Folds(Frozen):
    folds: list[Fold]


def model_without(name: str) -> DirectionModel | None:
    """None for a set that the shipped model never saw either."""
    return next((fold.model for fold in _shipped_folds().folds if name in fold.held_out), None)


@functools.cache
def _shipped_folds() -> Folds:
    return Folds.model_validate_json(files(__package__).joinpath("folds.json").read_bytes())
