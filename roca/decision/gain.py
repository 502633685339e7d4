"""What a model gains if the returned rows are left out of its training."""

import numpy as np

from roca.decision.options import mean_with_interval
from roca.returns.result import Gain
from roca.runtime.seeding import stream
from roca.study.baseline import MIN_ROWS
from roca.study.study import NotChecked, Study
from roca.study.votes import votes_of_model_on

# Fewer returned rows in the sample than this show nothing but the learner's own noise.
LEAST_SAMPLED = 5


def measure_gain(study: Study, is_returned: np.ndarray) -> Gain | None:
    """`is_returned` marks rows of the sample. The good rows agree with a model by choice, so earlier ones test it."""
    study = study.with_usable_baseline()
    try:
        stack = study.stack
    except NotChecked:
        return None
    is_number = study.new.summary.label_cut is not None
    is_known = study.numbers.is_known & ~study.numbers.is_stray if is_number else stack.is_labelled
    every = stack.is_new & is_known
    good = every.copy()
    good[stack.is_new] &= ~is_returned
    if good.sum() < MIN_ROWS:
        return None
    earlier = ~stack.is_new & is_known
    tested = earlier if earlier.sum() >= MIN_ROWS else good

    def losses(taught: np.ndarray) -> np.ndarray:
        if is_number:
            numbers = study.numbers
            return np.abs(numbers.warp.undo(numbers.predict(taught, "gain")) - numbers.labels)[tested]
        votes = votes_of_model_on(stack, taught, tested, stream(study.seed, "gain"))
        return (votes.argmax(axis=1) != stack.y)[tested].astype(float)

    gain, interval = mean_with_interval(losses(every) - losses(good))
    return Gain(
        measure="error" if is_number else "accuracy",
        gain=gain,
        interval=interval,
        tested_on="baseline" if tested is earlier else "good_rows",
    )
