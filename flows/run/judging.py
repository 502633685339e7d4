"""Gather the gates that fail a run. A delivery that was turned down fails every run until it is resolved."""

from data_catalog.storage.errors import Damaged
from data_catalog.store.admission import is_turned_down, standing_versions, unresolved_versions
from flows.run.intake import Intake
from flows.run.outcome import Outcome
from roca.findings.gate import GateResult, failed
from roca.report.model import Report


def judge(intake: Intake, age: list[GateResult], told_until: int, outcome: Outcome) -> None:
    """Fill in the outcome's gates. Nobody has been told yet of the versions after `told_until`."""
    judged = {report.version: report for report in outcome.published}
    try:
        if intake.job.is_entry:
            _add_newest_versions(intake, age, told_until, outcome, judged)
        _add_unresolved_versions(intake, outcome, judged)
    finally:
        # What this run published counts even if the store fails now.
        outcome.judged = [judged[number] for number in sorted(judged)]
        own_gates = [gate for report in outcome.judged for gate in report.gates if gate not in age]
        outcome.failed_gates = failed(age + own_gates)


def _add_newest_versions(
    intake: Intake, age: list[GateResult], told_until: int, outcome: Outcome, judged: dict[int, Report]
) -> None:
    history = intake.history
    gates = intake.job.entry.gates
    standing = standing_versions(history, intake.job.entry.delivery.kind, intake.arrivals.held)
    outcome.newest_version = standing[0].version if standing else None
    # These are the versions of a racing run, and those that a killed run never told of.
    untold = [version for version in history.after(told_until) if not version.passed and version not in standing]
    for version in untold:
        if version.version not in judged:
            with history.noting_damage():
                judged[version.version] = history.report(version).held_to(gates, age)
    for version in standing:
        if version.version in judged:
            continue
        try:
            judged[version.version] = history.report(version).held_to(gates, age)
        except Damaged as error:
            raise Damaged(f"{error} So its gates cannot be checked. --force audits the last delivery again.") from None
        outcome.standing = outcome.standing or judged[version.version]


def _add_unresolved_versions(intake: Intake, outcome: Outcome, judged: dict[int, Report]) -> None:
    history = intake.history
    for version in unresolved_versions(history, intake.arrivals.held):
        report = history.report_if_whole(version)
        if report is None:
            continue
        # The age of the newest delivery says nothing of this one.
        report = report.held_to(intake.job.entry.gates)
        if is_turned_down(report):
            outcome.unresolved.append(report)
            judged.setdefault(version.version, report)
