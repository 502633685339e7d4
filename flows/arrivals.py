"""Audit all that has arrived for one data set, and hold its newest delivery to the gates."""

from collections.abc import Callable
from datetime import UTC, datetime

from data_catalog.catalog.jobs import Job
from data_catalog.catalog.secrets import ReadBlock
from data_catalog.store.admission import standing_versions
from flows.delivery import audit_delivery, check_store
from flows.intake import Intake, list_deliveries
from flows.outcome import Outcome
from flows.status import record_run
from roca.checks.gate import GateResult, failed
from roca.errors import InputError
from roca.executor import Executor
from roca.gates import check_age
from roca.report.model import Report


def audit_arrivals(
    executor: Executor,
    job: Job,
    checked_early: Intake | None = None,
    read_block: ReadBlock | None = None,
    announce: Callable[[Report], None] | None = None,
) -> Outcome:
    """Publish a version for each pending delivery. An error does not escape: it is part of the outcome."""
    outcome = Outcome(job.name)
    intake = None
    try:
        intake = executor.step("list-deliveries", list_deliveries, job, read_block, checked_early)
        for reason in intake.arrivals.waiting:
            executor.say(f"Waiting: {reason}")
        age = check_age(job.entry.gates, intake.last_delivered, datetime.now(UTC))
        _audit_pending(executor, intake, age, announce, outcome)
        _judge(intake, age, outcome)
    except Exception as error:
        outcome.error = error
    record_run(job, outcome, intake, read_block)
    return outcome


def _audit_pending(
    executor: Executor,
    intake: Intake,
    age: list[GateResult],
    announce: Callable[[Report], None] | None,
    outcome: Outcome,
) -> None:
    if not intake.arrivals.pending:
        latest = intake.history.latest_number()
        if latest:
            executor.say(f"Nothing has changed since version {latest}, so nothing was computed")
        return
    executor.step("check-store", check_store, executor, intake.store)
    for pending in intake.pending():
        try:
            report = audit_delivery(executor, intake, pending, age)
        except InputError as error:
            # One unreadable night must not hold back the nights after it. Every run tries it again.
            name = pending.reading.delivery.name
            named = InputError(f"{name}: {error}") if name else error
            outcome.unreadable.append(str(named))
            outcome.error = outcome.error or named
            continue
        outcome.published.append(report)
        if announce:
            executor.step("announce", announce, report)


def _judge(intake: Intake, age: list[GateResult], outcome: Outcome) -> None:
    """Gather the gates that fail. Those of an entry's newest delivery keep failing until a better one arrives."""
    outcome.judged = list(outcome.published)
    history = intake.history
    published = {report.version for report in outcome.published}
    standing = standing_versions(history, intake.job.entry.delivery.kind) if intake.job.is_entry else []
    outcome.newest_version = standing[0].version if standing else None
    for version in standing:
        if version.version not in published:
            report = history.report(version)
            report = report.model_copy(update={"gates": report.evaluate(intake.job.entry.gates) + age})
            outcome.standing = outcome.standing or report
            outcome.judged.append(report)
    own_gates = [gate for report in outcome.judged for gate in report.gates if gate not in age]
    outcome.failed_gates = failed(age + own_gates)
