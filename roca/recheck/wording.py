"""What checked labels show, in sentences and pictures."""

from roca.findings.picture import Bar, Picture
from roca.findings.problem import Decision
from roca.recheck.result import Gold, Measured, Recheck, Standing
from roca.settings import Interval
from roca.text import counted, named, readable
from roca.tolerance import Tolerance

_LEAST_SHOWN = 0.001
_CONFUSIONS_NAMED = 2
_CONFUSIONS_PICTURED = 8
_LABELLERS_PICTURED = 20
_LONGEST_NAME = 24
_TONES: dict[Standing, Decision] = {"met": "accept", "breached": "reject", "open": "review"}


def interval_text(interval: Interval) -> str:
    low, high = interval
    upper = f"{max(high, _LEAST_SHOWN):.1%}"
    return f"{low:.1%} to {upper}" if low >= _LEAST_SHOWN else f"at most {upper}"


def limit_text(limit: float) -> str:
    return f"{readable(100 * limit)}%"


def recheck_sentence(recheck: Recheck) -> str:
    if recheck.checked == recheck.rows:
        sentence = f"All {counted(recheck.rows, 'row')} were checked, and {recheck.rate:.1%} of the labels are wrong."
        return sentence + _what_is_right(recheck)
    sentence = f"By a re-check of {counted(recheck.checked, 'row')}, {_finding(recheck)}.{_what_is_right(recheck)}"
    if recheck.skipped:
        sentence += f" That allows for {counted(recheck.skipped, 'skipped row')}."
    return sentence


def verdict_sentence(recheck: Recheck) -> str:
    if recheck.limit is None:
        return "No limit was set."
    limit = f"The limit of {limit_text(recheck.limit)}"
    if recheck.verdict != "open":
        return f"{limit} is {recheck.verdict}."
    if not recheck.rows_needed:
        return f"{limit} is not settled, and the sample has no further rows."
    if recheck.rows_needed == recheck.skipped:
        return f"{limit} is not settled: answer the {counted(recheck.skipped, 'skipped row')}."
    return f"{limit} is not settled: {recheck.rows_needed:,} more rows are needed."


def tone_of(recheck: Recheck) -> Decision | None:
    return _TONES[recheck.verdict] if recheck.verdict else None


def gold_sentence(gold: Gold) -> str:
    sentence = f"By {counted(gold.checked, 'gold row')}, {_finding(gold)}.{_what_is_right(gold)}"
    if gold.checked == gold.rows:
        return f"Every row has a gold label, and {gold.rate:.1%} of the labels are wrong.{_what_is_right(gold)}"
    sentence += " That holds for the delivery only if those rows were chosen at random"
    return f"{sentence}." if gold.looks_random else f"{sentence}, and they seem not to be."


def _what_is_right(measured: Measured) -> str:
    if measured.tolerance is None:
        return ""
    return f" A label counts as right if it {Tolerance.of(measured.tolerance).phrase}."


def confusions_sentence(measured: Measured) -> str:
    if measured.tolerance is not None:
        return f"Of all labels, {' and '.join(f'{each.share:.1%} are {each.label}' for each in measured.confusions)}."
    phrases = [
        f"{named(each.true_class)} labelled as {named(each.label)} ({each.share:.1%} of the rows)"
        for each in measured.confusions[:_CONFUSIONS_NAMED]
    ]
    return f"Most often it is {', then '.join(phrases)}."


def _finding(measured: Measured) -> str:
    return f"{measured.rate:.1%} of the labels are wrong ({interval_text(measured.interval)})"


def pictures(measured: Measured) -> list[Picture]:
    found = []
    if measured.confusions and measured.tolerance is not None:
        bars = [Bar(each.label.capitalize(), each.share, stands_out=True) for each in measured.confusions]
        found.append(Picture("The share of all labels that are wrong each way", "share", bars))
    elif measured.confusions:
        bars = [
            Bar(
                f"{each.true_class[:_LONGEST_NAME]} as {each.label[:_LONGEST_NAME]}",
                each.share,
                stands_out=True,
                text=f"{each.share:.1%} ({each.rows:,} found)",
            )
            for each in measured.confusions[:_CONFUSIONS_PICTURED]
        ]
        key = "The share of all rows that are of the first class, and are labelled as the second."
        found.append(Picture("Which classes were mistaken for which", "share", bars, key))
    if measured.labellers:
        bars = [
            Bar(
                f"{each.name[:_LONGEST_NAME]} ({each.wrong:,} of {each.checked:,})",
                each.rate,
                interval=each.interval,
                text=f"{each.rate:.1%} ({each.part:.0%})",
            )
            for each in measured.labellers[:_LABELLERS_PICTURED]
        ]
        key = "Each one's rate with its interval. In brackets is their part of all wrong labels."
        found.append(Picture("Each labeller's wrong labels among the checked rows", "share", bars, key))
    return found
