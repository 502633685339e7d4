"""Find the version of which a delivery is the redelivery."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from data_catalog.sources.protocol import Delivery
from data_catalog.sources.settings import DeliveryKind
from data_catalog.store.admission import Identity, replaced_numbers
from data_catalog.store.history import History
from roca.errors import InputError
from roca.report.model import VersionSummary
from roca.returns.identities import IDENTITIES, Identities
from roca.returns.recognising import likeness
from roca.returns.redelivery import Replaced
from roca.table.dataset import Dataset

# Each costs the reading of its identities. Those that were accepted with a few listed rows seldom come again.
_FAULTY_SEARCHED = 10
_OTHERS_SEARCHED = 3
# With a smaller share of the rows, it is only a part that came again. Half of a doubled delivery is all of it.
_WHOLE = 0.4


@dataclass(frozen=True)
class RedeliverySearch:
    history: History
    # Oldest first.
    versions: Sequence[VersionSummary]
    kind: DeliveryKind
    source: str
    delivery: Delivery
    dataset: Dataset

    def find(self) -> Replaced | None:
        namesake = self._namesake()
        record = self.history.delivery(namesake) if namesake else None
        if namesake and record and record.files == self.delivery.stamps:
            # The same files are only audited again, so they replace what they replaced then.
            return self.as_for(namesake)
        if namesake and record:
            is_whole = self.kind == "partition" or record.files.keys() <= self.delivery.stamps.keys()
            has_more_files = self.kind == "new_files" and record.files.keys() < self.delivery.stamps.keys()
            found = self._load(namesake)
            return found and replace(found, is_whole=is_whole, leaves_baseline=has_more_files)
        return next(filter(None, map(self._by_its_rows, self._candidates())), None)

    def as_for(self, version: VersionSummary) -> Replaced | None:
        """The one that this version replaced."""
        link = version.redelivery
        earlier = next((each for each in self.versions if link and each.version == link.version), None)
        found = self._load(earlier) if earlier else None
        if link is None or found is None:
            return None
        return replace(found, is_whole=link.is_whole, leaves_baseline=link.leaves_baseline, is_guessed=link.is_guessed)

    def named(self, number: int) -> Replaced:
        version = self.history.summary(number)
        found = self._load(version)
        if found is None:
            raise InputError(
                f"Nothing can be held against {version.title}: it has another label, or its rows were pruned or "
                "never kept. Leave out --replaces."
            )
        return replace(found, is_whole=self._is_whole(version), leaves_baseline=self._is_whole(version))

    def _namesake(self) -> VersionSummary | None:
        """The last version of the same partition or files. A snapshot has one only while its files are unchanged."""
        identity = Identity(self.kind)
        own = identity.of(self.delivery.name, self.delivery.stamps)
        if self.kind == "snapshot":
            recent = reversed(self.versions[-_FAULTY_SEARCHED:])
            return next((each for each in recent if identity.of_version(self.history, each) == own), None)
        known = {version.version for version in self.versions}
        for entry in reversed(self.history.index()):
            if entry.summary.version in known and not self.delivery.covers.keys().isdisjoint(entry.covers or ()):
                return entry.summary
        return None

    def _candidates(self) -> list[VersionSummary]:
        replaced = replaced_numbers(self.versions)
        standing = [each for each in reversed(self.versions) if each.version not in replaced and each.returns]
        faulty = [each for each in standing if _is_faulty(each)][:_FAULTY_SEARCHED]
        # Another partition that repeats a sound one was sent twice, whatever was changed in it.
        others = [each for each in standing if each.returns and each.returns.rows and self.kind != "partition"]
        return [each for each in standing if each in faulty or each in others[:_OTHERS_SEARCHED]]

    def _by_its_rows(self, version: VersionSummary) -> Replaced | None:
        found = self._load(version)
        if found is None:
            return None
        like = likeness(self.dataset, found)
        if not like.is_alike or not (like.is_mended or _is_faulty(version)):
            return None
        if not self._is_whole(version):
            return replace(found, is_whole=False, is_guessed=True) if like.is_only_asked and like.is_mended else None
        if self.kind == "snapshot" and self.history.report(version).dataset.source == self.source:
            # The next snapshot repeats the rows by nature, and may be held against them.
            return replace(found, leaves_baseline=like.is_mended and _is_faulty(version))
        return replace(found, leaves_baseline=True, is_guessed=True)

    def _is_whole(self, version: VersionSummary) -> bool:
        return self.dataset.summary.rows >= _WHOLE * version.rows

    def _load(self, version: VersionSummary) -> Replaced | None:
        with self.history.noting_damage():
            identities = self.history.rows(version, IDENTITIES)
            reasons = self.history.reasons(version) if identities else None
            if identities is None or reasons is None:
                return None
            report = self.history.report(version)
            if report.dataset.label != self.dataset.summary.label:
                return None
            problems = report.problems
            if version.accepted:
                notes = [problem.model_copy(update={"decision": "accept"}) for problem in problems]
                problems = [] if version.accepted.with_rows else notes
            top_ups = [each.title for each in self.versions if each.tops_up == version.version]
            return Replaced(
                version.version, version.title, Identities.of_table(identities), reasons, problems, top_ups=top_ups
            )
        return None


def identities_by_title(history: History, title: str) -> Identities | None:
    version = next((each for each in history.all() if each.title == title), None)
    with history.noting_damage():
        table = history.rows(version, IDENTITIES) if version else None
        return None if table is None else Identities.of_table(table)
    return None


def _is_faulty(version: VersionSummary) -> bool:
    """Whether something of it was to go back, and not only as a note."""
    grave = {kind for kind, decision in version.problem_kinds.items() if decision != "accept"} - {"drift"}
    return bool(grave) and version.returns is not None and version.returns.plan != "take"
