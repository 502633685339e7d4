"""What the detectors are given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roca.acceptance.baseline import MIN_ROWS, Baseline
from roca.acceptance.clocks import find_clocks
from roca.acceptance.forests import old_model_votes, own_model_votes
from roca.acceptance.movement import Movement, measure_movement
from roca.acceptance.stack import Stack, shared_features, stack_samples
from roca.decision import Decision, Kind, Problem
from roca.health.result import Leak
from roca.label_errors.result import LabelErrorSummary
from roca.runtime.seeding import stream
from roca.settings import Role
from roca.shift.batch import Batch


class NotChecked(Exception):
    """Raised by a detector that lacks what it needs. The message says what that is."""


@dataclass(frozen=True)
class Evidence:
    """The new delivery and its baseline. Each derived value is computed once, and only if a detector asks for it."""

    baseline: Baseline
    new: Batch
    seed: int
    # False in a comparison that the user asked for, whose new side need not have labels.
    labels_are_due: bool = True
    # What the delivery shows on its own. Without a baseline, each is news.
    leaks: Sequence[Leak] = ()
    label_errors: LabelErrorSummary | None = None

    @property
    def earlier(self) -> Sequence[Batch]:
        if not self.baseline.batches:
            raise NotChecked(self.baseline.why_unusable or "there is no baseline of earlier deliveries")
        return self.baseline.batches

    @property
    def described(self) -> Sequence[Batch]:
        """The earlier deliveries, for a detector that needs only their summaries."""
        return self.baseline.batches or self.baseline.described or self.earlier

    @property
    def stack(self) -> Stack:
        if self._stack is None:
            raise NotChecked("no feature column can be compared")
        if self._stack.is_new.sum() < MIN_ROWS:
            raise NotChecked(f"the delivery has under {MIN_ROWS} rows")
        return self._stack

    @cached_property
    def _stack(self) -> Stack | None:
        return stack_samples(self.baseline.batches, self.new, self.seed)

    @property
    def compared_stack(self) -> Stack:
        """The stack, for a detector that needs earlier rows."""
        if sum(batch.sample.num_rows for batch in self.earlier) < MIN_ROWS:
            raise NotChecked(f"the baseline has under {MIN_ROWS} rows")
        return self.stack

    @property
    def has_labels(self) -> bool:
        """Whether enough of the new rows have labels to use them."""
        return sum(self.new.summary.all_classes.values()) >= MIN_ROWS

    def require_labels(self) -> None:
        stack = self.stack
        if (stack.is_new & stack.is_labelled).sum() < MIN_ROWS:
            raise NotChecked("the delivery has too few labels")

    @cached_property
    def old_votes(self) -> np.ndarray:
        return old_model_votes(self.compared_stack, stream(self.seed, "old model"))

    @cached_property
    def own_votes(self) -> np.ndarray:
        return own_model_votes(self.stack, stream(self.seed, "own model"))

    @property
    def joint_votes(self) -> np.ndarray:
        """Those of both models, where there is a baseline."""
        return (self.own_votes + self.old_votes) / 2 if self.baseline.batches else self.own_votes

    @cached_property
    def movement(self) -> Movement:
        return measure_movement(self.compared_stack)

    @cached_property
    def shared_features(self) -> dict[str, Role]:
        return shared_features(self.earlier, self.new)

    @cached_property
    def clocks(self) -> set[str]:
        return find_clocks(self.earlier, [name for name, role in self.shared_features.items() if role == "numeric"])

    def fault(self, kind: Kind, names: Sequence[str], sentence: str, is_clear: bool = True) -> Problem:
        """A fault that rests on what is usual. Without a usual range it is only suspected, however clear."""
        decision: Decision = "reject" if is_clear and self.baseline.has_usual_range else "review"
        return Problem(kind=kind, names=list(names), sentence=sentence, decision=decision)
