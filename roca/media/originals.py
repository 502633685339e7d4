"""What a delivery's items may be copies of."""

from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa

# The name of the list in which a version keeps its signatures.
SIGNATURE_LIST = "signatures"


class Originals(Protocol):
    """It is sent to a worker, so it holds only the way to its signatures where it can."""

    @property
    def name(self) -> str:
        """What a sentence calls it."""

    @property
    def rows(self) -> int: ...

    def signatures(self) -> pa.Table | None:
        """The columns `file` and `row`, and the signatures under the name `image` or `text`. None if they are gone."""


@dataclass(frozen=True)
class HeldOriginals:
    name: str
    table: pa.Table

    @property
    def rows(self) -> int:
        return self.table.num_rows

    def signatures(self) -> pa.Table:
        return self.table
