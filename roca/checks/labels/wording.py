"""The findings on wrong labels, in sentences and pictures."""

from collections.abc import Sequence

from roca.checks.labels.result import LabelErrorSummary, Labeller, Relabelling
from roca.findings.picture import Bar, Picture
from roca.recheck.wording import interval_text
from roca.text import counted, listed, named, percent

_MISTAKES_NAMED = 2
_MISTAKES_PICTURED = 8
_LABELLERS_PICTURED = 20
_LONGEST_NAME = 24


def rate_sentence(errors: LabelErrorSummary) -> str:
    if errors.rate is None or errors.interval is None:
        return (
            "The share of wrong labels cannot be estimated: the features leave too much of the label in doubt, so a "
            "surprising label need not be a wrong one."
        )
    suspects = {0: "No row is", 1: "1 row is"}.get(errors.suspects, f"{errors.suspects:,} rows are")
    sentence = f"An estimated {errors.rate:.1%} of the labels are wrong ({interval_text(errors.interval)})."
    sentence += f" {suspects} suspect."
    if errors.leaks_seen:
        sentence += f" That rests on {listed(errors.leaks_seen)}, and a leak repeats a wrong label and so hides it."
    return sentence


def mistakes_sentence(errors: LabelErrorSummary) -> str:
    phrases = [
        f"{named(mistake.suggested)} labelled as {named(mistake.label)} ({counted(mistake.rows, 'row')})"
        for mistake in errors.mistakes[:_MISTAKES_NAMED]
    ]
    return f"Most often it is {', then '.join(phrases)}."


def labeller_sentence(labeller: Labeller) -> str:
    finding = f"{percent(labeller.disagreement)} of their labels are surprising"
    if labeller.rate is not None and labeller.interval is not None:
        finding = f"an estimated {labeller.rate:.1%} of their labels are wrong ({interval_text(labeller.interval)})"
    return f"The labeller {named(labeller.name)} stands out: {finding}."


def relabelled_sentence(relabelled: Relabelling) -> str:
    changed = {0: "none has", 1: "1 has"}.get(relabelled.changed, f"{relabelled.changed:,} have")
    return f"Of {counted(relabelled.compared, 'row')} that {relabelled.since} held too, {changed} another label now."


def pictures(errors: LabelErrorSummary) -> list[Picture]:
    found = []
    if errors.mistakes:
        bars = [
            Bar(f"{each.suggested[:_LONGEST_NAME]} as {each.label[:_LONGEST_NAME]}", each.rows, stands_out=True)
            for each in errors.mistakes[:_MISTAKES_PICTURED]
        ]
        key = "Suspect rows that look like the first class, and are labelled as the second."
        found.append(Picture("Which classes are mistaken for which", "count", bars, key))
    return [*found, labellers_picture(errors.labellers)] if errors.labellers else found


def labellers_picture(labellers: Sequence[Labeller]) -> Picture:
    has_rates = labellers[0].rate is not None
    bars = [_labeller_bar(labeller) for labeller in labellers[:_LABELLERS_PICTURED]]
    key = "Each line is an interval for the estimate." if has_rates else ""
    if len(bars) < len(labellers):
        key += f" These are the worst {len(bars)} of {len(labellers):,}."
    return Picture(f"Each labeller's {'wrong' if has_rates else 'surprising'} labels", "share", bars, key)


def _labeller_bar(labeller: Labeller) -> Bar:
    name = f"{labeller.name[:_LONGEST_NAME]} ({counted(labeller.rows, 'row')})"
    if labeller.rate is None or labeller.interval is None:
        return Bar(name, labeller.disagreement, labeller.stands_out)
    text = f"{labeller.rate:.1%} ({interval_text(labeller.interval)})"
    return Bar(name, labeller.rate, labeller.stands_out, interval=labeller.interval, text=text)
