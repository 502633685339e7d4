"""What keeps a delivery from being checked, and so from being accepted."""

from roca.acceptance.baseline import Baseline
from roca.acceptance.evidence import Evidence
from roca.decision import Problem
from roca.label_errors.quick_score import LEAST_USEFUL_AUC
from roca.label_errors.result import QuickScore
from roca.table.summary import UNREAD, DataSummary
from roca.text import listed, percent


def no_baseline(evidence: Evidence) -> list[Problem]:
    """Earlier deliveries were admitted, but the rows of none can be compared with this one's."""
    baseline = evidence.baseline
    if baseline.batches or not baseline.why_unusable:
        return []
    checked = "Only its columns, its classes and its size were" if baseline.described else "Nothing was"
    sentence = f"The earlier deliveries cannot be used, since {baseline.why_unusable}. {checked} held against them."
    return [Problem(kind="no_baseline", names=[], sentence=sentence, decision="review")]


def unpredictable_labels(baseline: Baseline, score: QuickScore, has_signal: bool) -> list[Problem]:
    """Shuffled labels look so. It is news in a first delivery, and in each next one until someone accepts it."""
    if score.beats_chance or (has_signal and score.auc >= LEAST_USEFUL_AUC):
        return []
    if baseline.batches:
        suspicions = baseline.suspicions.get(baseline.batches[-1].name, ())
        if all(problem.kind != "unpredictable_labels" for problem in suspicions):
            return []
    sentence = (
        f"The features hardly predict the labels: a model is right on {percent(score.accuracy)} of the rows, and "
        f"always guessing the largest class on {percent(score.largest_class)} (AUC {score.auc:.2f}). "
        "Were the labels shuffled, or joined to the wrong rows?"
    )
    return [Problem(kind="unpredictable_labels", names=[], sentence=sentence, decision="review")]


def unread_files(data: DataSummary) -> list[Problem]:
    names = [name for name, reason in data.left_out.files.items() if reason == UNREAD]
    if not names:
        return []
    sentence = f"{listed(names)} may hold rows of the delivery, but could not be read as its other files are."
    return [Problem(kind="unread_files", names=names, sentence=sentence, decision="review")]
