"""Turn pairs of copies and originals into a problem, its flags, and the list of pairs."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from roca.checks.base import Context
from roca.findings.flags import Extent, Flagged
from roca.findings.gathering import find_gathering
from roca.findings.picture import Example, Pictures
from roca.findings.problem import Decision, Kind, Problem
from roca.media.measuring import MediaKind
from roca.table.flag_list import MAX_FLAGS
from roca.table.row_set import RowSet
from roca.text import counted, percent

# What the pairs call the places of originals in the delivery itself.
TRAINING = "the training split"
ITSELF = "this delivery"
_PAIRS_SHOWN = 4
_NAMES_SHOWN = 3
_GONE = Example("", excerpt="It is no longer in its source.")


@dataclass(frozen=True)
class PairLister:
    context: Context
    column: str
    kind: MediaKind
    # The rows that have a signature, as the scan collected them.
    rows: pa.Table
    flags: list[Flagged] = field(default_factory=list)
    listed: list[pa.Table] = field(default_factory=list)

    @cached_property
    def located(self) -> pa.Table:
        """The file, the row and the signature of each."""
        return pa.table(
            {**self.context.scan.atlas.columns(self.rows["place"].to_numpy()), self.kind: self.rows["signature"]}
        )

    def problem(self, kind: Kind, pairs: pa.Table, decision: Decision, ending: str) -> Problem | None:
        """It also lists the pairs. `ending` follows the place of the originals, and ends the sentence."""
        if not pairs.num_rows:
            return None
        extent = self._list(kind, pairs)
        share = percent(extent.rows / self.context.subject.dataset.summary.rows_delivered)
        names = [name for name, _ in Counter(pairs["original_in"].to_pylist()).most_common()]
        where = ", ".join(names[:_NAMES_SHOWN]) + (" and others" if len(names) > _NAMES_SHOWN else "")
        being = "is a copy or a near copy of one" if extent.rows == 1 else "are copies or near copies of ones"
        sentence = f"{counted(extent.rows, self.kind)} ({share}) {being} in {where}{ending}"
        if extent.gathering:
            sentence += f" Those are {extent.gathering.phrase}."
        return Problem(
            kind=kind,
            names=[self.column],
            sentence=sentence,
            decision=decision,
            rows=extent.rows,
            where=extent.where,
            pictures=Pictures(examples=self._examples(pairs)),
        )

    def _list(self, kind: Kind, pairs: pa.Table) -> Extent:
        first = pairs[:MAX_FLAGS]
        reason = "was sent before" if kind == "resent" else "is a copy"
        copies = self.rows.take(first["own"])
        cells = {
            "place": copies["place"],
            "turn": np.random.default_rng(0).permutation(first.num_rows),
            "id": copies["id"],
            "value": [f"a copy of {_original(pair)}" for pair in first.to_pylist()],
            "expected": pa.repeat(f"a new {self.kind}", first.num_rows),
            "reason": pa.repeat(reason, first.num_rows),
        }
        places = np.sort(self.rows["place"].take(pairs["own"]).to_numpy())
        ends = places[[0, -1]].tolist()
        dataset = self.context.subject.dataset
        gathering = find_gathering(pa.table(cells), tuple(ends), self.column, dataset, self.context.scan.atlas)
        extent = Extent(self.column, [kind], pairs.num_rows, gathering)
        self.flags.append(Flagged(extent, pa.table(cells), {reason: RowSet.of(places)}))
        own = self.located.take(first["own"])
        originals = {name: first[name] for name in first.column_names if name != "own"}
        self.listed.append(pa.table({"id": copies["id"], "file": own["file"], "row": own["row"], **originals}))
        return extent

    def _examples(self, pairs: pa.Table) -> list[list[Example]]:
        fetch = self.context.subject.fetch_examples
        if fetch is None:
            return []
        shown = pairs.take(np.unique(np.linspace(0, pairs.num_rows - 1, _PAIRS_SHOWN).astype(int)))
        copies = fetch(self.rows["place"].take(shown["own"]).to_numpy())
        places = self.located.take(shown["own"]).to_pylist()
        return [
            [replace(copy, label=_row_name(place["file"], place["row"])), self._example_of_original(pair)]
            for copy, place, pair in zip(copies, places, shown.to_pylist(), strict=True)
        ]

    def _example_of_original(self, pair: dict) -> Example:
        fetch = self.context.subject.fetch_original
        name = None if pair["original_in"] in (TRAINING, ITSELF) else pair["original_in"]
        example = fetch(name, pair["original_file"], pair["original_row"]) if fetch else None
        return replace(example or _GONE, label=_original(pair))


def _original(pair: dict) -> str:
    return f"{pair['original_in']}: {_row_name(pair['original_file'], pair['original_row'])}"


def _row_name(file: str, row: int | None) -> str:
    return file if row is None else f"{file}, row {row:,}"
