"""The earlier deliveries that tell what is usual for a data set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from roca.findings.problem import OF_LABELS, Kind, Problem
from roca.study.batch import Batch
from roca.table.census import Census

# Enough to span a week of daily deliveries.
BASELINE_SIZE = 8
# With fewer deliveries, the way that they vary is not known.
MIN_FOR_USUAL_RANGE = 3
# Fewer rows than this are too few for any statistic.
MIN_ROWS = 30


@dataclass(frozen=True)
class Baseline:
    """The default is that of a first delivery."""

    # Oldest first.
    batches: Sequence[Batch] = ()
    # Those whose rows cannot be used, though their summaries can. They count only where there are no `batches`.
    described: Sequence[Batch] = ()
    # Why the rows of some earlier delivery cannot be used.
    why_unusable: str | None = None
    # Other earlier deliveries, by name. They only tell whether rows were sent before.
    others: Mapping[str, Census] = field(default_factory=dict)
    # Whether each delivery is the same table at a later time, which repeats rows by nature.
    is_snapshot: bool = False
    # The name of the batch that is the new delivery itself, where the user has pinned that.
    itself: str | None = None
    # By a batch's name, the faults that were suspected in it. A batch that someone accepted or pinned has no entry.
    suspicions: Mapping[str, Sequence[Problem]] = field(default_factory=dict)
    # The highest estimated share of wrong labels in any version that someone accepted or pinned, however old.
    accepted_error_rate: float = 0.0
    # By column, its typical size in each remembered delivery since the last that someone accepted, oldest first.
    sizes: Mapping[str, Sequence[float]] = field(default_factory=dict)

    @property
    def has_usual_range(self) -> bool:
        return len(self.batches) >= MIN_FOR_USUAL_RANGE

    @property
    def described_if_any(self) -> Sequence[Batch]:
        return self.batches or self.described

    def usable_for(self, new: Batch) -> Self:
        """Without the deliveries that had another encoder or another label, too few rows, or suspect labels."""
        alike = [batch.cut_like(new) for batch in self.batches if not batch.why_incomparable(new)]
        if self.batches and not alike:
            return replace(
                self, batches=(), described=self.batches, why_unusable=self.batches[-1].why_incomparable(new)
            )
        usable = [batch for batch in alike if batch.sample.num_rows >= MIN_ROWS] or alike
        suspect = {
            batch.name: batch.census for batch in usable if self._was(batch, lambda each: each.kind in OF_LABELS)
        }
        # Its columns are still the best witness, unless some delivery is beyond all suspicion.
        if all(self.suspicions.get(batch.name) for batch in usable):
            return replace(self, batches=usable)
        trusted = [batch for batch in usable if batch.name not in suspect]
        return replace(self, batches=trusted, others={**self.others, **suspect})

    def unsuspected_of(self, kind: Kind) -> list[Batch]:
        """The batches in which no fault of this kind was suspected, unless it was accepted."""
        return [batch for batch in self.batches if not self._was(batch, lambda each: each.kind == kind)]

    def unsuspected_in(self, column: str) -> list[Batch]:
        """The same for any fault of this column."""
        return [batch for batch in self.batches if not self._was(batch, lambda each: column in each.faulty_columns)]

    def _was(self, batch: Batch, matches: Callable[[Problem], bool]) -> bool:
        return any(map(matches, self.suspicions.get(batch.name, ())))
