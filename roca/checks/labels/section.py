"""How the wrong labels are shown."""

from roca.checks.base import Background, Line, Section
from roca.checks.labels import wording
from roca.checks.labels.result import LabelErrorSummary
from roca.recheck.wording import gold_sentence

SHOWN_ROWS = 12
_STANDOUTS_NAMED = 3

_EFFECTS = (
    "The features are effects of the true class here, so they are evidence of it: a row that looks like another "
    "class probably is one."
)
_CAUSES = (
    "The features are causes here, and causes only make a class likely. Unless they settle it, as a fixed rule does, "
    "a surprising label may be a true exception. Check such rows before you change them."
)
_EITHER = (
    "If the features are effects of the true class, they are evidence of it. If they are causes, they only make it "
    "likely, and a surprising label may be a true exception. The audit could not tell which they are."
)
_MEANINGS = {"anticausal": _EFFECTS, "causal": _CAUSES}


def label_lines(errors: LabelErrorSummary) -> list[Line]:
    text = wording.rate_sentence(errors)
    if errors.mistakes:
        text += f" {wording.mistakes_sentence(errors)}"
    if errors.rate is not None and errors.number is None:
        text += " A model cannot see errors that follow the features."
    lines = [Line("Labels", text)]
    if errors.gold:
        lines.append(Line("Gold rows", gold_sentence(errors.gold)))
    standouts = [labeller for labeller in errors.labellers if labeller.stands_out]
    lines += [Line("Labeller", wording.labeller_sentence(labeller)) for labeller in standouts[:_STANDOUTS_NAMED]]
    if errors.relabelled and errors.relabelled.changed:
        lines.append(Line("Relabelled", wording.relabelled_sentence(errors.relabelled)))
    return lines


def _summarise(errors: LabelErrorSummary | None, background: Background) -> list[Line]:
    said = [problem.sentence for problem in background.problems]
    return [line for line in label_lines(errors) if line.text not in said] if errors else []


def _variables(errors: LabelErrorSummary | None) -> dict[str, object]:
    return {"shown": SHOWN_ROWS, "meanings": _MEANINGS, "either": _EITHER}


SECTION = Section(rank=5, template="labels/section.html", summarise=_summarise, variables=_variables)
