"""Labels that are missing, and classes that no earlier delivery had."""

from roca.findings.problem import Decision, Problem
from roca.study.strangers import find_strangers
from roca.study.study import Study
from roca.study.usual import at_most, excess_share, spread
from roca.text import listed, percent

# These are shares of the rows, above the usual highest.
_CLEARLY_UNLABELLED = 0.15
_PERHAPS_UNLABELLED = 0.05
_NOTABLE_CLASSES = 0.01


def missing_labels(study: Study) -> list[Problem]:
    new = study.new
    names = [new.label] if new.label else []
    if not new.summary.all_classes:
        sentence = "The delivery has no labels, so only its features were checked."
        decision: Decision = "review" if study.labels_are_due else "accept"
        return [Problem(kind="no_labels", names=names, sentence=sentence, decision=decision)]
    usual = [batch.summary.unlabelled_share for batch in study.baseline.batches]
    share = new.summary.unlabelled_share
    excess = excess_share(share, new.summary.rows_delivered, usual) if usual else 0.0
    if excess < _PERHAPS_UNLABELLED or not study.labels_are_due:
        return []
    sentence = f"{percent(share)} of the rows have no label, where {at_most(usual)} is usual."
    return [study.fault("missing_values", names, sentence, excess >= max(_CLEARLY_UNLABELLED, spread(usual)))]


def new_classes(study: Study) -> list[Problem]:
    label = study.new.label
    earlier = [batch.summary.all_classes for batch in study.described if label is None or batch.has_label(label)]
    strangers = find_strangers(earlier, study.new.summary.all_classes)
    if strangers is None:
        return []
    sentence = (
        f"The label is {listed(strangers.names)} {strangers.where}, which it was in no earlier delivery{strangers.hint}"
    )
    is_notable = strangers.excess >= _NOTABLE_CLASSES
    decision: Decision = "review" if is_notable or strangers.is_closed else "accept"
    if (is_notable and strangers.respells) or (strangers.replace_all and len(strangers.names) > 1):
        decision = "reject"
    return [Problem(kind="new_class", names=strangers.names, sentence=sentence, decision=decision)]
