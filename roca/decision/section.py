"""How the decision is shown."""

from collections.abc import Collection

from roca.checks.base import Background, Line, Section
from roca.decision.result import Assessment, ErrorScore, ModelScore, Option
from roca.findings.picture import BOX_KEY, Bar, Picture
from roca.returns.wording import gain_sentence, redelivery_sentence
from roca.table.properties import described_columns
from roca.table.roles import UNINFORMATIVE
from roca.table.summary import DataSummary
from roca.text import between, counted, listed, percent, rounded, signed, span

_ACTIONS = {
    "keep": "Keep the model",
    "widen": "Widen the intervals",
    "shift": "Shift the predictions",
    "rescale": "Rescale them",
    "correct": "Correct the class shares",
    "pool": "Fit one function to all",
    "retrain": "Retrain",
}
PROBLEM_TITLES = {"reject": "Fault", "review": "To review", "accept": "Note"}
_PROBLEMS_LISTED = 12
_MOVED_COLUMNS_LISTED = 8


def cause(assessment: Assessment) -> str:
    """The decision's first cause, or why there is none."""
    if assessment.causes:
        return assessment.causes[0].sentence
    if assessment.redelivery:
        return redelivery_sentence(assessment.redelivery)
    if any(problem.rows for problem in assessment.problems):
        return "Some rows were flagged, but too few to call for a review."
    if not assessment.baseline:
        return "No fault shows in the delivery alone, and there is no baseline to hold it against."
    score = assessment.score
    if score is None or not score.is_measured or (score.error or score).usual is None:
        return "No fault was found in what could be checked."
    if score.error:
        is_worse = (score.error.mean or 0) > max(score.error.usual or ())
        state = "error is above its usual range" if is_worse else "error is no higher than usual"
    else:
        is_worse = (score.accuracy or 0) < min(score.usual or ())
        state = "score is below its usual range" if is_worse else "score is no lower than usual"
    return f"No fault was found in what was checked. The model's {state}{', by too little to act on' * is_worse}."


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
    if score.error and score.error.mean is not None:
        return _error_sentence(model, score.error.mean, score.error)
    if score.accuracy is None:
        sentence = f"{model} cannot be scored: there are no labels, and no estimate is valid here."
    elif score.interval is None:
        sentence = f"{model} is estimated, without labels, to be right on {percent(score.accuracy)} of the rows."
    else:
        sentence = f"{model} is right on {percent(score.accuracy)} of the rows ({span(score.interval)})."
    return f"{sentence} The usual range is {span(score.usual)}." if score.usual else sentence


def _error_sentence(model: str, mean: float, error: ErrorScore) -> str:
    sentence = f"{model} is estimated, without labels, to be off by {rounded(mean)} on average."
    if error.interval:
        sentence = f"{model} is off by {rounded(mean)} on average ({between(error.interval)})."
    return f"{sentence} The usual range is {between(error.usual)}." if error.usual else sentence


def _title(option: Option) -> str:
    is_of_numbers = option.action == "correct" and option.measure == "error"
    return "Correct to the new labels" if is_of_numbers else _ACTIONS[option.action]


def gain_text(option: Option) -> str:
    low, high = option.interval
    text = f"{100 * option.gain:+.1f} points ({100 * low:+.1f} to {100 * high:+.1f})"
    if option.measure != "accuracy":
        text = f"{signed(option.gain)} ({signed(low)} to {signed(high)})"
        text += " in the intervals' loss" if option.measure == "interval_loss" else ""
    return text if option.valid else f"{text}, but not valid here"


def score_pictures(score: ModelScore) -> list[Picture]:
    """The model's accuracy against its usual range, and what each option gains."""
    if score.error:
        return _error_pictures(score, score.error)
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


def _error_pictures(score: ModelScore, error: ErrorScore) -> list[Picture]:
    pictures = []
    if error.mean is not None and error.usual:
        usual = Bar("Usual", None, interval=error.usual, text=between(error.usual))
        interval = error.interval or (error.mean, error.mean)
        now = Bar("This delivery", error.mean, stands_out=True, interval=interval, text=rounded(error.mean))
        pictures.append(Picture("The model's mean error", "number", [usual, now]))
    if error.new_labels and error.interval is None:
        sides = {"Earlier": error.old_labels, "This delivery": error.new_labels}
        bars = [
            Bar(name, median, name != "Earlier", None, (low, high), (lower, upper))
            for name, (low, lower, median, upper, high) in sides.items()
        ]
        pictures.append(Picture("The labels, estimated from the features", "number", bars, BOX_KEY))
    if len(score.options) > 1:
        bars = [_option_bar(option, option.action == score.recommended) for option in score.options]
        key = "What each takes off the mean error on held-out rows, in the label's units. Each line is a 95% interval."
        pictures.append(Picture("The options that were tried", "gain", bars, key))
    return pictures


def _option_bar(option: Option, is_recommended: bool) -> Bar:
    name = _title(option) + (" (recommended)" if is_recommended else "")
    text = "0" if option.action == "keep" else gain_text(option).replace(" points", "")
    return Bar(name, option.gain, stands_out=is_recommended, interval=option.interval, text=text)


def details(assessment: Assessment) -> list[Line]:
    """All but the decision and its first cause. An accepted delivery with nothing to do has only its notes."""
    others = assessment.problems[1:] if assessment.causes else assessment.problems
    lines = [Line(PROBLEM_TITLES[problem.decision], problem.sentence) for problem in others[:_PROBLEMS_LISTED]]
    if len(others) > _PROBLEMS_LISTED:
        lines.append(Line("And", f"{len(others) - _PROBLEMS_LISTED:,} more, which the JSON lists under `problems`."))
    if assessment.redelivery and assessment.causes:
        lines.append(Line("Redelivery", redelivery_sentence(assessment.redelivery)))
    if assessment.decision == "accept" and assessment.scope:
        lines.append(Line("Checked", assessment.scope))
    if assessment.moved_columns:
        lines.append(Line("Moved more than usual", listed(assessment.moved_columns, _MOVED_COLUMNS_LISTED)))
    score = assessment.score
    has_news = assessment.decision != "accept" or (score is not None and score.recommended != "keep")
    if score and has_news:
        lines.append(Line("Score", score_sentence(score)))
        lines += [Line(_title(option), gain_text(option)) for option in score.options[1:]]
    gain = gain_sentence(assessment.returns) if assessment.returns else ""
    if assessment.advice and (has_news or gain):
        lines.append(Line("Advice", f"{assessment.advice} {gain}".rstrip()))
    return lines


def _summarise(assessment: Assessment | None, background: Background) -> list[Line]:
    if assessment is None:
        return []
    # Someone has overruled the advice to send it back, or to ask the vendor.
    return details(assessment.model_copy(update={"advice": None}) if background.accepted else assessment)


SECTION = Section(rank=-10, template="decision.html", summarise=_summarise, is_card=True)
