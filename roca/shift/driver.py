"""The one way into a comparison: for an audit and its reference, for `roca compare`, and for `roca.compare`."""

from collections.abc import Callable

from roca.executor import Executor
from roca.features.parts import normalise_name
from roca.settings import Direction
from roca.shift.batch import Batch
from roca.shift.comparison import compare_batches
from roca.shift.result import Comparison


def run_comparison(
    executor: Executor,
    reference: Batch,
    new: Batch,
    *,
    declared: Direction | None,
    infer_direction: Callable[[], Direction | None],
    seed: int,
) -> Comparison:
    """Compare under the direction that the user declared, or else under the one that is inferred."""
    direction = declared or infer_direction()
    difference = _why_incomparable(reference, new)
    if difference:
        return Comparison(
            change="undetermined",
            direction=direction,
            summary=f"The change is undetermined: {difference}.",
            column_differences=[difference],
        )
    return executor.call("compare", compare_batches, reference, new, direction, seed)


def _why_incomparable(reference: Batch, new: Batch) -> str | None:
    if _vector_space(reference) != _vector_space(new):
        return "the encoder changed"
    if reference.label and new.label and normalise_name(reference.label) != normalise_name(new.label):
        return f"the label column was {reference.label!r}"
    return None


def _vector_space(batch: Batch) -> tuple[str, int | None] | None:
    """What decides the vectors. A model's name does not: a local folder may move."""
    if batch.embedded_by is None:
        return None
    return batch.embedded_by.revision, batch.embedded_by.image_size
