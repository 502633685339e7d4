"""How the decision is shown."""

from collections.abc import Collection

from roca.checks.base import Background, Line, Section
from roca.decision.result import Assessment, ModelScore, Option
from roca.findings.picture import Bar, Picture
from roca.table.properties import described_columns
from roca.table.roles import UNINFORMATIVE
from roca.table.summary import DataSummary
from roca.text import counted, listed, percent, span

_ACTIONS = {"keep": "Keep the model", "correct": "Correct the class shares", "retrain": "Retrain"}
PROBLEM_TITLES = {"reject": "Fault", "review": "To review", "accept": "Note"}
_PROBLEMS_LISTED = 12
_MOVED_COLUMNS_LISTED = 8


def cause(assessment: Assessment) -> str:
    """The decision's first cause, or why there is none."""
    if assessment.causes:
        return assessment.causes[0].sentence
    if any(problem.rows for problem in assessment.problems):
        return "Some rows were flagged, but too few to call for a review."
    if not assessment.baseline:
        return "No fault shows in the delivery alone, and there is no baseline to hold it against."
    if assessment.score is None or assessment.score.interval is None or assessment.score.usual is None:
        return "No fault was found in what could be checked."
    return "No fault was found in what was checked, and the model's score is not clearly below its usual range."


def describe_scope(data: DataSummary, earlier: int, ruled: Collection[str]) -> str:
    """What an `accept` rests on, and what it says nothing of."""
    against = "each other" if not earlier else "1 earlier delivery" if earlier == 1 else f"{earlier} earlier deliveries"
    sentence = f"{counted(data.rows_delivered, 'row')} with {counted(len(data.features), 'feature')} were held against "
    sentence += against
    sentence += (
        f", and against the rules for {counted(len(ruled), 'column')}." if ruled else ". No rules were declared."
    )
    read = {*ruled, *described_columns(data)}
    unread = [name for name, why in data.left_out.columns.items() if name not in read and why not in UNINFORMATIVE]
    return f"{sentence} The values of {listed(unread)} were not checked." if unread else sentence


def score_sentence(score: ModelScore) -> str:
    model = "Your model" if score.scored == "predictions" else "A quick model of the baseline"
    if score.accuracy is None:
        sentence = f"{model} cannot be scored: there are no labels, and no estimate is valid here."
    elif score.interval is None:
        sentence = f"{model} is estimated, without labels, to be right on {percent(score.accuracy)} of the rows."
    else:
        sentence = f"{model} is right on {percent(score.accuracy)} of the rows ({span(score.interval)})."
    return f"{sentence} The usual range is {span(score.usual)}." if score.usual else sentence


def gain_text(option: Option) -> str:
    low, high = option.interval
    text = f"{100 * option.gain:+.1f} points ({100 * low:+.1f} to {100 * high:+.1f})"
    return text if option.valid else f"{text}, but not valid here"


def score_pictures(score: ModelScore) -> list[Picture]:
    """The model's accuracy against its usual range, and what each option gains."""
    pictures = []
    if score.accuracy is not None and score.usual:
        usual = Bar("Usual", None, interval=score.usual, text=span(score.usual))
        interval = score.interval or (score.accuracy, score.accuracy)
        now = Bar("This delivery", score.accuracy, stands_out=True, interval=interval)
        pictures.append(Picture("Rows on which the model is right", "share", [usual, now]))
    if score.options:
        bars = [_option_bar(option, option.action == score.recommended) for option in score.options]
        key = "Points of accuracy gained on held-out rows. Each line is a 95% interval."
        pictures.append(Picture("The options that were tried", "points", bars, key))
    return pictures


def _option_bar(option: Option, is_recommended: bool) -> Bar:
    name = _ACTIONS[option.action] + (" (recommended)" if is_recommended else "")
    text = "0" if option.action == "keep" else gain_text(option).replace(" points", "")
    return Bar(name, option.gain, stands_out=is_recommended, interval=option.interval, text=text)


def details(assessment: Assessment) -> list[Line]:
    """All but the decision and its first cause. An accepted delivery with nothing to do has only its notes."""
    others = assessment.problems[1:] if assessment.causes else assessment.problems
    lines = [Line(PROBLEM_TITLES[problem.decision], problem.sentence) for problem in others[:_PROBLEMS_LISTED]]
    if len(others) > _PROBLEMS_LISTED:
        lines.append(Line("And", f"{len(others) - _PROBLEMS_LISTED:,} more, which the JSON lists under `problems`."))
    if assessment.decision == "accept" and assessment.scope:
        lines.append(Line("Checked", assessment.scope))
    if assessment.moved_columns:
        lines.append(Line("Moved more than usual", listed(assessment.moved_columns, _MOVED_COLUMNS_LISTED)))
    score = assessment.score
    has_news = assessment.decision != "accept" or (score is not None and score.recommended != "keep")
    if score and has_news:
        lines.append(Line("Score", score_sentence(score)))
        lines += [Line(_ACTIONS[option.action], gain_text(option)) for option in score.options[1:]]
    if assessment.advice and has_news:
        lines.append(Line("Advice", assessment.advice))
    return lines


def _summarise(assessment: Assessment | None, background: Background) -> list[Line]:
    if assessment is None:
        return []
    # Someone has overruled the advice to send it back, or to ask the vendor.
    return details(assessment.model_copy(update={"advice": None}) if background.accepted else assessment)


SECTION = Section(rank=-10, template="decision.html", summarise=_summarise, is_card=True)
