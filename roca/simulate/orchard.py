"""The story of `roca demo`: monthly deliveries of simulated fruit, each measured and then labelled by one of a team.

The kind of fruit sets its measurements, so the data is anticausal.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from roca.runtime.seeding import stream

LABEL = "fruit"
ROLES = {"crate_slot": "id", "labeller": "labeller"}

# The month that is mended, and the one whose labels are re-checked.
MENDED = "2026-10"
RECHECKED = "2026-11"

_ROWS = 1200
_SHEDS = 3
_FRUITS = np.array(["apple", "pear", "quince"])
_LABELLERS = np.array(["labeller-1", "labeller-2", "labeller-3", "labeller-4"])
_USUAL_SHARES = (0.6, 0.2, 0.2)
_AUTUMN_SHARES = (0.1, 0.3, 0.6)
# The mean of each fruit, and the deviation within a fruit.
_MEASUREMENTS = {
    "weight": ((170, 185, 225), 28),
    "width": ((7.6, 6.8, 7.9), 0.6),
    "height": ((7.0, 8.8, 8.2), 0.8),
    "firmness": ((7.2, 6.2, 7.9), 1),
    "sugar": ((12.5, 13.5, 11.8), 1.3),
    "acidity": ((5.5, 3.8, 6.2), 1.3),
}
_GRAMS_IN_A_KILOGRAM = 1000
_WRONG_WEIGHTS = slice(500, 539)
_CARELESS_SHARE = 0.5


class Month(NamedTuple):
    name: str
    # What happened, for whoever runs the demo.
    story: str
    table: pd.DataFrame

    def files(self) -> dict[str, pd.DataFrame]:
        """Each packing shed sends one."""
        rows = _ROWS // _SHEDS
        return {f"shed-{shed + 1}.parquet": self.table[shed * rows : (shed + 1) * rows] for shed in range(_SHEDS)}


def months() -> list[Month]:
    """Oldest first."""
    ordinary = [Month(f"2026-{month:02}", "An ordinary month", _harvest(month)) for month in range(5, 9)]
    quinces = _harvest(9, _AUTUMN_SHARES)
    kilograms = _harvest(10)
    kilograms.loc[_WRONG_WEIGHTS, "weight"] = (kilograms["weight"] / _GRAMS_IN_A_KILOGRAM).round(4)
    return [
        *ordinary,
        Month("2026-09", "The quinces ripen", quinces),
        Month(MENDED, "For an hour, one scale gives kilograms", kilograms),
        Month(RECHECKED, "One labeller guesses half the time", _with_careless_labeller(_harvest(11))),
    ]


def redelivery() -> Month:
    return Month(MENDED, "The orchard mends those rows, and sends the month again", _harvest(10))


def true_labels() -> dict[str, str]:
    """Those of the month that is re-checked, by their rows' ids."""
    return dict(_harvest(11)[["crate_slot", LABEL]].to_numpy())


def _harvest(month: int, shares: tuple[float, ...] = _USUAL_SHARES) -> pd.DataFrame:
    rng = stream(month, "harvest")
    kinds = rng.choice(len(_FRUITS), _ROWS, p=shares)
    table = pd.DataFrame({"crate_slot": [f"{month:02}-{row:04}" for row in range(_ROWS)]})
    for name, (means, deviation) in _MEASUREMENTS.items():
        table[name] = np.abs(rng.normal(np.array(means)[kinds], deviation)).round(1)
    table["labeller"] = rng.choice(_LABELLERS, _ROWS)
    table[LABEL] = _FRUITS[kinds]
    return table


def _with_careless_labeller(table: pd.DataFrame) -> pd.DataFrame:
    rng = stream(0, "careless labeller")
    is_guessed = (table["labeller"] == _LABELLERS[2]) & (rng.random(len(table)) < _CARELESS_SHARE)
    return table.assign(**{LABEL: table[LABEL].mask(is_guessed, rng.choice(_FRUITS, len(table)))})
