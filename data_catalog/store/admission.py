"""Which versions may tell what is usual, and whose gates still stand."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from data_catalog.sources.settings import DeliveryKind
from data_catalog.store.history import History
from roca.findings.gate import DECISION_GATE, LABEL_GATE, failed
from roca.gates import Gates
from roca.report.model import Override, Report, VersionSummary
from roca.table.census import Census
from roca.table.labels import natural_order

# An identity that no delivery has.
NO_DELIVERY = object()
# Each costs the reading of a report, in every run.
_MAX_JUDGED_AGAIN = 30


@dataclass(frozen=True)
class Identity:
    """Tells whether two versions are of one delivery, which was audited again or corrected."""

    kind: DeliveryKind

    def of(self, name: str | None, stamps: Mapping[str, str]) -> Hashable:
        if self.kind == "partition":
            return name
        if self.kind == "new_files":
            return frozenset(stamps)
        return frozenset(stamps.items())

    def of_version(self, history: History, version: VersionSummary) -> Hashable:
        if self.kind == "partition" and version.delivery:
            return version.delivery
        record = history.delivery(version)
        if record is None or self.kind == "partition":
            return version.version
        return self.of(version.delivery, record.files)


def admitted_versions(
    versions: Sequence[VersionSummary], history: History, gates: Gates | None
) -> Iterator[VersionSummary]:
    """Yield, newest first, those that were not rejected and passed their gates, and those that someone accepted.

    A version that only a gate turned down is held to `gates`, if there are any, since the gate may have been relaxed.
    """
    judged_again = 0
    for version in reversed(versions):
        if not version.is_turned_down:
            yield version
        elif gates is not None and not _is_at_fault(version) and judged_again < _MAX_JUDGED_AGAIN:
            judged_again += 1
            report = history.report_if_whole(version)
            if report and not is_turned_down(report.held_to(gates)):
                yield version


def is_turned_down(report: Report) -> bool:
    return report.accepted is None and (report.decision == "reject" or bool(failed(report.gates)))


def _is_at_fault(version: VersionSummary) -> bool:
    """Whether it was rejected though no gate of the team's failed, so that no change of the gates can admit it."""
    return version.decision == "reject" and all(gate.name == DECISION_GATE for gate in version.failed_gates)


def failed_only_for_its_labels(version: VersionSummary) -> bool:
    """Whether the limit on wrong labels alone turned it down, so that its columns are as sound as any."""
    gates = {gate.name for gate in version.failed_gates} - {DECISION_GATE}
    return version.is_turned_down and gates == {LABEL_GATE} and not version.faulty_columns


def replaced_numbers(versions: Iterable[VersionSummary]) -> set[int]:
    """Those of the versions that came again, whole, as one of these."""
    return {each.redelivery.version for each in versions if each.redelivery and each.redelivery.is_whole}


def unresolved_versions(history: History, held: Collection[str]) -> list[VersionSummary]:
    """Those that were turned down, and are the last word on a partition or a file that the source still holds."""
    latest_of_each = {name: entry.summary for entry in history.index() for name in entry.covers or () if name in held}
    standing = {version.version: version for version in latest_of_each.values() if version.is_turned_down}
    return [standing[number] for number in sorted(standing.keys() - replaced_numbers(history.all()))]


def standing_versions(history: History, kind: DeliveryKind, held: Collection[str]) -> list[VersionSummary]:
    """The newest delivery's version. If its direction was not tested, the last one's that was follows.

    So neither a backfill of an old partition nor a delivery without labels clears an alert. Removing the delivery
    that was turned down does: `held` is what the source still holds.
    """
    versions = [
        entry.summary
        for entry in history.index()
        if not entry.covers or not entry.summary.is_turned_down or any(name in held for name in entry.covers)
    ]
    if kind == "partition":
        replaced = replaced_numbers(versions)
        latest_of_each = {version.delivery or "": version for version in versions}
        versions = [latest_of_each[name] for name in sorted(latest_of_each, key=natural_order)]
        versions = [version for version in versions if version.version not in replaced]
    if not versions or versions[-1].is_tested:
        return versions[-1:]
    tested = [version for version in versions if version.is_tested]
    return [versions[-1], *tested[-1:]]


def acceptance_of_same_rows(history: History, partition: str, census: Census) -> Override | None:
    """What someone said of the partition's last version, if its files have changed since but its rows have not."""
    last = next((each.summary for each in reversed(history.index()) if each.summary.delivery == partition), None)
    earlier = history.census(last) if last and last.accepted else None
    is_same = earlier and earlier.labelled_rows.has_same_rows_as(census.labelled_rows)
    return last.accepted if last and is_same else None
