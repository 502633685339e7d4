"""Flag the damaged images and texts of all rows, in the scan."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.checks.cells.signs import Cells, about
from roca.checks.damage.kinds import DISTANCE
from roca.checks.damage.screening import Screened, distances_to
from roca.table.arrays import column_values
from roca.table.flag_list import FlagList, FlagScanner, Key, text_at
from roca.table.properties import properties_of, property_name
from roca.table.scan import Rows
from roca.table.summary import EMPTY_INPUT

# What is said of the rows that gave no vector. They are the second parts of their keys, too.
EMPTY = "are empty"
UNREADABLE = "cannot be read"
_SHOWN_DIGITS = 4


def key_of(screened: Screened, number: int) -> Key:
    return screened.suspicions[number].sign.column, str(number)


def of_one(finding: str) -> str:
    """The finding as one would say it of a single item: "is blurred"."""
    verb, _, rest = finding.partition(" ")
    singular = {"are": "is", "have": "has", "cannot": "cannot"}.get(verb, f"{verb}s")
    return f"{singular} {rest.replace('their', 'its')}"


@dataclass(frozen=True)
class DamageScanner(FlagScanner):
    screened: Sequence[Screened]

    def add(self, tally: FlagList, rows: Rows) -> None:
        for screened in self.screened:
            cells = Cells(_properties(screened, rows))
            is_flagged = np.zeros(rows.table.num_rows, bool)
            for number, suspicion in enumerate(screened.suspicions):
                sign = suspicion.sign
                chosen = np.flatnonzero(sign.marks(cells) & ~is_flagged)
                if len(chosen):
                    is_flagged[chosen] = True
                    values = _shown(cells, sign.column, chosen)
                    reason = of_one(suspicion.damage.finding)
                    tally.add(key_of(screened, number), rows, chosen, values, sign.expected(cells, chosen), reason)


@dataclass(frozen=True)
class UnembeddedScanner(FlagScanner):
    """It scans the rows that gave no vector."""

    column: str

    def add(self, tally: FlagList, rows: Rows) -> None:
        kind = rows.summary.columns[self.column]
        is_empty = pc.is_in(rows.table[self.column], pa.array(EMPTY_INPUT)).to_numpy() & (kind == "text")
        for finding, marks in ((EMPTY, is_empty), (UNREADABLE, ~is_empty)):
            chosen = np.flatnonzero(marks)
            causes = (
                pa.nulls(len(chosen), pa.string()) if finding == EMPTY else text_at(rows.table, self.column, chosen)
            )
            tally.add((self.column, finding), rows, chosen, causes, f"a readable {kind}", of_one(finding))


def _properties(screened: Screened, rows: Rows) -> pa.Table:
    distance = property_name(screened.column, DISTANCE)
    names = {suspicion.sign.column for suspicion in screened.suspicions} - {distance}
    properties = properties_of(rows.table, names, rows.summary)
    if screened.anchors is not None:
        vectors = column_values(rows.table, screened.column, screened.kind, screened.anchors.shape[1])
        properties[distance] = pa.array(distances_to(screened.anchors, vectors))
    return pa.table(properties)


def _shown(cells: Cells, name: str, chosen: np.ndarray) -> pa.Array:
    stored = cells.table[name].type
    if pa.types.is_floating(stored):
        return about(cells.numbers(name)[chosen], _SHOWN_DIGITS)
    if pa.types.is_integer(stored):
        # It is a hash, which tells only which rows share it.
        return pa.array([f"#{value:08x}" for value in cells.table[name].take(chosen).to_pylist()])
    return text_at(cells.table, name, chosen)
