"""Take the headline from one of the two tests."""

from roca.checks.base import Check, Context, Output
from roca.checks.calibrated.check import CALIBRATED
from roca.checks.paper.check import PAPER
from roca.checks.verdict import gates
from roca.checks.verdict.section import SECTION
from roca.settings import Verdict

_ENCODER_WARNING = (
    "The verdict describes this encoder's view of the data. If the encoder was trained on the labels being audited, "
    "it has their classes built in, and the verdict is biased towards anticausal."
)


def choose_verdict(context: Context) -> Output[Verdict]:
    subject = context.subject
    if subject.dataset.untestable:
        return Output("inconclusive")
    verdict = context.result_of(CALIBRATED).verdict
    if subject.settings.method == "paper":
        verdict = context.result_of(PAPER).verdict
    return Output(verdict, warnings=[_ENCODER_WARNING] if subject.embedded_by else [])


VERDICT = Check(name="verdict", run=choose_verdict, section=SECTION, gates=gates.evaluate)
