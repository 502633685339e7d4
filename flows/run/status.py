"""Tell the store's pages what a run of a catalog entry found: deliveries that are late, or could not be audited."""

import contextlib
from collections.abc import Iterator
from datetime import UTC, timedelta

from data_catalog.catalog.jobs import Job
from data_catalog.catalog.secrets import ReadBlock
from data_catalog.store.pages import record_status
from flows.run.intake import Intake
from flows.run.outcome import Outcome
from roca.errors import InputError
from roca.findings.gate import AGE_GATE
from roca.report.status import Backfill, Status

_MAX_FAILURES = 100


def record_run(job: Job, outcome: Outcome, intake: Intake | None = None, read_block: ReadBlock | None = None) -> None:
    """`intake` is None where not even the source could be listed. A one-off command is nobody's schedule."""
    if not job.is_entry and job.entry.delivery.kind == "snapshot":
        return
    # The run reports its own failure, which may well be that of the store.
    with contextlib.suppress(InputError, OSError):
        store = intake.store if intake else job.open_store(read_block)
        history = store.dataset(job.name)
        known = _of_arrivals(intake, outcome) if intake else history.status()
        # A library's message may quote a secret that was typed as it is, and these pages are kept.
        failures = [failure.sentence(with_details=False) for failure in outcome.failures[-_MAX_FAILURES:]]
        record_status(store, history, known.model_copy(update={"failures": failures}))


@contextlib.contextmanager
def recording_refusal(job: Job) -> Iterator[None]:
    """For input that is refused before the run starts."""
    try:
        yield
    except InputError as error:
        record_run(job, Outcome.of_failure(job.name, error))
        raise


def _of_arrivals(intake: Intake, outcome: Outcome) -> Status:
    hours = intake.job.entry.gates.max_age_hours
    due_at = None
    if hours and (delivered := intake.last_delivered):
        # A limit that lies beyond the calendar is never reached.
        with contextlib.suppress(OverflowError):
            due_at = (delivered + timedelta(hours=hours)).astimezone(UTC)
    latest = intake.history.latest_number()
    backfill = None
    if outcome.newest_version and outcome.newest_version != latest:
        backfill = Backfill(version=latest, newest=outcome.newest_version)
    is_late = any(gate.name == AGE_GATE for gate in outcome.failed_gates)
    newest = outcome.newest_version or latest
    unresolved = [report.version for report in outcome.unresolved if report.version != newest]
    if not outcome.judged and outcome.failures:
        # The run never got as far as judging them.
        unresolved = intake.history.status().unresolved
    return Status(
        due_at=due_at, is_late=is_late, backfill=backfill, unresolved=unresolved, damage=sorted(intake.history.damage)
    )
