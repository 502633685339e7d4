"""Search for the originals of every image or text, and say when there are more copies than usual."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from roca.checks.base import Check, Context, Output
from roca.checks.copies.pairs import Items, find_originals, nearest_of_each
from roca.checks.copies.result import Copies
from roca.checks.copies.signed import SignatureCollector, training_and_held_out
from roca.checks.inquiry import Inquiry
from roca.findings.flags import Extent, Flagged
from roca.findings.gathering import find_gathering
from roca.findings.picture import Example, Pictures
from roca.findings.problem import Decision, Kind, Problem
from roca.media.originals import SIGNATURE_LIST, HeldOriginals, Originals
from roca.study.baseline import MIN_FOR_USUAL_RANGE
from roca.study.usual import excess_share
from roca.table.flag_list import MAX_FLAGS
from roca.table.properties import described_columns
from roca.text import counted, percent

# The name of the list of pairs.
PAIR_LIST = "copies"
_TRAINING = "the training split"
# Small deliveries are searched together, up to about so many rows.
_ROWS_AT_A_TIME = 1_000_000
_PAIRS_SHOWN = 4
_NAMES_SHOWN = 3
# Shares of the rows, above the usual highest.
_SUSPECT = 0.02
_CLEAR = 0.15
# More is found by chance as more deliveries are remembered, and in another delivery than within one.
_GROWTH = 1.5
_TIMES_WITHIN = 2
# Where more rows than this recur by nature, they are not worth a note.
_BY_NATURE = 0.05
# So many copies, and this share of the smaller side, spoil a test.
_ROWS_TO_SPOIL = 2
_SHARE_TO_SPOIL = 0.01


def collect_signatures(context: Context) -> SignatureCollector | None:
    return SignatureCollector() if context.subject.dataset.embedded_column else None


class _Search:
    def __init__(self, context: Context, signed: pa.Table) -> None:
        self._context = context
        self._subject = context.subject
        self._column = str(self._subject.dataset.embedded_column)
        self._kind = described_columns(self._subject.dataset.summary)[self._column]
        self._signed = signed
        self._signatures = signed["signature"].combine_chunks()
        self.located = pa.table(
            {**context.scan.atlas.columns(signed["place"].to_numpy()), self._kind: self._signatures}
        )
        self.flags: list[Flagged] = []
        self.pairs: list[pa.Table] = []
        self.unsigned: list[str] = []

    @cached_property
    def items(self) -> Items:
        return self._context.executor.call("find-twins", Items.of, self._kind, self._signatures)

    def in_earlier_deliveries(self) -> tuple[int | None, Problem | None]:
        earlier = self._subject.earlier
        pairs = self._pairs(earlier.originals, self.items)
        if len(self.unsigned) == len(earlier.originals):
            return None, None
        rows = max(self._signed.num_rows, 1)
        by_chance = _TIMES_WITHIN * self.items.with_twin / rows
        usual = min(max([by_chance, *(_GROWTH * share for share in earlier.resent_shares)]), 1)
        excess = excess_share(pairs.num_rows / rows, rows, [usual])
        is_snapshot = earlier.baseline.is_snapshot
        # A snapshot repeats its rows by nature, unless earlier ones have shown that it does not.
        if excess >= _SUSPECT and (not is_snapshot or len(earlier.resent_shares) >= MIN_FOR_USUAL_RANGE - 1):
            is_clear = excess >= _CLEAR and earlier.baseline.has_usual_range and not is_snapshot
            problem = self._problem("resent", pairs, "reject" if is_clear else "review", ": were they sent twice?")
            return pairs.num_rows, problem
        is_worth_a_note = usual < _BY_NATURE and not is_snapshot
        return pairs.num_rows, self._problem("resent", pairs, "accept", ".") if is_worth_a_note else None

    def across_splits(self) -> tuple[int | None, Problem | None]:
        training, held_out = training_and_held_out(self._signed["split"], self.located["file"])
        if not len(training) or not len(held_out):
            return None, None
        items = self._context.executor.call("find-twins", Items.of, self._kind, self._signatures.take(held_out))
        pairs = self._pairs([HeldOriginals(_TRAINING, self.located.take(training))], items)
        pairs = pairs.set_column(0, "own", pa.array(held_out[pairs["own"].to_numpy()]))
        ending = ", though they are for testing. A score on them is too high."
        return pairs.num_rows, self._problem("duplicates", pairs, _spoiling(pairs, len(held_out)), ending)

    def in_second_source(self) -> tuple[int | None, Problem | None]:
        source = self._subject.distinct_from
        if source is None:
            return None, None
        pairs = self._pairs([source], self.items)
        decision = _spoiling(pairs, min(source.rows, self._signed.num_rows))
        return pairs.num_rows, self._problem(
            "duplicates", pairs, decision, ", which the delivery must be distinct from."
        )

    def _pairs(self, sources: Sequence[Originals], items: Items) -> pa.Table:
        executor = self._context.executor
        found = executor.step("find-copies", lambda: list(executor.map(find_originals, list(_blocks(sources)), items)))
        self.unsigned += [name for each in found for name in each.unsigned]
        return nearest_of_each(found)

    def _problem(self, kind: Kind, pairs: pa.Table, decision: Decision, ending: str) -> Problem | None:
        if not pairs.num_rows:
            return None
        extent = self._flag(kind, pairs)
        count = pairs.num_rows
        share = percent(count / self._context.scan.atlas.rows_by_file.total())
        names = [
            each["values"]
            for each in sorted(pairs["original_in"].value_counts().to_pylist(), key=lambda each: -each["counts"])
        ]
        where = ", ".join(names[:_NAMES_SHOWN]) + (" and others" if len(names) > _NAMES_SHOWN else "")
        being = "is a copy or a near copy of one" if count == 1 else "are copies or near copies of ones"
        sentence = f"{counted(count, self._kind)} ({share}) {being} in {where}{ending}"
        if extent.gathering:
            sentence += f" Those are {extent.gathering.phrase}."
        return Problem(
            kind=kind,
            names=[self._column],
            sentence=sentence,
            decision=decision,
            rows=count,
            where=extent.where,
            pictures=Pictures(examples=self._examples(pairs)),
        )

    def _flag(self, kind: Kind, pairs: pa.Table) -> Extent:
        """List the copies twice: as flags, and beside their originals."""
        listed = pairs[: self._subject.most_flags or MAX_FLAGS]
        own = self._signed.take(listed["own"])
        places = self._signed["place"].take(pairs["own"]).to_numpy()
        originals = [
            f"{each['original_in']}: {_row_name(each['original_file'], each['original_row'])}"
            for each in listed.to_pylist()
        ]
        cells = pa.table(
            {
                "place": own["place"],
                "turn": np.random.default_rng(0).permutation(listed.num_rows),
                "id": own["id"],
                "value": [f"a copy of {original}" for original in originals],
                "expected": pa.repeat(f"a new {self._kind}", listed.num_rows),
                "reason": pa.repeat(
                    "was sent before" if kind == "resent" else "is also in a set that must be distinct", listed.num_rows
                ),
            }
        )
        gathering = find_gathering(
            cells, (places[0], places[-1]), self._column, self._subject.dataset, self._context.scan.atlas
        )
        extent = Extent(self._column, [kind], pairs.num_rows, gathering)
        self.flags.append(Flagged(extent, cells))
        copies = self.located.select(["file", "row"]).take(listed["own"])
        self.pairs.append(pa.table({"id": own["id"], **_columns(copies), **_columns(listed.drop_columns("own"))}))
        return extent

    def _examples(self, pairs: pa.Table) -> list[list[Example]]:
        subject = self._subject
        if subject.fetch_examples is None:
            return []
        shown = pairs.take(np.unique(np.linspace(0, pairs.num_rows - 1, _PAIRS_SHOWN).astype(int)))
        copies = subject.fetch_examples(self._signed["place"].take(shown["own"]).to_numpy())
        groups = []
        for copy, own, pair in zip(copies, self.located.take(shown["own"]).to_pylist(), shown.to_pylist(), strict=True):
            name, file, row = pair["original_in"], pair["original_file"], pair["original_row"]
            original = subject.fetch_original and subject.fetch_original(None if name == _TRAINING else name, file, row)
            original = original or Example("", excerpt="It is no longer in its source.")
            groups.append(
                [
                    replace(copy, label=_row_name(own["file"], own["row"])),
                    replace(original, label=f"{name}: {_row_name(file, row)}"),
                ]
            )
        return groups


def measure_copies(context: Context) -> Output[Copies | None]:
    collector = context.shared(collect_signatures)
    if collector is None:
        return Output(None)
    signed = context.tally_of(collector).table()
    search = _Search(context, signed)
    resent, resent_problem = search.in_earlier_deliveries()
    unsigned = list(search.unsigned)
    across_splits, split_problem = search.across_splits()
    of_second_source, source_problem = search.in_second_source()
    counts = Copies(
        signed=signed.num_rows,
        within=search.items.with_twin,
        resent=resent,
        across_splits=across_splits,
        of_second_source=of_second_source,
        unsigned=unsigned,
    )
    problems = [each for each in (resent_problem, split_problem, source_problem) if each]
    lists = {SIGNATURE_LIST: search.located} | ({PAIR_LIST: pa.concat_tables(search.pairs)} if search.pairs else {})
    return Output(counts, problems=problems, flags=search.flags, rows=lists if context.subject.keeps_rows else {})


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
    if counts.unsigned:
        inquiry.skip(f"near copies of the items in {', '.join(counts.unsigned)}", "no signatures are stored for them")
    return []


def _spoiling(pairs: pa.Table, rows: int) -> Decision:
    return "review" if pairs.num_rows >= max(_ROWS_TO_SPOIL, _SHARE_TO_SPOIL * rows) else "accept"


def _blocks(sources: Sequence[Originals]) -> Iterator[list[Originals]]:
    block: list[Originals] = []
    for source in sources:
        if block and sum(each.rows for each in block) + source.rows > _ROWS_AT_A_TIME:
            yield block
            block = []
        block.append(source)
    if block:
        yield block


def _row_name(file: str, row: int | None) -> str:
    return file if row is None else f"{file}, row {row:,}"


def _columns(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(table.column_names, table.columns, strict=True))


COPIES: Check[Copies | None] = Check(
    name="copies", scanners=[collect_signatures], run=measure_copies, judge=judge_copies
)
