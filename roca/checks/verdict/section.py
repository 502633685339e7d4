"""How the verdict is shown."""

from collections.abc import Sequence

from roca.checks.base import Background, Line, Section
from roca.settings import Verdict

HEADLINES = {
    "anticausal": "This data is anticausal: the label produces the features.",
    "causal": "This data is causal: the features produce the label.",
    "inconclusive": "The audit is inconclusive: this data could be causal or anticausal.",
    "no_signal": "There is no signal: the features do not predict the label.",
}
MEANINGS = {
    "anticausal": (
        "Unlabelled data can help, because the shape of the features carries information about the classes.",
        "If the class shares move, keep the model and correct its probabilities to the new shares.",
    ),
    "causal": (
        "Unlabelled data is unlikely to help. Spend the effort on labels.",
        "If the inputs move, the model stays valid wherever it has seen such inputs. Retrain when the rule changes.",
    ),
    "inconclusive": (
        "Do not choose a correction for shift on this verdict.",
        "Try unlabelled data on a held-out set before you rely on it.",
    ),
    "no_signal": (
        "Check that the label column is the right one, and that the labels line up with their rows.",
        "A rule too intricate for the simple learners used here also gives this verdict.",
    ),
}


# The quick model has trees, which can learn a rule that the test's own learners miss.
_UNSEEN_HEADLINE = "The direction is not known: the test found no signal, though a quick model can predict the label."


def _headline(verdict: Verdict, background: Background) -> str:
    return _UNSEEN_HEADLINE if verdict == "no_signal" and background.is_learnable else HEADLINES[verdict]


def _meanings(verdict: Verdict, background: Background) -> Sequence[str]:
    """What follows from the verdict, unless that would contradict the advice on the delivery."""
    if background.rejected:
        return ["The faults of this delivery may have bent that verdict."]
    reference = background.reference
    if verdict == "inconclusive" and reference and reference.direction:
        return [f"Earlier deliveries were {reference.direction}, and that still stands."]
    if verdict == "no_signal" and background.is_learnable:
        return MEANINGS["inconclusive"]
    return MEANINGS[verdict]


def _summarise(verdict: Verdict, background: Background) -> list[Line]:
    if background.not_tested:
        return [Line("Direction", f"It was not tested. {background.not_tested}")]
    return [
        Line("Direction", _headline(verdict, background)),
        Line("Meaning", " ".join(_meanings(verdict, background))),
    ]


SECTION = Section(
    rank=0,
    template="verdict/section.html",
    summarise=_summarise,
    variables=lambda verdict: {"headline": _headline, "meanings": _meanings},
)
