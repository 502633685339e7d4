"""Search for the originals of every image or text, and say when there are more copies than usual."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from roca.checks.base import Check, Context, Output
from roca.checks.copies.collecting import SignatureCollector, training_and_held_out
from roca.checks.copies.listing import ITSELF, TRAINING, PairLister
from roca.checks.copies.pairs import Within, find_originals, find_within, nearest_of_each
from roca.checks.inquiry import Inquiry
from roca.findings.problem import Decision, Problem
from roca.media.copies import Copies
from roca.media.originals import SIGNATURE_LIST, HeldOriginals, Originals
from roca.study.usual import excess_share
from roca.table.properties import described_columns
from roca.text import counted

# The name of the list of pairs.
PAIR_LIST = "copies"
# Small deliveries are searched together, up to about so many rows.
_ROWS_AT_A_TIME = 1_000_000
# Shares of the rows, above the usual one.
_SUSPECT = 0.02
_CLEAR = 0.15
_PADDED = 0.08
# More is found by chance as more deliveries are remembered, and in another delivery than within one.
_TIMES_USUAL = 2
# Where more rows than this recur by nature, they are not worth a note.
_BY_NATURE = 0.05
# So many copies, and this share of the smaller side, spoil a test.
_ROWS_TO_SPOIL = 2
_SHARE_TO_SPOIL = 0.01


class _Outcome(NamedTuple):
    # It is None where there was nothing to search.
    rows: int | None = None
    problem: Problem | None = None


@dataclass(frozen=True)
class _Search:
    context: Context
    lister: PairLister
    not_searched: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return max(self.lister.rows.num_rows, 1)

    def in_earlier_deliveries(self) -> _Outcome:
        earlier = self.context.subject.earlier
        pairs = self._pairs(earlier.originals, self.lister.rows)
        if len(self.not_searched) == len(earlier.originals):
            return _Outcome()
        is_snapshot = earlier.baseline.is_snapshot
        usual = _usual_share_of_resent(earlier.copies, is_snapshot)
        excess = excess_share(pairs.num_rows / self.rows, self.rows, [usual])
        if excess >= _SUSPECT:
            is_clear = excess >= _CLEAR and earlier.baseline.has_usual_range and not is_snapshot
            problem = self.lister.problem(
                "resent", pairs, "reject" if is_clear else "review", ": were they sent twice?"
            )
            return _Outcome(pairs.num_rows, problem and problem.model_copy(update={"usual_share": usual}))
        return _Outcome(
            pairs.num_rows, self.lister.problem("resent", pairs, "accept", ".") if usual < _BY_NATURE else None
        )

    def padding(self, within: Within) -> Problem | None:
        """Chance gives a larger delivery more near copies of its own items."""
        usual = [
            min(each.near / each.signed * max(1, self.rows / each.signed), 1)
            for each in self.context.subject.earlier.copies
        ]
        if not usual or excess_share(within.pairs.num_rows / self.rows, self.rows, usual) < max(_PADDED, *usual):
            return None
        problem = self.lister.problem("duplicates", within.pairs, "review", ": was it padded?")
        return problem and problem.model_copy(update={"usual_share": max(usual)})

    def across_splits(self) -> _Outcome:
        lister = self.lister
        training, held_out = training_and_held_out(lister.rows["split"], lister.located["file"])
        if not len(training) or not len(held_out):
            return _Outcome()
        pairs = self._pairs([HeldOriginals(TRAINING, lister.located.take(training))], lister.rows.take(held_out))
        pairs = pairs.set_column(0, "own", pa.array(held_out[pairs["own"].to_numpy()]))
        ending = ", though they are for testing. A score on them is too high."
        return _Outcome(pairs.num_rows, lister.problem("duplicates", pairs, _spoiling(pairs, len(held_out)), ending))

    def in_second_source(self) -> _Outcome:
        source = self.context.subject.distinct_from
        if source is None:
            return _Outcome()
        pairs = self._pairs([source], self.lister.rows)
        decision = _spoiling(pairs, min(source.rows, self.rows))
        ending = ", which the delivery must be distinct from."
        problem = self.lister.problem("duplicates", pairs, decision, ending)
        discreet = f"We cannot use {counted(pairs.num_rows, self.lister.kind)}, of which we hold copies or near copies."
        return _Outcome(pairs.num_rows, problem and problem.model_copy(update={"for_vendor": discreet}))

    def _pairs(self, sources: Sequence[Originals], rows: pa.Table) -> pa.Table:
        if not sources:
            return nearest_of_each([])
        executor = self.context.executor
        sought = (self.lister.kind, rows["signature"].combine_chunks())
        found = executor.step(
            "find-copies", lambda: list(executor.map(find_originals, list(_blocks(sources)), *sought))
        )
        self.not_searched.extend(name for each in found for name in each.not_searched)
        return nearest_of_each(found)


def collect_signatures(context: Context) -> SignatureCollector | None:
    return SignatureCollector() if context.subject.dataset.embedded_column else None


def measure_copies(context: Context) -> Output[Copies | None]:
    collector = context.shared(collect_signatures)
    dataset = context.subject.dataset
    if collector is None or dataset.embedded_column is None:
        return Output(None)
    kind = described_columns(dataset.summary)[dataset.embedded_column]
    lister = PairLister(context, dataset.embedded_column, kind, context.tally_of(collector).table())
    search = _Search(context, lister)
    within = context.executor.call("find-own-copies", find_within, lister.located, kind, ITSELF)
    resent = search.in_earlier_deliveries()
    across_splits = search.across_splits()
    of_second_source = search.in_second_source()
    counts = Copies(
        signed=lister.rows.num_rows,
        repeated=within.repeated,
        near=within.pairs.num_rows,
        resent=resent.rows,
        across_splits=across_splits.rows,
        of_second_source=of_second_source.rows,
        not_searched=search.not_searched,
    )
    # Copies across splits are copies within the delivery too, but a mere note on them must not hide padding.
    is_said = across_splits.problem is not None and across_splits.problem.decision != "accept"
    padding = None if is_said else search.padding(within)
    problems = [each for each in (resent.problem, padding, across_splits.problem, of_second_source.problem) if each]
    lists = {SIGNATURE_LIST: lister.located} | ({PAIR_LIST: pa.concat_tables(lister.listed)} if lister.listed else {})
    return Output(counts, problems=problems, flags=lister.flags, rows=lists if context.subject.keeps_rows else {})


def judge_copies(inquiry: Inquiry) -> list[Problem]:
    """The copies are known already. This only says what was searched."""
    counts = COPIES.result_in(inquiry)
    if counts is None:
        return []
    searched = {
        "near copies of earlier items": counts.resent,
        "copies across splits": counts.across_splits,
        "copies of the second source": counts.of_second_source,
    }
    inquiry.checked += [subject for subject, rows in searched.items() if rows is not None]
    if counts.not_searched:
        inquiry.skip(
            f"near copies of the items in {', '.join(counts.not_searched)}", "no signatures are stored for them"
        )
    return []


def _usual_share_of_resent(earlier: Sequence[Copies], is_snapshot: bool) -> float:
    """The delivery under test has no say in it, and one odd delivery does not raise it."""
    shares = [each.resent / each.signed for each in earlier if each.resent is not None]
    if not shares and is_snapshot:
        # A snapshot repeats its rows, unless an earlier one has shown that it does not.
        return 1
    shares = shares or [each.repeated / each.signed for each in earlier]
    return min(_TIMES_USUAL * statistics.median(shares or [0]), 1)


def _spoiling(pairs: pa.Table, rows: int) -> Decision:
    return "review" if pairs.num_rows >= max(_ROWS_TO_SPOIL, _SHARE_TO_SPOIL * rows) else "accept"


def _blocks(sources: Sequence[Originals]) -> Iterator[list[Originals]]:
    block: list[Originals] = []
    for source in sources:
        if block and sum(each.rows for each in block) + source.rows > _ROWS_AT_A_TIME:
            yield block
            block = []
        block.append(source)
    yield block


COPIES: Check[Copies | None] = Check(
    name="copies", scanners=[collect_signatures], run=measure_copies, judge=judge_copies
)
