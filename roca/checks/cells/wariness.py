"""How much more than usual a faint sign must show, in a stream that never stands still.

The highest share in a few earlier deliveries is no bound on the next one's. It is exceeded by more, the more those
deliveries differ from each other.
"""

from collections.abc import Collection, Mapping
from itertools import islice

import numpy as np
import pandas as pd

from roca.checks.cells.track import Track
from roca.study.movement import STEADY_DISTANCE, distance_between

# Up to this, the earlier deliveries are as alike as random cuts of one table.
CALM = 1.3
# A fault is in a few columns. Where more of a restless stream's look odd, each in its own way, the world has moved.
FEW_COLUMNS = 2
_COLUMNS_ASKED = 40
_RESTLESS_COLUMNS = 0.8
_NEARLY_ALL = 0.75
_MOST = 2.5
# A baseline that was split at random shows none of the usual drift.
_WITHOUT_USUAL_RANGE = 3
# A group holds this share of the marked rows, which is this many times its share of all.
_MOSTLY = 0.6
_TIMES_ITS_SHARE = 2.5
# A larger share of marked rows counts even if they are one group.
_SMALL = 0.05


def wariness(tracks: Collection[Track], has_usual_range: bool) -> float:
    if not has_usual_range or not tracks:
        return _WITHOUT_USUAL_RANGE
    restlessness = [track.restlessness for track in islice(tracks, _COLUMNS_ASKED)]
    return float(np.clip(np.quantile(restlessness, _RESTLESS_COLUMNS), 1, _MOST))


def nearly_all_have_moved(tracks: Collection[Track]) -> bool:
    """Then the earlier rows say little of how the new ones hang together."""
    asked = list(islice(tracks, _COLUMNS_ASKED))
    moved = sum(distance_between(track.old_values, track.new_values) > STEADY_DISTANCE for track in asked)
    return moved > FEW_COLUMNS and moved >= _NEARLY_ALL * len(asked)


def are_one_group(rows: np.ndarray, new: np.ndarray, others: Mapping[str, Track]) -> bool:
    """Whether a few stacked rows mostly share one value of another column, as those of one player or one booking do."""
    if not 0 < len(rows) <= _SMALL * len(new):
        return False
    for track in islice(others.values(), _COLUMNS_ASKED):
        counts = pd.Series(track.values[rows]).value_counts()
        share = counts.iloc[0] / len(rows) if len(counts) else 0
        if share >= _MOSTLY and share >= _TIMES_ITS_SHARE * np.mean(track.values[new] == counts.index[0]):
            return True
    return False
