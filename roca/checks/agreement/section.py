"""How the agreement is shown."""

from roca.checks.agreement.measuring import SURE
from roca.checks.agreement.result import Agreement
from roca.checks.base import Background, Line, Section
from roca.checks.labels.wording import bias_picture
from roca.findings.picture import Bar, Picture
from roca.text import counted

# Krippendorff's own bounds for data that can be relied on, and for tentative conclusions.
_GOOD = 0.8
_FAIR = 0.667
_LABELLERS_PICTURED = 15
_LONGEST_NAME = 24
_SHOWN_ROWS = 12


def agreement_sentence(agreement: Agreement) -> str:
    sentence = f"{counted(agreement.answers, 'answer')} were given for {counted(agreement.items, 'item')}."
    if agreement.alpha is None:
        return f"{sentence} Their agreement cannot be measured: that takes items with two answers, and two labels."
    word = "well" if agreement.alpha >= _GOOD else "fairly well" if agreement.alpha >= _FAIR else "poorly"
    unsure = {0: "No item needs", 1: "1 item needs"}.get(agreement.unsure, f"{agreement.unsure:,} items need")
    return f"{sentence} They agree {word} (Krippendorff's α is {agreement.alpha:.2f}). {unsure} another answer."


def labellers_pictures(agreement: Agreement) -> list[Picture]:
    if spread := [each for each in agreement.labellers if each.spread is not None]:
        return [bias_picture([(each.name, each.answers, each.bias, each.spread, False) for each in spread])]
    rated = [each for each in agreement.labellers if each.accuracy is not None]
    bars = [
        Bar(f"{each.name[:_LONGEST_NAME]} ({counted(each.answers, 'answer')})", each.accuracy)
        for each in rated[:_LABELLERS_PICTURED]
    ]
    key = "It is judged by the others' answers, so an error that they share does not count."
    if len(bars) < len(rated):
        key += f" These are the worst {len(bars)} of {len(rated):,}."
    return [Picture("Each labeller's right answers", "share", bars, key)] if bars else []


def _summarise(agreement: Agreement | None, background: Background) -> list[Line]:
    if agreement is None or agreement_sentence(agreement) in [problem.sentence for problem in background.problems]:
        return []
    return [Line("Answers", agreement_sentence(agreement))]


def _variables(agreement: Agreement | None) -> dict[str, object]:
    if agreement is None:
        return {}
    return {
        "sentence": agreement_sentence(agreement),
        "drawn": labellers_pictures(agreement),
        "shown": _SHOWN_ROWS,
        "sure": SURE,
    }


SECTION = Section(rank=4, template="agreement/section.html", summarise=_summarise, variables=_variables)
