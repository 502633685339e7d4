"""Hold all rows to the declared rules. A breach rejects the delivery, and its rows are listed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from roca.checks.base import Check, Context, Output
from roca.checks.inquiry import Inquiry
from roca.checks.rules.binding import BoundRules, bind
from roca.checks.rules.breaches import RuleScanner, demands
from roca.checks.rules.repeats import HashCollector, RepeatLister
from roca.checks.shared import flag_context, flagged_under
from roca.checks.subject import Subject
from roca.findings.flags import Flagged
from roca.findings.problem import Problem
from roca.table.flag_list import FlagList
from roca.table.scan import scan_rows
from roca.text import listed, named, readable


@dataclass(frozen=True)
class Ruled:
    # Those that some rule was checked on.
    columns: Sequence[str]
    unchecked_terms: Sequence[str]


@dataclass(frozen=True)
class _Breach:
    names: Sequence[str]
    # What the columns must be.
    demand: str
    tolerance: float
    flagged: Flagged

    def problem(self, rows: int) -> Problem:
        extent = self.flagged.extent
        verb = "is" if len(self.names) == 1 else "are"
        sentence = f"{listed(self.names)} must be {self.demand}, and {verb} not {extent.phrase(rows)}."
        # The product is rounded, so that 7 rows in 100 are within a tolerance of 0.07.
        is_tolerated = extent.rows <= round(self.tolerance * rows, 6)
        if self.tolerance:
            sentence += f" The rule tolerates {readable(100 * self.tolerance)}%."
        return Problem(
            kind="rule",
            names=list(self.names),
            sentence=sentence,
            decision="accept" if is_tolerated else "reject",
            rows=extent.rows,
            where=extent.where,
        )


def rules_of(subject: Subject) -> BoundRules:
    return bind(subject.rules, subject.dataset.by_answer or subject.dataset, subject.earlier.precedent)


def bind_rules(context: Context) -> BoundRules:
    return rules_of(context.subject)


def find_breaches(context: Context) -> RuleScanner | None:
    subject = context.subject
    rules = context.shared(bind_rules).of_cells if subject.dataset.by_answer is None else ()
    columns = subject.dataset.column_settings
    return RuleScanner(subject.most_flags, context.shared(flag_context), rules, columns) if rules else None


def collect_hashes(context: Context) -> HashCollector | None:
    unique = context.shared(bind_rules).unique if context.subject.dataset.by_answer is None else ()
    return HashCollector.of(unique, context.subject.dataset.summary.rows_delivered) if unique else None


def measure_breaches(context: Context) -> Output[Ruled]:
    bound = context.shared(bind_rules)
    by_answer = context.subject.dataset.by_answer
    if by_answer and (bound.of_cells or bound.unique):
        # The audit's own scan sees one row of each item, and rules hold for all.
        return measure_breaches(Context(context.executor, replace(context.subject, dataset=by_answer), [RULES]))
    breaches = []
    if scanner := context.shared(find_breaches):
        for number, flagged in _flagged_by_rule(context, context.tally_of(scanner)):
            name, rule = bound.of_cells[number]
            breaches.append(_Breach([name], demands(rule), rule.tolerance, flagged))
    if collector := context.shared(collect_hashes):
        for number, flagged in _flagged_by_rule(context, _list_repeats(context, collector)):
            unique = bound.unique[number]
            demand = "unique" if len(unique.columns) == 1 else "unique together"
            breaches.append(_Breach(unique.columns, demand, unique.tolerance, flagged))

    rows = context.scan.atlas.rows_by_file.total()
    problems = [breach.problem(rows) for breach in breaches]
    problems += [
        Problem(kind="rule", names=[name], sentence=f"A rule names {named(name)}, which is missing.", decision="reject")
        for name in bound.gone
    ]
    unreadable = [f"those of {named(name)}" for name in dict.fromkeys(bound.unreadable)]
    ruled = Ruled(bound.columns, [*context.subject.rules.unchecked_terms, *unreadable])
    return Output(ruled, problems=problems, flags=[breach.flagged for breach in breaches])


def _flagged_by_rule(context: Context, flags: FlagList) -> list[tuple[int, Flagged]]:
    tables = sorted(flags.tables().items(), key=lambda item: int(item[0][1]))
    return [(int(key[1]), flagged_under(context, flags, key, cells, ["rule"])) for key, cells in tables]


def _list_repeats(context: Context, collector: HashCollector) -> FlagList:
    subject = context.subject
    executor = context.executor
    repeats = collector.all_repeats(executor, subject.dataset, context.tally_of(collector))
    lister = RepeatLister(subject.most_flags, context.shared(flag_context), collector.rules, repeats)
    if not any(map(len, repeats)):
        return lister.start()
    return executor.step("list-repeats", scan_rows, subject.dataset, [lister], executor.map).tallies[0]


def judge_rules(inquiry: Inquiry) -> list[Problem]:
    """The breaches are known already. This only says what was checked."""
    ruled = RULES.result_in(inquiry)
    if ruled and ruled.columns:
        inquiry.checked.append("the declared rules")
    for term in ruled.unchecked_terms if ruled else ():
        inquiry.skip(term, "no rule can express these terms of the contract")
    return []


RULES: Check[Ruled] = Check(
    name="rules", validate=rules_of, scanners=[find_breaches, collect_hashes], run=measure_breaches, judge=judge_rules
)
