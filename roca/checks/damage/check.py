"""Screen the sample's images and texts, flag those of all rows, and say how they are damaged."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from roca.checks.base import Check, Context, Output
from roca.checks.cells.track import MIN_CELLS
from roca.checks.damage.kinds import DISTANCE
from roca.checks.damage.screening import Screened, Suspicion, screen_items, suspicions_in
from roca.checks.damage.tally import DamageScanner, UnembeddedScanner, key_of, of_one
from roca.checks.inquiry import Inquiry
from roca.checks.shared import flag_context, flagged_under, hold_samples, usable_baseline
from roca.findings.flags import Flagged
from roca.findings.picture import Bar, Example, Picture, Pictures
from roca.findings.problem import Decision, Kind, Problem
from roca.media.measuring import MediaKind
from roca.runtime.executor import Kept
from roca.study.pictures import NEW
from roca.study.study import Study
from roca.study.usual import Excess, at_most
from roca.table.flag_list import FlagList, Key
from roca.table.places import RewrittenPart
from roca.table.properties import described_columns, property_name
from roca.table.scan import scan_rows
from roca.table.summary import NOT_EMBEDDED
from roca.text import counted, named, percent

_KINDS: dict[MediaKind, Kind] = {"image": "damaged_images", "text": "damaged_text"}
_EXAMPLES = {"image": 6, "text": 3}
# Fewer plainly damaged items than these are a note.
_LEAST_SHARE = 0.005
_LEAST_ROWS = 2
_TIMES_USUAL = 2
_SURPRISE = 1.8
# Damage in this share of the earlier items is the nature of the data.
_BY_NATURE = 0.01
# A rejection takes so many items, which are so many times as common as usual.
_ROWS_TO_REJECT = 10
_SHARE_TO_REJECT = 0.02
_TIMES_TO_REJECT = 10


@dataclass(frozen=True)
class DamageFindings:
    problems: list[Problem]
    # The columns that were looked at, and whether earlier deliveries told what is usual for each.
    is_compared: dict[str, bool]


@dataclass(frozen=True)
class _Found:
    column: str
    kind: MediaKind
    finding: str
    flagged: Flagged
    decision: Decision
    earlier: Mapping[str, float]


def start_screening(context: Context) -> Kept[list[Screened]]:
    samples = context.shared(hold_samples)
    baseline = context.shared(usable_baseline)
    return context.executor.keep("screen-items", screen_items, samples, baseline, context.subject.settings.seed)


def flag_items(context: Context) -> DamageScanner | None:
    if not described_columns(context.subject.dataset.summary):
        return None
    screened = context.executor.fetch(context.shared(start_screening))
    return DamageScanner(context.subject.most_flags, context.shared(flag_context), screened)


def measure_damage(context: Context) -> Output[DamageFindings | None]:
    scanner = context.shared(flag_items)
    if scanner is None:
        return Output(None)
    found = [*_unembedded(context), *_flagged_in_scan(context, scanner)]
    is_compared = {screened.column: screened.is_compared for screened in scanner.screened}
    findings = DamageFindings([_problem(context, each) for each in found], is_compared)
    return Output(findings, flags=[each.flagged for each in found])


def _flagged_in_scan(context: Context, scanner: DamageScanner) -> Iterator[_Found]:
    flags = context.tally_of(scanner)
    tables = flags.tables()
    for screened, number, suspicion in suspicions_in(scanner.screened):
        key = key_of(screened, number)
        decision = _decide(context, suspicion, flags.counts[key]) if key in tables else None
        if decision:
            flagged = _flagged(context, flags, key, tables[key], screened.kind)
            yield _Found(screened.column, screened.kind, suspicion.damage.finding, flagged, decision, suspicion.earlier)


def _unembedded(context: Context) -> Iterator[_Found]:
    subject = context.subject
    dataset = subject.dataset
    if not subject.unembedded or not dataset.embedded_column:
        return
    column = dataset.embedded_column
    kind = described_columns(dataset.summary)[column]
    left_out = replace(dataset, parts=[RewrittenPart(part, dataset.rewrites) for part in subject.unembedded])
    scanner = UnembeddedScanner(subject.most_flags, context.shared(flag_context), column)
    [flags] = context.executor.step("list-unreadable", scan_rows, left_out, [scanner], context.executor.map).tallies
    batches = context.shared(usable_baseline).unsuspected_in(column)
    earlier = {
        each.short_name: each.summary.left_out.rows.get(NOT_EMBEDDED, 0) / each.summary.rows_delivered
        for each in batches
    }
    for key, cells in flags.tables().items():
        excess = _excess(context, flags.counts[key], earlier, sum(batch.summary.rows_delivered for batch in batches))
        # These rows were left out of the audit, so they are listed however usual they are.
        decision = _against_usual(context, excess) or "accept"
        yield _Found(column, kind, key[1], _flagged(context, flags, key, cells, kind), decision, earlier)


def _flagged(context: Context, flags: FlagList, key: Key, cells: pa.Table, kind: MediaKind) -> Flagged:
    return flagged_under(context, flags, key, cells, [_KINDS[kind]])


def _excess(context: Context, rows: int, earlier: Mapping[str, float], earlier_rows: int) -> Excess:
    return Excess(rows, context.subject.dataset.summary.rows_delivered, max(earlier.values(), default=0), earlier_rows)


def _decide(context: Context, suspicion: Suspicion, rows: int) -> Decision | None:
    if suspicion.excess is None:
        return _against_usual(context, _excess(context, rows, suspicion.earlier, suspicion.earlier_rows))
    if suspicion.damage.is_vague or suspicion.damage.may_be_chance:
        return "review"
    return _review_or_reject(context, suspicion.excess)


def _against_usual(context: Context, excess: Excess) -> Decision | None:
    """For damage that is plain whatever is usual. It gives None where that is the nature of the data."""
    is_material = excess.count >= _LEAST_ROWS and excess.share >= _LEAST_SHARE + _TIMES_USUAL * excess.usual
    if is_material and (not excess.usual or excess.surprise >= _SURPRISE):
        return _review_or_reject(context, excess)
    return None if excess.usual >= _BY_NATURE else "accept"


def _review_or_reject(context: Context, excess: Excess) -> Decision:
    is_clear = excess.count >= _ROWS_TO_REJECT and excess.share >= _SHARE_TO_REJECT + _TIMES_TO_REJECT * excess.usual
    return "reject" if is_clear and excess.usual_rows and context.shared(usable_baseline).has_usual_range else "review"


def _problem(context: Context, found: _Found) -> Problem:
    extent = found.flagged.extent
    share = extent.rows / context.subject.dataset.summary.rows_delivered
    is_embedded = found.column == context.subject.dataset.embedded_column
    items = counted(extent.rows, found.kind) + ("" if is_embedded else f" in {named(found.column)}")
    sentence = f"{items} ({percent(share)}) {of_one(found.finding) if extent.rows == 1 else found.finding}"
    drawn = []
    if found.earlier and found.decision != "accept":
        sentence += f", where {at_most(list(found.earlier.values()))} is usual"
        bars = [*(Bar(name, own) for name, own in found.earlier.items()), Bar(NEW, share, stands_out=True)]
        drawn.append(Picture(f"The {found.kind}s that {found.finding}", "share", bars))
    sentence += f". Those are {extent.gathering.phrase}." if extent.gathering else "."
    return Problem(
        kind=_KINDS[found.kind],
        names=list(dict.fromkeys([found.column, extent.column])),
        sentence=sentence,
        decision=found.decision,
        rows=extent.rows,
        where=extent.where,
        usual_share=max(found.earlier.values(), default=0),
        pictures=Pictures(drawn, _examples(context, found) if is_embedded else ()),
    )


def _examples(context: Context, found: _Found) -> Sequence[Sequence[Example]]:
    fetch = context.subject.fetch_examples
    if fetch is None or found.flagged.extent.column == found.column:
        return ()
    places = found.flagged.cells.sort_by("turn")["place"].to_numpy()[: _EXAMPLES[found.kind]]
    return [[example] for example in fetch(np.sort(places))]


def judge_damage(inquiry: Inquiry) -> list[Problem]:
    findings = DAMAGE.result_in(inquiry)
    if findings is None:
        return []
    study = inquiry.study
    for column, is_compared in findings.is_compared.items():
        subject = f"damage in {named(column)}"
        inquiry.checked.append(subject if is_compared else f"plain {subject}")
        if not is_compared:
            reason = _why_not_compared(study)
            inquiry.skip(f"{subject} that shows only against what is usual, such as blur or a cut", reason)
    if all(problem.kind != "new_class" for problem in inquiry.problems):
        return findings.problems
    # The items of a new class are unlike the earlier ones by nature.
    return [problem for problem in findings.problems if property_name(problem.names[0], DISTANCE) not in problem.names]


def _why_not_compared(study: Study) -> str:
    if not study.baseline.batches:
        return study.why_no_baseline
    if study.new.sample.num_rows < MIN_CELLS:
        return f"the delivery has under {MIN_CELLS} rows"
    return "the earlier versions have too few properties of that column, or none"


DAMAGE: Check[DamageFindings | None] = Check(
    name="damage", scanners=[flag_items], run=measure_damage, judge=judge_damage
)
