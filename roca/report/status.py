"""What the last run of a catalog entry found, beyond its versions."""

from collections.abc import Iterable
from datetime import datetime

from pydantic import Field

from roca.report.model import VersionSummary
from roca.settings import Frozen


class Backfill(Frozen):
    """The latest version is of an old partition."""

    version: int
    newest: int = Field(description="The version of the newest partition.")


class Status(Frozen):
    """The default is that of a data set with nothing to report."""

    failures: list[str] = Field(default_factory=list, description="What could not be audited, and why.")
    due_at: datetime | None = Field(None, description="When the next delivery is late, by the gate on age.")
    is_late: bool = False
    backfill: Backfill | None = None
    unresolved: list[int] = Field(
        default_factory=list, description="The versions of earlier deliveries that were turned down, and still stand."
    )
    damage: list[str] = Field(default_factory=list, description="The damaged files of the store that it did without.")

    def unresolved_among(self, versions: Iterable[VersionSummary]) -> list[VersionSummary]:
        """`roca accept` resolves one without a run, and so can a re-check."""
        return [version for version in versions if version.version in self.unresolved and version.is_turned_down]

    def is_late_at(self, now: datetime) -> bool:
        """The entry's own runs may have stopped, so another data set's run can find it late too."""
        return self.is_late or (self.due_at is not None and self.due_at < now)
