"""The pages above the reports: how a version stands now, a data set's history, and the index of the store."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from roca.checks.change.accounts import CHANGES
from roca.findings.certainty import in_words
from roca.findings.gate import AGE_GATE, DECISION_GATE
from roca.recheck.wording import recheck_sentence, verdict_sentence
from roca.report.command import version_command
from roca.report.model import VersionSummary
from roca.report.status import Status
from roca.report.templating import render
from roca.report.timeline import Timeline
from roca.returns.wording import redelivery_sentence

_MAX_VERSIONS_PLOTTED = 250
_MAX_FAILURES_SHOWN = 5
_NO_DECISION = "This version was stored before RoCA made decisions."


class Remark(NamedTuple):
    # "reject", "review" or "accept" gives it a colour and a sign, and "note" neither.
    tone: str
    title: str
    text: str
    # The version that it is about, where that is not the one beside it.
    version: int | None = None
    # The page of a re-check, from the data set's folder.
    recheck_page: str | None = None


@dataclass(frozen=True)
class DataSetState:
    """One line of the index."""

    name: str
    # That of the newest delivery. None if none could be audited yet.
    version: VersionSummary | None
    status: Status
    # Earlier deliveries that were turned down, and that nobody has replaced, removed or accepted.
    unresolved: Sequence[VersionSummary] = ()

    def remarks(self, now: datetime) -> list[Remark]:
        of_version = version_remarks(self.version) if self.version else []
        return status_remarks(self.status, now) + unresolved_remarks(self.unresolved) + of_version


def status_remarks(status: Status, now: datetime) -> list[Remark]:
    remarks = [Remark("reject", "Not audited", failure) for failure in status.failures[:_MAX_FAILURES_SHOWN]]
    if len(status.failures) > len(remarks):
        remarks.append(Remark("reject", "Not audited", f"{len(status.failures) - len(remarks):,} more deliveries."))
    if status.is_late_at(now):
        text = "No complete delivery has arrived."
        if status.due_at:
            text = f"The next delivery was due by {status.due_at:%Y-%m-%d %H:%M} UTC."
        remarks.append(Remark("review", "Late", text))
    return remarks


def unresolved_remarks(versions: Sequence[VersionSummary]) -> list[Remark]:
    remarks = []
    for version in versions[-_MAX_FAILURES_SHOWN:]:
        tone = "review" if version.decision == "review" else "reject"
        title = f"{version.title} is still {'to be reviewed' if tone == 'review' else 'rejected'}"
        remarks.append(Remark(tone, title, version.cause or "A gate failed.", version.version))
    if len(versions) > len(remarks):
        remarks.append(Remark("reject", "Also unresolved", f"{len(versions) - len(remarks):,} older deliveries."))
    return remarks


def version_remarks(version: VersionSummary, redeliveries: Sequence[VersionSummary] = ()) -> list[Remark]:
    """Its decision, and whatever else there is to say. A healthy version has only the decision."""
    remarks = _decision_remarks(version)
    if version.redelivery:
        remarks.append(
            Remark("note", "Redelivery", redelivery_sentence(version.redelivery), version.redelivery.version)
        )
    for later in redeliveries:
        title = "Replaced" if later.redelivery and later.redelivery.is_whole else "Partly sent again"
        remarks.append(Remark("note", title, f"The decision on {later.title} is {later.decision}.", later.version))
    if version.recheck:
        result = version.recheck.result
        measured = recheck_sentence(result)
        is_said = any(measured in remark.text for remark in remarks)
        text = verdict_sentence(result) if is_said else f"{measured} {verdict_sentence(result)}"
        remarks.append(Remark("note", "Re-checked", text, recheck_page=f"rechecks/{version.folder}/result.html"))
    return remarks


def _decision_remarks(version: VersionSummary) -> list[Remark]:
    if version.accepted:
        was = f" It was marked {version.decision}. {version.cause}" if version.cause else ""
        return [Remark("accept", f"Accepted on {version.accepted.accepted_at:%Y-%m-%d}", version.accepted.reason + was)]
    change = f"{CHANGES[version.change].capitalize()}." if version.change and version.change != "none" else ""
    # The decision says what the one gate would, and the status what the other would.
    gates = [gate for gate in version.failed_gates if gate.name not in (DECISION_GATE, AGE_GATE)]
    remarks = []
    if version.decision is None:
        remarks = [Remark("note", "No decision", f"{_NO_DECISION} {change}")]
    elif version.decision != "accept" or not gates:
        remarks = [Remark(version.decision, version.decision.capitalize(), version.cause or change)]
    gates = [gate for gate in gates if gate.detail not in (version.cause or "")]
    remarks += [Remark("reject", f"The gate {gate.name} failed", gate.detail) for gate in gates]
    if not version.passed and not version.failed_gates:
        remarks.append(Remark("reject", "A gate failed", "The report says which."))
    return remarks


def direction_text(version: VersionSummary) -> str:
    if not version.is_tested:
        return "not tested"
    probability = version.anticausal_probability
    if probability is None or not version.follows_probability:
        return version.verdict.replace("_", " ")
    return in_words(probability)


def redeliveries_by_version(versions: Sequence[VersionSummary]) -> dict[int, list[VersionSummary]]:
    found: dict[int, list[VersionSummary]] = {version.version: [] for version in versions}
    for version in versions:
        if version.redelivery:
            found.get(version.redelivery.version, []).append(version)
    return found


def version_pages(name: str, versions: Sequence[VersionSummary], with_lists: Collection[int]) -> dict[int, str]:
    """A report never changes, so these carry what came later. Only the versions `with_lists` have rows to download."""
    redeliveries = redeliveries_by_version(versions)
    pages = {}
    for previous, version, following in zip([None, *versions], versions, [*versions[1:], None], strict=False):
        later = redeliveries[version.version]
        successor = next((each for each in later if each.redelivery and each.redelivery.is_whole), None)
        pages[version.version] = render(
            "version.html",
            name=name,
            version=version,
            previous=previous,
            following=following,
            successor=successor,
            remarks=version_remarks(version, later),
            has_list=version.version in with_lists,
            export=version_command("export", name, version.version, version.store_flags, "--to", "FOLDER"),
            direction_text=direction_text,
        )
    return pages


def history_page(name: str, versions: Sequence[VersionSummary], status: Status, now: datetime) -> str:
    plotted = versions[-_MAX_VERSIONS_PLOTTED:]
    return render(
        "history.html",
        name=name,
        versions=versions,
        plotted=len(plotted),
        timeline=Timeline(plotted) if len(plotted) > 1 else None,
        redeliveries=redeliveries_by_version(versions),
        remarks=status_remarks(status, now) + unresolved_remarks(status.unresolved_among(versions)),
        version_remarks=version_remarks,
        direction_text=direction_text,
    )


def index_page(standings: Sequence[DataSetState], now: datetime) -> str:
    def tones(standing: DataSetState) -> set[str]:
        return {remark.tone for remark in standing.remarks(now)}

    by_name = sorted(standings, key=lambda standing: standing.name)
    grave = [standing for standing in by_name if "reject" in tones(standing)]
    doubtful = [standing for standing in by_name if tones(standing) & {"reject", "review"} == {"review"}]
    others = [standing for standing in by_name if not tones(standing) & {"reject", "review"}]
    return render("index.html", urgent=grave + doubtful, others=others, now=now, direction_text=direction_text)
