"""The one study of a delivery and its baseline, which the checks and the decision read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from roca.findings.flags import Extent
from roca.findings.problem import Decision, Kind, Problem
from roca.runtime.seeding import stream
from roca.settings import Direction, Role
from roca.study.baseline import MIN_ROWS, Baseline
from roca.study.batch import Batch
from roca.study.clocks import find_clocks
from roca.study.correlations import Correlations
from roca.study.movement import Movement
from roca.study.numbers import StackedNumbers
from roca.study.stack import Stack, shared_features, stack_samples
from roca.study.votes import old_model_votes, own_model_votes
from roca.table.places import Atlas


class NotChecked(Exception):
    """Raised by a detector that lacks what it needs. The message says what that is."""


@dataclass(frozen=True)
class Study:
    """Each derived value is computed once, and only if something asks for it."""

    baseline: Baseline
    new: Batch
    seed: int
    # The earlier delivery that the tests of change use, and the direction under which they read a change.
    reference: Batch | None = None
    direction: Direction | None = None
    # It is False in a comparison that the user asked for, whose new side need not have labels.
    labels_are_due: bool = True
    # These come from the scan: where the rows of the new sample lie, and which of those places each check has flagged.
    atlas: Atlas = field(default_factory=lambda: Atlas((), ()))
    places: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    flagged: Sequence[tuple[Extent, np.ndarray]] = ()

    def with_usable_baseline(self) -> Self:
        baseline = self.baseline.usable_for(self.new)
        reference = self.reference
        if reference and self.new.summary.label_cut:
            # The stack knows the reference by its identity, which another cut replaces.
            alike = (batch for batch in baseline.batches if batch.sample is reference.sample)
            reference = next(alike, reference.cut_like(self.new))
        return replace(self, baseline=baseline, reference=reference)

    @property
    def why_no_baseline(self) -> str:
        return self.baseline.why_unusable or "there is no baseline of earlier deliveries"

    @property
    def earlier(self) -> Sequence[Batch]:
        if not self.baseline.batches:
            raise NotChecked(self.why_no_baseline)
        return self.baseline.batches

    @property
    def described(self) -> Sequence[Batch]:
        """The earlier deliveries, for a detector that needs only their summaries."""
        return self.baseline.described_if_any or self.earlier

    @property
    def stack(self) -> Stack:
        if self._stack is None:
            raise NotChecked("no feature column can be compared")
        if self._stack.is_new.sum() < MIN_ROWS:
            raise NotChecked(f"the delivery has under {MIN_ROWS} rows")
        return self._stack

    @cached_property
    def _stack(self) -> Stack | None:
        return stack_samples(self.baseline.batches, self.reference, self.new, self.seed)

    @property
    def compared_stack(self) -> Stack:
        """The stack, for a detector that needs earlier rows."""
        if sum(batch.sample.num_rows for batch in self.earlier) < MIN_ROWS:
            raise NotChecked(f"the baseline has under {MIN_ROWS} rows")
        return self.stack

    @cached_property
    def pair(self) -> Stack | None:
        """The rows of the reference and of the new delivery, with the classes that those two have."""
        reference = self.reference
        if reference is None:
            return None
        batches = self.baseline.batches
        place = next((place for place, batch in enumerate(batches) if batch is reference), None)
        if place is not None and self._stack and self.shared_features == shared_features([reference], self.new):
            pair: Stack | None = self._stack.select(self._stack.is_new | (self._stack.delivery == place))
        else:
            # An old or a small reference may not have the baseline's columns, or may not be part of it.
            pair = stack_samples([reference], reference, self.new, self.seed)
        new_classes = set(self.new.labels()) - {None} - reference.summary.classes.keys()
        return pair and pair.with_classes([*reference.summary.classes, *sorted(new_classes)])

    @property
    def has_labels(self) -> bool:
        """Whether enough of the new rows have labels to use them."""
        return sum(self.new.summary.all_classes.values()) >= MIN_ROWS

    def require_labels(self) -> None:
        stack = self.stack
        if (stack.is_new & stack.is_labelled).sum() < MIN_ROWS:
            raise NotChecked("the delivery has too few labels")

    @cached_property
    def numbers(self) -> StackedNumbers:
        return StackedNumbers(self.stack, self.seed)

    @property
    def compares_numbers(self) -> bool:
        """Whether the label is a number, and the baseline holds more of it than its thirds."""
        earlier = [batch for batch in self.baseline.batches if batch.label and batch.holds_numbers(batch.label)]
        is_number = self.new.summary.label_cut is not None or not self.new.summary.classes
        return bool(earlier and is_number and self._stack and self._stack.has_earlier_numbers)

    @cached_property
    def old_votes(self) -> np.ndarray:
        return old_model_votes(self.compared_stack, stream(self.seed, "old model"))

    @cached_property
    def own_votes_of_new(self) -> np.ndarray:
        """They are valid in the new rows only."""
        return own_model_votes(self.stack, [self.stack.is_new], stream(self.seed, "own model"))

    @cached_property
    def own_votes(self) -> np.ndarray:
        stack = self.compared_stack
        earlier = own_model_votes(stack, stack.groups[:-1], stream(self.seed, "earlier own models"))
        return np.where(stack.is_new[:, None], self.own_votes_of_new, earlier)

    def correlations(self, with_classes: bool) -> Correlations:
        return self._correlations_with_classes if with_classes else self._correlations_without_classes

    @cached_property
    def _correlations_with_classes(self) -> Correlations:
        return Correlations(self.compared_stack, self.movement, with_classes=True)

    @cached_property
    def _correlations_without_classes(self) -> Correlations:
        return Correlations(self.compared_stack, self.movement, with_classes=False)

    @cached_property
    def movement(self) -> Movement:
        return Movement(self.compared_stack)

    @cached_property
    def shared_features(self) -> dict[str, Role]:
        return shared_features(self.earlier, self.new)

    @cached_property
    def clocks(self) -> set[str]:
        return find_clocks(self.earlier, self.new)

    def fault(
        self, kind: Kind, names: Sequence[str], sentence: str, is_clear: bool = True, usual_share: float = 0
    ) -> Problem:
        """A fault that rests on what is usual. Without a usual range it is only suspected, however clear."""
        decision: Decision = "reject" if is_clear and self.baseline.has_usual_range else "review"
        return Problem(kind=kind, names=list(names), sentence=sentence, decision=decision, usual_share=usual_share)
