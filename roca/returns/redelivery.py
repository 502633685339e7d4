"""Hold a redelivery against the version that it replaces.

A fault of which a part was mended can sink below what the checks see. Its rows are known, though, so it stands until
nearly all of them have changed or gone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from roca.findings.problem import OF_ALL_ROWS, Problem, gravity
from roca.returns.identities import Identities, are_sampled
from roca.returns.pairing import NO_PARTNER, find_partners
from roca.returns.reasons import SUSPECT, Reason, Reasons
from roca.returns.result import Redelivery
from roca.returns.whole_faults import cells_to_change
from roca.table.row_set import RowSet
from roca.text import counted, listed

# So many of the flagged cells, and of those that only a model doubts, may have been right all along.
_FALSE_FLAGS = 0.1
_FALSE_SUSPECTS = 1 / 3
# Under another name, a delivery that differs in more rows than this may be a new one that repeats old rows.
_STRANGE = 0.1
# A majority of the rows.
_MOST = 0.5


@dataclass(frozen=True)
class Replaced:
    version: int
    title: str
    identities: Identities
    reasons: Reasons
    # Once someone has accepted the version, they are only notes.
    problems: Sequence[Problem]
    is_whole: bool = True
    leaves_baseline: bool = False
    # Whether only its rows say that it came again.
    is_guessed: bool = False
    # The titles of the versions that held only some of its rows again.
    top_ups: Sequence[str] = ()

    @property
    def is_all_asked(self) -> bool:
        return any(problem.reach == "all" and problem.decision != "accept" for problem in self.problems)


@dataclass(frozen=True)
class Repair:
    """Each array has an entry for every known row of the replaced version."""

    replaced: Replaced
    # The redelivery's, with the same watched columns.
    identities: Identities
    reasons_now: Reasons
    # Then each known row stands for an item with all its answers.
    is_of_items: bool = False

    def account(self) -> Redelivery:
        replaced = self.replaced
        is_asked = self._is_asked
        is_untouched = self._is_untouched_in_all
        is_changed = is_asked & self._is_there & ~is_untouched
        asked = len(replaced.reasons.rows)
        if replaced.is_all_asked:
            asked = replaced.reasons.atlas.rows_by_file.total()
        if self.is_of_items:
            asked = round(is_asked.sum() / replaced.identities.coverage)

        def of_asked(marks: np.ndarray) -> int:
            return round(asked * marks.sum() / max(is_asked.sum(), 1))

        coverage = self.identities.coverage
        is_other = ~is_asked & are_sampled(replaced.identities.rows, coverage)
        is_added = are_sampled(self.identities.rows, coverage)
        is_added[self._partners[self._is_there]] = False
        return Redelivery(
            version=replaced.version,
            title=replaced.title,
            is_whole=replaced.is_whole,
            leaves_baseline=replaced.leaves_baseline,
            is_guessed=replaced.is_guessed,
            matched_by="id" if self.identities.rows["id"].any() else "content",
            is_exact=coverage == 1,
            counts="item" if self.is_of_items else "row",
            asked=asked,
            mended=of_asked(is_changed & ~self._is_returned),
            still_flagged=of_asked(is_changed & self._is_returned),
            untouched=of_asked(is_untouched),
            removed=of_asked(is_asked & ~self._is_there),
            newly_changed=round((is_other & self._is_there & ~self._is_same(None)).sum() / coverage),
            newly_removed=round((is_other & ~self._is_there).sum() / coverage) if replaced.is_whole else 0,
            added=round(is_added.sum() / coverage),
        )

    def remaining(self, problem: Problem, usual_error_rate: float) -> tuple[Problem, list[Reason]] | None:
        """What is left of one of the replaced version's problems, with the rows that go back again."""
        reasons = self.replaced.reasons
        own = reasons.where(lambda reason: reason.problem == problem.sentence)
        places = self.replaced.identities.places
        decision = problem.decision
        is_of_all = problem.reach == "all"
        if is_of_all and problem.kind in OF_ALL_ROWS:
            own = Reasons(cells_to_change(problem, self.replaced.identities), spans=())
            # The fault may have spared some rows, and those stay as they are.
            decision = min(decision, "review", key=gravity)
        if is_of_all and not own.rows:
            return None
        is_asked = own.rows.holds(places)
        usual_rows = problem.usual_share * reasons.atlas.rows_by_file.total() * is_asked.sum() / max(len(own.rows), 1)
        if problem.kind == "labeller" or (problem.kind == "label_errors" and not own.rows):
            # Most of a labeller's labels are right, so only the suspects among them count.
            is_concerned = is_asked if own.rows else np.ones(len(places), bool)
            own = reasons.where(lambda reason: reason.kind == SUSPECT)
            is_asked = own.rows.holds(places) & is_concerned
            usual_rows = usual_error_rate * is_concerned.sum()
        is_sure = problem.reach != "beyond" and problem.kind != "labeller"
        false_flags = (_FALSE_FLAGS if is_sure else _FALSE_SUSPECTS) * is_asked.sum()
        left = [is_asked & self._is_left(reason) for reason in own.reasons]
        is_left = np.any([np.zeros(len(places), bool), *left], axis=0)
        # A sound delivery has some such rows too, and those need not go back again.
        if is_left.sum() <= usual_rows + np.sqrt(usual_rows):
            return None
        rows = self._as_now(is_left)
        standing = [replace(each, rows=self._as_now(marks)) for each, marks in zip(own.reasons, left, strict=True)]
        first = max(standing, key=lambda reason: len(reason.rows))
        sentence = (
            f"Of {counted(int(is_asked.sum()), 'row')} that went back from {self.replaced.title}, "
            f"{len(rows):,} {'is' if len(rows) == 1 else 'are'} not mended ({first.phrase})."
        )
        is_fault = is_left.sum() > false_flags
        # Where only a sample of the asked rows is known, so is only a sample of those that are left.
        is_listed = self.replaced.identities.coverage == 1 or own.rows.holds(places).sum() == len(own.rows)
        changes = {
            "sentence": sentence,
            "decision": decision if is_fault else "accept",
            "rows": len(rows),
            "where": None,
            "reach": "listed" if is_listed and problem.reach != "beyond" and first.kind != SUSPECT else "beyond",
        }
        return problem.model_copy(update=changes), [replace(each, problem=sentence) for each in standing if each.rows]

    def unsought(self, problem: Problem) -> Problem | None:
        """A fault that reached beyond its flags is not mended if only the flagged cells have changed."""
        old = self.replaced.identities
        own = self.replaced.reasons.where(lambda reason: reason.problem == problem.sentence)
        columns = [name for name in problem.faulty_columns if old.cell_column(name)]
        if problem.reach != "beyond" or not columns or not own.rows or not self.replaced.is_whole:
            return None
        is_flagged = own.rows.holds(old.places)
        if self._is_mended_elsewhere(own.reasons[0])[is_flagged].sum() > _MOST * is_flagged.sum():
            return None
        is_other = ~is_flagged & are_sampled(old.rows, self.identities.coverage)
        if any((is_other & ~self._is_same(name)).any() for name in columns):
            return None
        sentence = (
            f"The fault of {listed(columns)} in {self.replaced.title} likely reached beyond its flagged rows, "
            "and no other row has changed: was it sought in them?"
        )
        return Problem(kind="redelivery", names=columns, sentence=sentence, decision="review", reach="beyond")

    @cached_property
    def _is_asked(self) -> np.ndarray:
        return self.replaced.reasons.rows.holds(self.replaced.identities.places) | self.replaced.is_all_asked

    @cached_property
    def _partners(self) -> np.ndarray:
        return find_partners(self.replaced.identities.rows, self.identities.rows, self._is_asked)

    @cached_property
    def _is_there(self) -> np.ndarray:
        return self._partners != NO_PARTNER

    @cached_property
    def _is_returned(self) -> np.ndarray:
        return self._of_partners(self.reasons_now.rows.holds(self.identities.places))

    def _is_left(self, reason: Reason) -> np.ndarray:
        """Whether it is untouched, or goes back again for a reason of the same kind and not only for another."""
        alike = self.reasons_now.where(lambda now: (now.kind, now.column) == (reason.kind, reason.column))
        is_returned = self._of_partners(alike.rows.holds(self.identities.places))
        return self._is_untouched([reason]) | (is_returned & reason.rows.holds(self.replaced.identities.places))

    def _as_now(self, marks: np.ndarray) -> RowSet:
        return RowSet.of(np.sort(self.identities.places[self._partners[marks]]))

    def _of_partners(self, values: np.ndarray) -> np.ndarray:
        return np.append(values, np.zeros(1, values.dtype))[self._partners]

    def _is_same(self, column: str | None) -> np.ndarray:
        """Whether that cell is as it was or, where it has no hash of its own, the whole row."""
        old = self.replaced.identities
        cell = old.cell_column(column)
        names = [cell] if cell else ["id"] if column in old.id_columns else old.rows.columns.drop(["id", "place"])
        alike = [
            old.rows[name].to_numpy() == self._of_partners(self.identities.rows[name].to_numpy()) for name in names
        ]
        return np.all([self._is_there, *alike], axis=0)

    def _is_mended_elsewhere(self, reason: Reason) -> np.ndarray:
        """A cell that only contradicted its row may have been right, and another one wrong."""
        replaced = self.replaced
        is_changed = self._is_there & ~self._is_same(None)
        indirect = {problem.sentence for problem in replaced.problems if problem.reach == "beyond"}
        is_indirect = reason.kind == SUSPECT or reason.problem in indirect
        # A change that was asked for anyway, or one to most rows, is no sign that this doubt was looked into.
        if not is_indirect or replaced.is_all_asked or is_changed.mean() > _MOST:
            return np.zeros(len(is_changed), bool)
        others = replaced.reasons.where(lambda other: other.column != reason.column)
        is_unasked = is_changed & ~others.rows.holds(replaced.identities.places)
        return is_unasked & self._is_same(reason.column) & ~self._is_returned

    def _is_untouched(self, reasons: Sequence[Reason]) -> np.ndarray:
        is_untouched = np.zeros(len(self._partners), bool)
        for reason in reasons:
            is_left = reason.rows.holds(self.replaced.identities.places) & self._is_same(reason.column)
            is_left &= ~self._is_mended_elsewhere(reason)
            # These can be mended in a column that no hash covers, or by removing another row.
            is_untouched |= is_left & self._is_returned if reason.kind == "rule" else is_left
        return is_untouched

    @property
    def _is_untouched_in_all(self) -> np.ndarray:
        return self._is_same(None) if self.replaced.is_all_asked else self._is_untouched(self.replaced.reasons.reasons)


def strange_rows(account: Redelivery, replaced: Replaced, delivered: int) -> list[Problem]:
    may_change_more = any(problem.reach == "beyond" for problem in replaced.problems)
    strange = max(account.added, account.newly_removed, 0 if may_change_more else account.newly_changed)
    if not replaced.is_guessed or strange <= _STRANGE * delivered:
        return []
    sentence = (
        f"The delivery was taken for a redelivery of {account.title}, but differs from it in "
        f"{counted(strange, 'row')} that nobody asked for: is it a new one that repeats old rows?"
    )
    return [Problem(kind="redelivery", names=[], sentence=sentence, decision="review", reach="beyond")]
