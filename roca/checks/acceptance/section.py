"""How the decision is shown."""

from roca.checks.base import Background, Line, Section
from roca.decision import Assessment, Judged, ModelScore, Option
from roca.text import percent, span

_ACTIONS = {"keep": "Keep the model", "correct": "Correct the class shares", "retrain": "Retrain"}
_PROBLEMS_LISTED = 12


def cause(assessment: Judged) -> str:
    """The decision's first cause, or why there is none."""
    if assessment.causes:
        return assessment.causes[0].sentence
    if not assessment.baseline:
        return "No fault shows in the delivery alone, and there is no baseline to hold it against."
    if assessment.score is None or assessment.score.interval is None or assessment.score.usual is None:
        return "No fault was found in what could be checked."
    return "No fault was found, and the model's score is not below its usual range."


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


def details(assessment: Judged) -> list[Line]:
    """All but the decision and its first cause. An accepted delivery with nothing to do has only its notes."""
    others = assessment.problems[1:] if assessment.causes else assessment.problems
    titles = {"reject": "Fault", "review": "To review", "accept": "Note"}
    lines = [Line(titles[problem.decision], problem.sentence) for problem in others[:_PROBLEMS_LISTED]]
    if len(others) > _PROBLEMS_LISTED:
        lines.append(Line("And", f"{len(others) - _PROBLEMS_LISTED:,} more, which --json lists."))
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


def _variables(assessment: Assessment | None) -> dict[str, object]:
    return {"cause": cause, "score_sentence": score_sentence, "gain_text": gain_text, "actions": _ACTIONS}


SECTION = Section(rank=-10, template="acceptance/section.html", summarise=_summarise, variables=_variables)
