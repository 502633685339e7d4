"""The findings on wrong labels, in sentences and pictures."""

from collections.abc import Sequence

from roca.checks.labels.result import LabelErrorSummary, Labeller, Relabelling
from roca.findings.picture import Bar, Picture
from roca.recheck.wording import interval_text
from roca.text import counted, in_full, listed, named, percent, rounded, signed

_MISTAKES_NAMED = 2
_MISTAKES_PICTURED = 8
_LABELLERS_PICTURED = 20
_LONGEST_NAME = 24


def rate_sentence(errors: LabelErrorSummary) -> str:
    if errors.rate is None:
        return (
            "The share of wrong labels cannot be estimated: the features leave too much of the label in doubt, so a "
            "surprising label need not be a wrong one."
        )
    suspects = {0: "No row is", 1: "1 row is"}.get(errors.suspects, f"{errors.suspects:,} rows are")
    if errors.number:
        sentence = (
            f"Half of the labels lie within {rounded(errors.number.noise, 2)} of what their rows imply, and an "
            f"estimated {errors.rate:.1%} lie too far off for that noise."
        )
    else:
        assert errors.interval, "a rate of wrong classes has an interval"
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
    if labeller.bias is not None and labeller.spread is not None:
        finding = f"their numbers have a bias of {signed(labeller.bias)}, and a spread of {rounded(labeller.spread)}"
    return f"The labeller {named(labeller.name)} stands out: {finding}."


def relabelled_sentence(relabelled: Relabelling) -> str:
    changed = {0: "none has", 1: "1 has"}.get(relabelled.changed, f"{relabelled.changed:,} have")
    what = "a label in another third of the range" if relabelled.by_thirds else "another label"
    return f"Of {counted(relabelled.compared, 'row')} that {relabelled.since} held too, {changed} {what} now."


def suspect_number(label: float, expected: float) -> str:
    return f"{in_full(label)}; about {in_full(expected)} expected"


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
    if labellers[0].spread is not None:
        return bias_picture([(each.name, each.rows, each.bias, each.spread, each.stands_out) for each in labellers])
    has_rates = labellers[0].rate is not None
    bars = [_labeller_bar(labeller) for labeller in labellers[:_LABELLERS_PICTURED]]
    key = "Each line is an interval for the estimate." if has_rates else ""
    if len(bars) < len(labellers):
        key += f" These are the worst {len(bars)} of {len(labellers):,}."
    return Picture(f"Each labeller's {'wrong' if has_rates else 'surprising'} labels", "share", bars, key)


def bias_picture(labellers: Sequence[tuple[str, int, float | None, float | None, bool]]) -> Picture:
    """Each is a name, its rows, its bias, its spread and whether it stands out. The worst come first."""
    bars = [
        Bar(
            f"{name[:_LONGEST_NAME]} ({counted(rows, 'row')})",
            bias,
            stands_out,
            interval=(bias - spread, bias + spread),
            text=f"{signed(bias)} ± {rounded(spread)}",
        )
        for name, rows, bias, spread, stands_out in labellers[:_LABELLERS_PICTURED]
        if bias is not None and spread is not None
    ]
    key = "The mark is the bias against a typical labeller, and the line reaches one spread to each side."
    if len(bars) < len(labellers):
        key += f" These are the worst {len(bars)} of {len(labellers):,}."
    return Picture("Each labeller's bias and spread", "number", bars, key)


def _labeller_bar(labeller: Labeller) -> Bar:
    name = f"{labeller.name[:_LONGEST_NAME]} ({counted(labeller.rows, 'row')})"
    if labeller.rate is None or labeller.interval is None:
        return Bar(name, labeller.disagreement, labeller.stands_out)
    text = f"{labeller.rate:.1%} ({interval_text(labeller.interval)})"
    return Bar(name, labeller.rate, labeller.stands_out, interval=labeller.interval, text=text)
