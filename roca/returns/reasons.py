"""Every row that goes back, by its reasons. A version stores them as bitmaps, which hold nothing of the rows."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from roca.table.places import Atlas, Span
from roca.table.row_set import RowSet

# The name of the version's table.
REASONS = "reasons"
# The kind of the reason that a model doubts the label. Others have the kinds of their problems.
SUSPECT = "suspect"
# That of the reason that a re-check or a gold label shows another. Its text does not give the gold rows away.
CHECKED = "checked"
REFUTED = "was checked, and is wrong"
_SEPARATOR = "; "
_SPANS = b"roca.spans"
_TEXTS = ("kind", "problem", "column", "text")
_SCHEMA = pa.schema(
    [*((name, pa.string()) for name in _TEXTS), ("windows", pa.list_(pa.int64())), ("bitmaps", pa.list_(pa.binary()))]
)


@dataclass(frozen=True)
class Reason:
    kind: str
    # The sentence of the problem that it belongs to.
    problem: str | None
    # It is None where the row as a whole is at fault.
    column: str | None
    text: str
    rows: RowSet

    @property
    def phrase(self) -> str:
        return f"{self.column}: {self.text}" if self.column else self.text


@dataclass(frozen=True)
class Reasons:
    reasons: Sequence[Reason]
    # The files and the rows of each part, as the audit read them.
    spans: Sequence[Sequence[Span]]

    @cached_property
    def rows(self) -> RowSet:
        return RowSet.union(reason.rows for reason in self.reasons)

    @property
    def atlas(self) -> Atlas:
        return Atlas((), self.spans)

    def where(self, is_wanted: Callable[[Reason], bool]) -> Self:
        return replace(self, reasons=list(filter(is_wanted, self.reasons)))

    def of_part(self, number: int) -> Self:
        """It is small enough to send to that part's worker."""
        own = (replace(reason, rows=reason.rows.of_part(number)) for reason in self.reasons)
        return replace(self, reasons=[reason for reason in own if reason.rows], spans=())

    def texts(self, places: np.ndarray) -> np.ndarray:
        """All reasons of each of these rising places in one text, which is empty for a good row."""
        # Few combinations occur, so each is spelt out once.
        combinations: list[tuple[str, ...]] = [()]
        codes = np.zeros(len(places), int)
        for reason in self.reasons:
            has_it = reason.rows.holds(places)
            known, inverse = np.unique(codes[has_it], return_inverse=True)
            codes[has_it] = len(combinations) + inverse
            combinations += [(*combinations[code], reason.phrase) for code in known]
        return np.array([_SEPARATOR.join(dict.fromkeys(phrases)) for phrases in combinations], object)[codes]

    def as_table(self) -> pa.Table:
        lines = [
            {name: getattr(reason, name) for name in _TEXTS}
            | {"windows": list(reason.rows.windows), "bitmaps": list(reason.rows.windows.values())}
            for reason in self.reasons
        ]
        return pa.Table.from_pylist(lines, _SCHEMA.with_metadata({_SPANS: json.dumps(self.spans)}))

    @classmethod
    def of_table(cls, table: pa.Table) -> Self:
        reasons = [
            Reason(
                **{name: line[name] for name in _TEXTS},
                rows=RowSet(dict(zip(line["windows"], line["bitmaps"], strict=True))),
            )
            for line in table.to_pylist()
        ]
        return cls(reasons, [[Span(*span) for span in spans] for spans in json.loads(table.schema.metadata[_SPANS])])
