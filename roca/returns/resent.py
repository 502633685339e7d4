"""Find the very rows that earlier deliveries held, by the hashes that those keep for their redeliveries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from roca.returns.identities import Identities, contents_of, identify
from roca.settings import Role
from roca.table.row_set import RowSet
from roca.table.scan import Rows, Scanner


@dataclass(frozen=True)
class ResentRows(Scanner[RowSet]):
    """A row with another label may be a correction, and does not count."""

    # The sorted hashes of the earlier rows, by the columns that were watched in them.
    known: dict[tuple[tuple[str, Role], ...], np.ndarray]
    reads_unlabelled: ClassVar[bool] = True

    @classmethod
    def of(cls, earlier: Sequence[Identities | None]) -> Self | None:
        """None unless every row of every such delivery is known."""
        known: dict[tuple[tuple[str, Role], ...], np.ndarray] = {}
        for identities in earlier:
            if identities is None or identities.coverage < 1:
                return None
            watched = tuple(identities.watched.items())
            known[watched] = np.union1d(known.get(watched, np.empty(0, np.uint64)), contents_of(identities.rows))
        return cls(known)

    def start(self) -> RowSet:
        return RowSet()

    def add(self, tally: RowSet, rows: Rows) -> None:
        for watched, hashes in self.known.items():
            own = contents_of(identify(rows.table, rows.rounded_hashes, rows.summary, dict(watched)))
            tally.add(rows.places[hashes.take(np.searchsorted(hashes, own), mode="clip") == own])
