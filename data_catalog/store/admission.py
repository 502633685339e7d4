"""Which versions may tell what is usual, and whose gates still stand."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass

from data_catalog.sources.settings import DeliveryKind
from data_catalog.store.history import History
from roca.checks.gate import failed
from roca.features.labels import natural_order
from roca.gates import Gates
from roca.report.model import VersionSummary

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


def admitted_versions(history: History, gates: Gates | None) -> Iterator[VersionSummary]:
    """Yield, newest first, those that were not rejected and passed their gates, and those that someone accepted.

    A version that failed a gate is held to `gates`, if there are any, since the gate may have been relaxed.
    """
    judged_again = 0
    for version in reversed(history.all()):
        if version.accepted or (version.passed and version.decision != "reject"):
            yield version
        elif version.decision != "reject" and gates is not None and judged_again < _MAX_JUDGED_AGAIN:
            judged_again += 1
            report = history.report_if_whole(version)
            if report and not failed(report.evaluate(gates)):
                yield version


def standing_versions(history: History, kind: DeliveryKind) -> list[VersionSummary]:
    """The newest delivery's version. If its direction was not tested, the last one's that was follows.

    So neither a backfill of an old partition nor a delivery without labels clears an alert.
    """
    versions = history.all()
    if kind == "partition":
        latest_of_each = {version.delivery or "": version for version in versions}
        versions = [latest_of_each[name] for name in sorted(latest_of_each, key=natural_order)]
    if not versions or versions[-1].is_tested:
        return versions[-1:]
    tested = [version for version in versions if version.is_tested]
    return [versions[-1], *tested[-1:]]
