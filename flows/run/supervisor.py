"""What a run's surroundings do for it, beyond running its steps."""

import contextlib
from collections.abc import Sequence

from data_catalog.catalog.secrets import ReadBlock
from data_catalog.store.runs import Marker
from flows.run.outcome import Outcome
from roca.report.model import Report


class Supervisor:
    """That of `--in-process`, which has nobody to tell. `flows.server.supervisor` has the flow's."""

    read_block: ReadBlock | None = None
    # Prefect's ids of the runs that end with this process.
    flow_runs: Sequence[str] = ()
    # Then nobody waits for its answer, and it may leave the work to a run that is at it already.
    is_scheduled = False

    def time_limit(self) -> contextlib.AbstractContextManager[None]:
        """For the listing, or for one delivery."""
        return contextlib.nullcontext()

    def announce(self, report: Report) -> None:
        """A version was published."""

    def report_death(self, killed: Marker, sentence: str) -> None:
        """An earlier run never finished."""

    def conclude(self, outcome: Outcome) -> bool:
        """The run is over. Gives False if a later run must tell of it, since not everyone could be told now."""
        return True
