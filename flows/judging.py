"""Gather the gates that fail a run. Those of an entry's newest delivery keep failing until a better one arrives."""

from data_catalog.storage_errors import Damaged
from data_catalog.store.admission import standing_versions
from flows.intake import Intake
from flows.outcome import Outcome
from roca.checks.gate import GateResult, failed
from roca.report.model import Report, VersionSummary


def judge(intake: Intake, age: list[GateResult], told_until: int, outcome: Outcome) -> None:
    """Fill in the outcome's gates. Nobody has been told yet of the versions after `told_until`."""
    judged = {report.version: report for report in outcome.published}
    try:
        if intake.job.is_entry:
            _add_stored_versions(intake, age, told_until, outcome, judged)
    finally:
        # What this run published counts even if the store fails now.
        outcome.judged = list(judged.values())
        own_gates = [gate for report in outcome.judged for gate in report.gates if gate not in age]
        outcome.failed_gates = failed(age + own_gates)


def _add_stored_versions(
    intake: Intake, age: list[GateResult], told_until: int, outcome: Outcome, judged: dict[int, Report]
) -> None:
    history = intake.history
    standing = standing_versions(history, intake.job.entry.delivery.kind)
    outcome.newest_version = standing[0].version if standing else None
    # Those of a racing run, and those that a killed run never told of.
    untold = [version for version in history.after(told_until) if not version.passed and version not in standing]
    for version in untold:
        if version.version not in judged:
            with history.noting_damage():
                judged[version.version] = _evaluated_again(intake, version, age)
    for version in standing:
        if version.version in judged:
            continue
        try:
            judged[version.version] = _evaluated_again(intake, version, age)
        except Damaged as error:
            raise Damaged(f"{error} So its gates cannot be checked. --force audits the last delivery again.") from None
        outcome.standing = outcome.standing or judged[version.version]


def _evaluated_again(intake: Intake, version: VersionSummary, age: list[GateResult]) -> Report:
    report = intake.history.report(version)
    return report.model_copy(update={"gates": report.evaluate(intake.job.entry.gates) + age})
