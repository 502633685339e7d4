"""The earlier deliveries that tell what is usual for a data set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from roca.features.census import Census
from roca.shift.batch import Batch

# Enough to span a week of daily deliveries.
BASELINE_SIZE = 8
# With fewer deliveries, the way that they vary is not known.
MIN_FOR_USUAL_RANGE = 3


@dataclass(frozen=True)
class Baseline:
    """The default is that of a first delivery."""

    # Oldest first.
    batches: Sequence[Batch] = ()
    # Other earlier deliveries, by name. They only tell whether rows were sent before.
    others: Mapping[str, Census] = field(default_factory=dict)
    # Whether each delivery is the same table at a later time, which repeats rows by nature.
    is_snapshot: bool = False

    @property
    def has_usual_range(self) -> bool:
        return len(self.batches) >= MIN_FOR_USUAL_RANGE

    def comparable_with(self, new: Batch) -> Self:
        """Without the deliveries that had another encoder or another label."""
        return replace(self, batches=[batch for batch in self.batches if not batch.why_incomparable(new)])
