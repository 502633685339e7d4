"""Judge the far cells that only the scan has found, since they are too few to show in the sample."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from roca.checks.cells.explaining import restored_text, with_repair
from roca.checks.cells.far import Bounds
from roca.checks.cells.repairs import find_repair
from roca.checks.cells.scores import Expectation
from roca.checks.cells.suspect import Suspect
from roca.checks.cells.tally import ABSURD, FAR, CellTally
from roca.study.baseline import Baseline
from roca.text import in_full

# A table can have thousands of columns with a stray number each.
_MAX_NOTES = 10
_MOSTLY = 0.8
_MOSTLY_ABSURD = 0.6
_JUDGED_IN_SAMPLE = 10
_MAX_TRIED = 2000


class Counted(NamedTuple):
    """A suspect, with the second part of its key in the tally and the cells that are listed there."""

    suspect: Suspect
    group: str
    cells: pa.Table | None
    is_note: bool = False


def far_columns(
    all_bounds: Mapping[str, Bounds], tally: CellTally, baseline: Baseline, sample_share: float
) -> Iterator[Counted]:
    counts = tally.flags.counts
    tables = tally.flags.tables()
    notes = 0
    for name in [name for (name, group), _ in counts.most_common() if group == FAR]:
        both = {FAR: all_bounds[name], ABSURD: all_bounds[name].outer}
        apart = [
            group for group in both if both[group].stand_apart(counts[name, group], tally.near[name, group], tally.rows)
        ]
        if not apart:
            continue
        # Beside many absurd cells, a few that are only far are the column's own tail.
        group = apart[-1] if counts[name, ABSURD] >= _MOSTLY_ABSURD * counts[name, FAR] else apart[0]
        bounds = both[group]
        far = counts[name, group]
        numbers = tables[name, group]["value"].cast(pa.float64()).to_numpy()
        # Where the sample was large enough to judge, it has found no fault in cells that are only somewhat far.
        if bounds.usual_rows and far * sample_share >= _JUDGED_IN_SAMPLE and not bounds.limits.are_absurd(numbers):
            continue
        is_note = not bounds.are_many(far, tally.rows) or _was_reached_before(name, numbers, baseline)
        notes += is_note
        if not is_note or notes <= _MAX_NOTES:
            suspect, cells = _explained(bounds.suspect(name, far, numbers), bounds, tables[name, group], numbers)
            yield Counted(suspect, group, cells, is_note)


def _explained(suspect: Suspect, bounds: Bounds, cells: pa.Table, numbers: np.ndarray) -> tuple[Suspect, pa.Table]:
    """Their rows are gone, so only the column's own values can tell."""
    values, counts = np.unique(numbers, return_counts=True)
    if counts.max() >= _MOSTLY * len(numbers):
        return replace(
            suspect, finding=f"is {in_full(values[counts.argmax()])}, {suspect.finding.removeprefix('is ')}"
        ), cells
    tried = numbers[:: 1 + len(numbers) // _MAX_TRIED]
    every = np.ones(len(tried), bool)
    mixture = find_repair(tried, Expectation(bounds.scores), every, every, step=None)
    # Nearly any cluster of numbers can be moved into a range by a factor that was chosen for it.
    if mixture is None or not mixture.repair.prior:
        return suspect, cells
    repair = mixture.repair
    cells = cells.drop_columns(["expected", "reason"]).append_column("expected", restored_text(repair, numbers))
    return with_repair(suspect, repair), cells.append_column("reason", pa.repeat(repair.reason, len(numbers)))


def _was_reached_before(name: str, numbers: np.ndarray, baseline: Baseline) -> bool:
    """Whether sound deliveries held such numbers too, in rows that their samples lack."""
    extremes = [own for batch in baseline.unsuspected_in(name) if (own := batch.extremes_of(name))]
    reached = sum(np.mean((numbers >= low) & (numbers <= high)) >= _MOSTLY for low, high in extremes)
    return bool(reached >= min(2, len(extremes)) > 0)
