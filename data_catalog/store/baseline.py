"""Choose what a new delivery is held against, and load it."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, islice

from data_catalog.secrets.hiding import hide
from data_catalog.store.admission import Identity, admitted_versions, failed_only_for_its_labels
from data_catalog.store.history import History
from data_catalog.store.originals import StoredOriginals
from data_catalog.store.seasons import same_season
from data_catalog.store.settings import CompareSettings
from data_catalog.store.upgrade import in_one_spelling, sizes_of_possible_ticks
from roca.checks.labels.check import LABELS
from roca.checks.subject import Earlier
from roca.decision.precedence import lasting_suspicions
from roca.errors import InputError
from roca.findings.certainty import Opinion
from roca.findings.problem import OF_LABELS, Problem
from roca.gates import Gates
from roca.media.copies import Copies
from roca.media.originals import SIGNATURE_LIST
from roca.report.model import Report, VersionSummary
from roca.settings import Case
from roca.study.baseline import BASELINE_SIZE, MIN_FOR_USUAL_RANGE, Baseline
from roca.study.batch import Batch
from roca.study.conventions import precedent_of
from roca.study.earlier_labels import EarlierLabels
from roca.study.levels import at_accepted_levels, sizes_in

# So many deliveries are remembered, to tell whether rows were sent before.
REMEMBERED = 36


@dataclass(frozen=True)
class Member:
    version: VersionSummary
    report: Report

    @property
    def suspicions(self) -> list[Problem]:
        return [] if self.version.accepted else lasting_suspicions(self.report.problems)

    @property
    def has_suspect_labels(self) -> bool:
        return any(problem.kind in OF_LABELS for problem in self.suspicions)

    @property
    def usual_copies(self) -> Copies | None:
        """Its counts of near copies, unless they were held against it."""
        copies = self.report.copies
        kinds = {problem.kind for problem in self.report.problems if problem.decision != "accept"}
        is_trusted = self.version.accepted or kinds.isdisjoint(("resent", "duplicates"))
        return copies if copies and copies.signed and is_trusted else None


@dataclass(frozen=True)
class BaselineChoice:
    # Oldest first.
    members: Sequence[Member]
    # The member that the tests of change and the gates use.
    reference: Member | None
    others: Sequence[VersionSummary]
    # Whether the reference is the new delivery itself. Pinning that is a way of accepting it.
    is_pinned_to_itself: bool = False
    # Whether labelled deliveries were admitted, though their reports may be damaged.
    has_history: bool = False
    # As in `Baseline`.
    accepted_error_rate: float = 0.0
    # The version that someone accepted last, before which no size is an anchor.
    last_accepted: int = 0


def choose_baseline(
    history: History,
    identity: Identity,
    new: Hashable,
    pinned: int | None,
    gates: Gates | None,
    as_for: VersionSummary | None = None,
    date: datetime | None = None,
    replaced: int | None = None,
) -> BaselineChoice:
    """Take the last deliveries that were admitted, other than the `new` one itself. `gates` are the entry's own.

    With `as_for`, the history is taken as it stood when that version was audited. With the new delivery's `date`,
    the one of a year before joins them. The version that it has `replaced` does not count.
    """
    versions = history.all() if as_for is None else history.before(as_for)
    versions = _without_replaced(versions, history, identity, replaced)
    admitted = _one_of_each_delivery(admitted_versions(versions, history, gates), history, identity, new)
    remembered = list(islice(admitted, REMEMBERED))
    labelled = _with_whole_reports(history, filter(_tells_what_is_usual, remembered))
    chosen = list(islice(labelled, BASELINE_SIZE))
    if pinned:
        reference: Member | None = _pinned_member(history, pinned)
    else:
        trusted_first = sorted(chosen, key=lambda member: member.has_suspect_labels)
        reference = next((member for member in chain(trusted_first, labelled) if member.version.is_tested), None)
    if reference and reference.version not in [member.version for member in chosen]:
        chosen = [*chosen[: BASELINE_SIZE - 1], reference]
    members = {member.version.version: member for member in chosen}

    def add(candidates: Iterable[VersionSummary], wanted: int) -> None:
        others = (version for version in candidates if version.version not in members and _tells_what_is_usual(version))
        for member in islice(_with_whole_reports(history, others), max(wanted, 0)):
            members[member.version.version] = member

    # However long a fault has been suspected, some deliveries without it remain to show it.
    beyond_doubt = (
        version for version in chain(remembered, admitted) if version.accepted or version.decision == "accept"
    )
    add(beyond_doubt, MIN_FOR_USUAL_RANGE - sum(not member.suspicions for member in chosen))
    if len(members) < MIN_FOR_USUAL_RANGE:
        # A strict limit on wrong labels must not leave one odd delivery to tell alone what is usual.
        only_noisy = filter(failed_only_for_its_labels, reversed(versions))
        taken = [identity.of_version(history, member.version) for member in members.values()]
        add(_one_of_each_delivery(only_noisy, history, identity, new, *taken), MIN_FOR_USUAL_RANGE - len(members))
    if date and (season := same_season(_since_last_change(versions, members), date)):
        add(_one_of_each_delivery(iter([season]), history, identity, new), wanted=1)
    vouched_for = [version for version in versions if version.accepted or version.version == pinned]
    within_limit = [version for version in versions if version.recheck and version.recheck.result.verdict == "met"]
    rates = [rate for each in (*vouched_for, *within_limit) for rate in (each.label_error_rate, each.gold_error_rate)]
    return BaselineChoice(
        members=[members[number] for number in sorted(members)],
        reference=members[reference.version.version] if reference else None,
        others=[version for version in remembered if version.version not in members],
        is_pinned_to_itself=reference is not None and identity.of_version(history, reference.version) == new,
        has_history=any(version.class_shares for version in remembered),
        accepted_error_rate=max(filter(None, rates), default=0.0),
        last_accepted=max((version.version for version in vouched_for), default=0),
    )


def _tells_what_is_usual(version: VersionSummary) -> bool:
    return bool(version.class_shares) and version.tops_up is None


def _without_replaced(
    versions: Sequence[VersionSummary], history: History, identity: Identity, replaced: int | None
) -> list[VersionSummary]:
    """A delivery that came again under another name counts once."""
    links = [each.redelivery for each in versions if each.redelivery]
    numbers = {replaced, *(link.version for link in links if link.leaves_baseline)}
    last_audits = [each for each in versions if each.version in numbers]

    def is_gone(version: VersionSummary) -> bool:
        """The same files may have been audited more than once before they were replaced."""
        alike = (
            last for last in last_audits if last.version >= version.version and last.fingerprint == version.fingerprint
        )
        return any(identity.of_version(history, last) == identity.of_version(history, version) for last in alike)

    return [each for each in versions if not is_gone(each)]


def _since_last_change(versions: Sequence[VersionSummary], members: Collection[int]) -> list[VersionSummary]:
    """The admitted versions, newest first. One from before an accepted change would bring its old level back."""
    changes = [
        each.version for each in versions if each.accepted and each.faulty_columns and each.version not in members
    ]
    return [
        version
        for version in reversed(versions)
        if version.version >= max(changes, default=0)
        and (version.accepted or (version.passed and version.decision != "reject"))
    ]


def _with_whole_reports(history: History, versions: Iterable[VersionSummary]) -> Iterator[Member]:
    for version in versions:
        report = history.report_if_whole(version)
        if report:
            yield Member(version, report)


def _pinned_member(history: History, number: int) -> Member:
    version = history.summary(number)
    if not version.is_tested:
        raise InputError(f"Version {number} of {history.name} has too few labels to be the reference.")
    return Member(version, history.report(version))


def _one_of_each_delivery(
    versions: Iterator[VersionSummary], history: History, identity: Identity, *taken: Hashable
) -> Iterator[VersionSummary]:
    seen = set(taken)
    for version in versions:
        delivery = identity.of_version(history, version)
        if delivery not in seen:
            seen.add(delivery)
            yield version


def load_baseline(
    history: History, choice: BaselineChoice, settings: CompareSettings, case: Case | None, snapshot_of: str | None
) -> Earlier:
    """Read the stored samples. `snapshot_of` is the source, where each of its deliveries is all of it."""
    if not choice.members:
        baseline = Baseline(why_unusable="their reports are damaged" if choice.has_history else None)
        return Earlier(baseline, declared=settings.direction, not_compared="No earlier version has passed its gates.")
    opinions = _opinions(choice, settings.reference)
    reference = choice.reference.report.as_reference().pooled_over(opinions) if choice.reference else None

    stored = {}
    for member in choice.members:
        with history.noting_damage():
            stored[member.version.version] = history.batch(member.version, member.report)
    all_batches = in_one_spelling(
        [stored.get(member.version.version) or _without_rows(member) for member in choice.members], case
    )
    overruled = {member.version.title: member.report.problems for member in choice.members if member.version.accepted}
    all_batches = at_accepted_levels(all_batches, overruled)
    batches = {
        member.version.version: batch
        for member, batch in zip(choice.members, all_batches, strict=True)
        if batch.sample.num_rows
    }
    precedent = replace(precedent_of(all_batches), sizes=sizes_of_possible_ticks(all_batches))
    known = Earlier(
        reference=reference,
        declared=settings.direction,
        opinions=opinions,
        precedent=precedent,
        originals=_originals(history, choice),
        copies=[copies for member in choice.members if (copies := member.usual_copies)],
    )
    censuses = {version.title: history.census(version) for version in choice.others}
    by_number = {version.version: censuses[version.title] for version in choice.others}
    by_number |= {number: batch.census for number, batch in batches.items()}
    since_accepted = (by_number[number] for number in sorted(by_number) if number >= choice.last_accepted)
    last = choice.members[-1]
    baseline = Baseline(
        batches=list(batches.values()),
        described=() if batches else all_batches,
        why_unusable=None if batches else "their samples were pruned, damaged or never kept",
        others={title: census for title, census in censuses.items() if census},
        is_snapshot=snapshot_of in (last.report.dataset.source, hide(last.report.dataset.source)),
        itself=choice.reference.version.title if choice.reference and choice.is_pinned_to_itself else None,
        accepted_error_rate=choice.accepted_error_rate,
        sizes=sizes_in(census for census in since_accepted if census),
        suspicions={
            member.version.title: member.suspicions
            for member in choice.members
            if not (member is choice.reference and settings.reference)
        },
    )
    if reference is None:
        return replace(
            known, baseline=baseline, not_compared="No earlier version with two classes has passed its gates."
        )
    batch = batches.get(reference.version)
    not_compared = None
    if reference.version not in stored:
        not_compared = "The reference's sample is damaged. `roca check` names the file."
    elif batch is None:
        not_compared = "The reference's sample was pruned, or never kept."
    labels = _earlier_labels(history, last) if snapshot_of else None
    return replace(known, baseline=baseline, reference_batch=batch, not_compared=not_compared, labels=labels)


def _originals(history: History, choice: BaselineChoice) -> list[StoredOriginals]:
    """Their signatures are read only by the worker that searches them."""
    itself = choice.reference if choice.is_pinned_to_itself else None
    versions = [*choice.others, *(member.version for member in choice.members if member is not itself)]
    return [
        StoredOriginals(version.title, version.rows, history.rows_file(version.folder, SIGNATURE_LIST))
        for version in sorted(versions, key=lambda version: version.version)
    ]


def _without_rows(member: Member) -> Batch:
    return Batch.without_rows(member.report.dataset, member.version.title, member.report.given_roles)


def _opinions(choice: BaselineChoice, pinned: int | None) -> list[Opinion]:
    """What the deliveries say of the direction, since the user last said that it changed, by accepting or pinning."""
    opinions: list[Opinion] = []
    for member in choice.members:
        report = member.report
        is_same_label = report.dataset.label == choice.members[-1].report.dataset.label
        if member.version.version == pinned or (member.version.accepted and report.flipped):
            opinions = []
        if is_same_label and report.settings.method == "calibrated" and report.calibrated and report.calibrated.opinion:
            opinions.append(report.calibrated.opinion)
    return opinions


def _earlier_labels(history: History, member: Member) -> EarlierLabels | None:
    kept = None
    with history.noting_damage():
        kept = history.rows(member.version, LABELS)
    return None if kept is None else EarlierLabels.of(member.version.title, member.report.dataset.label, kept)
