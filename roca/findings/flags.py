"""Flagged cells. A check offers them, and they are listed only if a problem that they bear on stands."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from roca.findings.gathering import Gathering
from roca.findings.problem import Kind, Problem
from roca.table.places import Atlas
from roca.table.row_set import RowSet
from roca.text import counted, percent

# The name of the list of rows.
FLAGS = "flags"
_SHOWN = 12
_TEXTS = ("id", "kind", "column", "value", "expected", "reason")
_SCHEMA = pa.schema([("place", pa.int64()), *((name, pa.string()) for name in _TEXTS)])


@dataclass(frozen=True)
class Extent:
    """How many of a column's cells were flagged, and where they gather."""

    column: str
    # The problems of that column which these cells bear on.
    kinds: Collection[Kind]
    rows: int
    gathering: Gathering | None = None

    def bears_on(self, problem: Problem) -> bool:
        return problem.kind in self.kinds and self.column in problem.names

    @property
    def where(self) -> str | None:
        return self.gathering.where if self.gathering else None

    def phrase(self, all_rows: int) -> str:
        """Such as "in 212 rows (2%), all in part-17.parquet"."""
        amount = f"in {counted(self.rows, 'row')} ({percent(self.rows / all_rows)})"
        return f"{amount}, {self.gathering.phrase}" if self.gathering else amount


@dataclass(frozen=True)
class Flagged:
    extent: Extent
    # As a `FlagList` gives them. There may be fewer than were counted.
    cells: pa.Table
    # All the rows, by their reason.
    marks: Mapping[str, RowSet] = field(default_factory=dict)
    # It is False where the fault is likely to be in rows that do not show it, too.
    is_complete: bool = True


def standing_flags(offered: Iterable[Flagged], problems: Sequence[Problem]) -> pa.Table:
    """The cells that bear on these problems, in the order of their rows."""
    tables = [_SCHEMA.empty_table()]
    for flagged in offered:
        if problem := next(filter(flagged.extent.bears_on, problems), None):
            cells = flagged.cells
            for name, text in (("kind", problem.kind), ("column", flagged.extent.column)):
                cells = cells.append_column(name, pa.repeat(pa.scalar(text), cells.num_rows))
            tables.append(cells.select(_SCHEMA.names))
    return pa.concat_tables(tables).sort_by("place")


def located(flags: pa.Table, atlas: Atlas) -> pa.Table:
    """With each flag's file and row in place of its place."""
    return pa.table({**atlas.columns(flags["place"].to_numpy()), **{name: flags[name] for name in _TEXTS}})


def first_of_each(flags: pa.Table) -> list[dict[str, object]]:
    """The few that a page shows: the first of each column and reason, then the second, and so on."""
    turns = flags.select(["column", "reason"]).to_pandas().groupby(["column", "reason"]).cumcount().to_numpy()
    return flags.take(np.sort(np.argsort(turns, kind="stable")[:_SHOWN])).to_pylist()
