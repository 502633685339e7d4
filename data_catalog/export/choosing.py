"""Which versions a training job may read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from data_catalog.store.admission import admitted_versions
from data_catalog.store.history import History
from roca.gates import Gates
from roca.report.model import Report, VersionSummary


@dataclass(frozen=True)
class Lineage:
    """It tells which versions hold the same rows, in an older and a newer state."""

    history: History
    versions: Sequence[VersionSummary]
    # The partition or the files of each version. That of a snapshot is its source.
    holdings: dict[int, frozenset[str]]

    @classmethod
    def of(cls, history: History) -> "Lineage":
        holdings = {}
        entries = history.index()
        for entry in entries:
            report = None if entry.covers else history.report_if_whole(entry.summary)
            holdings[entry.summary.version] = frozenset([report.dataset.source] if report else entry.covers or ())
        return cls(history, [entry.summary for entry in entries], holdings)

    def successors(self, version: VersionSummary) -> list[VersionSummary]:
        """The later versions that hold its rows again, directly or through one another."""
        numbers = {version.version}
        held = set(self.holdings[version.version])
        found = []
        for later in (each for each in self.versions if each.version > version.version):
            link = later.redelivery
            own = self.holdings[later.version]
            is_top_up = link is not None and link.is_guessed and not link.is_whole and link.version in numbers
            if (link and link.is_whole and link.version in numbers) or not (is_top_up or held.isdisjoint(own)):
                numbers.add(later.version)
                held |= own
                found.append(later)
        return found

    def admitted(self, gates: Gates | None) -> tuple[list[VersionSummary], list[str]]:
        """The last admitted version of each delivery, oldest first. Also says why others were left out."""
        chosen: list[VersionSummary] = []
        left_out = []
        admitted = {version.version for version in admitted_versions(self.versions, self.history, gates)}
        passed = set()
        for version in reversed(self.versions):
            successors = self.successors(version)
            newer = [each for each in successors if each.version in passed]
            if newer:
                if self._has_more_files(version, successors):
                    left_out.append(f"{version.title} is left out: some of its files have come again.")
            elif version.version not in admitted or _is_in_doubt(version, self.history):
                if not successors:
                    left_out.append(f"{version.title} is left out until it is mended or accepted.")
            elif any(each.fingerprint == version.fingerprint for each in successors):
                left_out.append(f"{version.title} is left out: a later audit of the same rows turned them down.")
            else:
                passed.add(version.version)
                chosen.append(version)
        return [each for each in reversed(chosen) if not self._is_spare(each, passed)], left_out[::-1]

    def _is_spare(self, version: VersionSummary, passed: Collection[int]) -> bool:
        """Whether it is a top-up, whose rows the version that it tops up supplies by now."""
        link = version.redelivery
        topped = next((each for each in self.versions if each.version == version.tops_up), None)
        if link is None or topped is None or not link.is_guessed:
            return False
        has_its_rows = topped.version in passed and topped.accepted is not None and topped.accepted.with_rows
        return has_its_rows or any(
            each.version in passed and each.version > version.version for each in self.successors(topped)
        )

    def _has_more_files(self, version: VersionSummary, successors: Sequence[VersionSummary]) -> bool:
        is_linked = any(each.redelivery and each.redelivery.is_whole for each in successors)
        again = frozenset().union(*(self.holdings[each.version] for each in successors))
        return not is_linked and not self.holdings[version.version] <= again


def _is_in_doubt(version: VersionSummary, history: History) -> bool:
    """Whether a fault is suspected in rows that no list holds."""
    return version.decision == "review" and not version.accepted and _may_spoil_unlisted_rows(history.report(version))


def _may_spoil_unlisted_rows(report: Report) -> bool:
    # Without a baseline, nothing has even told whether the rows came before.
    if any(problem.kind == "no_baseline" for problem in report.problems):
        return True
    if report.acceptance and report.acceptance.returns:
        return any(each.decision != "accept" and each.reach in ("beyond", "all") for each in report.problems)
    return any(problem.spoils_rows for problem in report.problems)
