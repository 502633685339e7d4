"""Find each row of a version in its redelivery, whatever their order."""

import numpy as np
import pandas as pd

from roca.returns.identities import LABEL_CELL

NO_PARTNER = -1
# An id or a position alone pairs new rows with old ones too. The pairs are real if their labels nearly all agree.
_WITNESSES = 10
_AGREEING = 0.98


def find_partners(old: pd.DataFrame, new: pd.DataFrame, is_asked: np.ndarray) -> np.ndarray:
    """Each old row's position among the new ones, or NO_PARTNER. Both are as `identify` gives them.

    The surest likeness is tried first. Rows without ids that nothing else pairs are taken in their order.
    """
    cells = [name for name in old.columns if name.startswith("cell")]
    has_id = old["id"].to_numpy() != 0
    partners = np.full(len(old), NO_PARTNER)
    is_free = np.ones(len(new), bool)

    def pair(own: np.ndarray, others: np.ndarray, is_weak: bool) -> None:
        witnesses = ~is_asked[own]
        if is_weak and cells and witnesses.sum() >= _WITNESSES:
            agree = old[LABEL_CELL].to_numpy()[own] == new[LABEL_CELL].to_numpy()[others]
            if agree[witnesses].mean() < _AGREEING:
                return
        partners[own] = others
        is_free[others] = False

    # Of twins, the one that nobody asked for is the one that stayed.
    in_turn = np.argsort(is_asked, kind="stable")
    # Ids alone come late, since a vendor who removes rows may number the others anew.
    for names in (["id", "rest", *cells], ["id", "rest"], ["rest", *cells], ["id"], ["rest"]):
        own = in_turn[partners[in_turn] == NO_PARTNER]
        if names in (["id", "rest"], ["id"]):
            own = own[has_id[own]]
        pairs = _numbered(old, own, names).merge(_numbered(new, np.flatnonzero(is_free), names), on=[*names, "turn"])
        pair(pairs["position_x"].to_numpy(), pairs["position_y"].to_numpy(), is_weak=names == ["id"])

    own = np.flatnonzero((partners == NO_PARTNER) & ~has_id)
    free = np.flatnonzero(is_free)
    if len(own) == len(free):
        pair(own, free, is_weak=True)
    elif (~is_asked[own]).sum() < max(_WITNESSES, is_asked[own].sum()):
        own = own[is_asked[own]][: len(free)]
        pair(own, free[: len(own)], is_weak=False)
    return partners


def _numbered(rows: pd.DataFrame, positions: np.ndarray, names: list[str]) -> pd.DataFrame:
    """Twins are told apart by their turn."""
    chosen = rows[names].iloc[positions]
    return chosen.assign(turn=chosen.groupby(names, sort=False).cumcount(), position=positions)
