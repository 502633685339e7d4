"""Audit a stored version's delivery again, against the baseline that it had. Nothing is published."""

import tempfile

from data_catalog.catalog.jobs import Job
from data_catalog.storage.locations import Location
from flows.run.delivery import examine
from flows.run.reopening import reopened
from roca.report.model import Report
from roca.runtime.executor import Executor


def reproduce(executor: Executor, job: Job, number: int) -> Report:
    with reopened(executor, job, number) as opened, tempfile.TemporaryDirectory() as staging:
        report = examine(executor, opened.intake, opened.pending, Location.of(staging)).report
    opened.check_same_rows(report.dataset)
    stored = opened.intake.history.report(opened.version.with_recheck(None))
    report = report.with_gates(stored.gates)
    warnings = list(report.warnings)
    if report.decision != stored.decision:
        warnings.append(
            f"The stored decision is {stored.decision}. Its baseline may have been pruned since, or RoCA upgraded."
        )
    return report.model_copy(update={"version": number, "location": stored.location, "warnings": warnings})
