"""Take over from the runs of a data set that were killed, and make way for one that is at work."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from data_catalog.sources.protocol import Delivery
from data_catalog.storage.scratch import Scratch
from data_catalog.store.leftovers import abandoned_staging
from data_catalog.store.runs import Marker, Run, clear_run, read_markers
from flows.run.intake import Intake
from flows.run.scratch import clear_everywhere
from flows.run.supervisor import Supervisor
from roca.runtime.executor import Executor

# Once may be chance. A delivery during which so many runs in a row died is probably what kills them.
_SUSPICIOUS_DEATHS = 2
# In which a run that has reached its time limit gives the delivery up by itself.
_GRACE = timedelta(minutes=10)


@dataclass(frozen=True)
class OtherRuns:
    at_work: list[Marker]
    # Alive, but far past the time limit.
    stuck: list[Marker]
    killed: list[Marker]


def find_other_runs(intake: Intake) -> OtherRuns:
    markers = read_markers(intake.store, intake.job.name)
    alive = [marker for marker in markers if marker.is_alive()]
    too_early = datetime.now(UTC) - timedelta(hours=intake.job.entry.timeout_hours) - _GRACE
    return OtherRuns(
        at_work=[marker for marker in alive if marker.advanced_at >= too_early],
        stuck=[marker for marker in alive if marker.advanced_at < too_early],
        killed=[marker for marker in markers if marker not in alive],
    )


def stuck_sentence(marker: Marker) -> str:
    host, *_ = marker.machine.split()
    return (
        f"Another run, process {marker.pid} on {host}, has not advanced since "
        f"{marker.advanced_at:%Y-%m-%d %H:%M} UTC. Stop it. This run does its work."
    )


def successor(intake: Intake, killed: Sequence[Marker], supervisor: Supervisor) -> Run:
    """This run, not yet started. Its marker carries on what the killed ones knew."""
    deaths: Counter[str] = Counter()
    for marker in killed:
        deaths.update(marker.deaths)
        if marker.delivery:
            deaths[marker.delivery] += 1
    marker = Marker(
        dataset=intake.job.name,
        # A run that takes over finds this one's scratch folders by the id.
        id=intake.scratch.run,
        flow_runs=list(supervisor.flow_runs),
        told_until=min([intake.last_version, *(marker.told_until for marker in killed if intake.job.is_entry)]),
        deaths=deaths,
    )
    return Run(intake.store, marker)


def clean_up_after(killed: Sequence[Marker], executor: Executor, intake: Intake, supervisor: Supervisor) -> None:
    for marker in killed:
        during = f" while it audited {marker.delivery}" if marker.delivery else ""
        sentence = (
            f"The run that began at {marker.started_at:%Y-%m-%d %H:%M} UTC was cut off{during}. "
            "This run takes over what it left."
        )
        executor.say(sentence)
        supervisor.report_death(marker, sentence)
        if intake.arrivals.pending:
            clear_everywhere(executor, Scratch(marker.id))
        else:
            # No cluster is started for this alone.
            Scratch(marker.id).clear()
        clear_run(intake.store, marker)
    for leftover in abandoned_staging(intake.store):
        leftover.remove()


def in_safe_order(deliveries: Sequence[Delivery], run: Run) -> list[Delivery]:
    """Oldest first, except that one which may kill the process must not hold back the others."""
    deaths = run.marker.deaths
    return sorted(deliveries, key=lambda delivery: deaths.get(delivery.name or "", 0) // _SUSPICIOUS_DEATHS)
