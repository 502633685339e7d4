"""How the verdict is shown."""

from collections.abc import Sequence

from roca.checks.base import Background, Line, Section
from roca.findings.certainty import in_words
from roca.settings import Direction, TrialOutcome, Verdict

STORIES = {
    "anticausal": (
        "Anticausal means that the label produces the features. That includes tables where only some columns are its "
        "effects, and those where a third thing produces both."
    ),
    "causal": "Causal means that the features produce the label.",
}
BOTH_STORIES = "In causal data the features produce the label, and in anticausal data the label produces the features."
_NO_SIGNAL = "There is no signal: the features do not predict the label."
# The quick model has trees, which can learn a rule that the test's own learners miss.
_UNSEEN_SIGNAL = "The direction is not known: the test found no signal, though a quick model can predict the label."

_ON_SHIFT = {
    "anticausal": "If the class shares move, keep the model and correct its probabilities to the new shares.",
    "causal": (
        "If the inputs move, the model stays valid wherever it has seen such inputs. Retrain when the rule changes."
    ),
}
_ON_SHIFT_OF_A_NUMBER = "If the labels move, keep the model and correct its predictions to their new distribution."
_UNDECIDED = (
    "Do not choose a correction for shift on this verdict.",
    "Try unlabelled data on a held-out set before you rely on it.",
)
_WITHOUT_SIGNAL = (
    "Check that the label column is the right one, and that the labels line up with their rows.",
    "A rule too intricate for the simple learners used here also gives this verdict.",
)


def headline(verdict: Verdict, background: Background) -> str:
    probability = background.anticausal_probability
    if verdict == "no_signal":
        return _UNSEEN_SIGNAL if background.is_learnable else _NO_SIGNAL
    if verdict == "inconclusive":
        words = "could be causal or anticausal" if probability is None else f"is {in_words(probability)}"
        return f"The audit is inconclusive: this data {words}."
    return f"This data is {verdict if probability is None else in_words(probability)}."


def _on_unlabelled_data(direction: Direction, trial: TrialOutcome) -> str:
    """The report's own trial outranks what is usual for the direction."""
    if direction == "causal":
        if trial == "helps":
            return "Unlabelled data seldom helps causal data, but it did in the trial on these rows."
        return "Unlabelled data is unlikely to help. Spend the effort on labels."
    if trial in ("hurts", "no_clear_gain"):
        return "Unlabelled data did not help in the trial on these rows, though it often does with anticausal data."
    return "Unlabelled data can help, because the shape of the features carries information about the classes."


def meanings(verdict: Verdict, background: Background) -> Sequence[str]:
    """What follows from the data set's direction, unless that would contradict the advice on the delivery."""
    if background.rejected:
        return ["The faults of this delivery may have bent that verdict."]
    if verdict == "no_signal" and not background.is_learnable:
        return _WITHOUT_SIGNAL
    direction = background.direction
    if direction is None:
        return _UNDECIDED
    is_anticausal_number = direction == "anticausal" and background.dataset.label_cut is not None
    on_shift = _ON_SHIFT_OF_A_NUMBER if is_anticausal_number else _ON_SHIFT[direction]
    advice = [_on_unlabelled_data(direction, background.unlabelled_data), on_shift]
    return advice if direction == verdict else [f"The data set as a whole still counts as {direction}.", *advice]


def _summarise(verdict: Verdict, background: Background) -> list[Line]:
    if background.not_tested:
        return [Line("Direction", f"It was not tested. {background.not_tested}")]
    return [
        Line("Direction", f"{headline(verdict, background)} {STORIES.get(verdict, '')}".rstrip()),
        Line("Meaning", " ".join(meanings(verdict, background))),
    ]


SECTION = Section(rank=0, template="verdict/section.html", summarise=_summarise, is_card=True)
