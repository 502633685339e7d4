"""Labels that are missing, classes that no earlier delivery had, and classes that have stayed away."""

from roca.findings.problem import Decision, Problem
from roca.study.absence import find_absences
from roca.study.strangers import find_strangers
from roca.study.study import NotChecked, Study
from roca.study.usual import at_most, excess_share, spread
from roca.text import counted, listed, named, percent

# These are shares of the rows, above the usual highest.
_CLEARLY_UNLABELLED = 0.15
_PERHAPS_UNLABELLED = 0.05
_NOTABLE_CLASSES = 0.01
_ON_PURPOSE = 0.4
# A class is missing if at most this share of its usual least has come.
_GONE = 0.1
_STEADY = 2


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
    if excess < _PERHAPS_UNLABELLED:
        return []
    # The new side of a comparison may have labels for only some rows on purpose, but hardly for most.
    if not study.labels_are_due and (share >= _ON_PURPOSE or excess < _CLEARLY_UNLABELLED / 2):
        return []
    sentence = f"{percent(share)} of the rows have no label, where {at_most(usual)} is usual."
    is_clear = study.labels_are_due and excess >= max(_CLEARLY_UNLABELLED, spread(usual))
    return [study.fault("missing_values", names, sentence, is_clear, max(usual))]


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


def new_words(study: Study) -> list[Problem]:
    """Words among numbers. They are no labels, so they are news unless earlier deliveries had them too."""
    summary = study.new.summary
    assert summary.label_cut, "the label is a number"
    described = study.baseline.described_if_any
    known = {*summary.label_cut.classes, *(name for batch in described for name in batch.summary.all_classes)}
    words = {name: rows for name, rows in summary.all_classes.items() if name not in known}
    if not words:
        return []
    rows = sum(words.values())
    sentence = f"The label is {listed(list(words))} in {counted(rows, 'row')}, in place of a number."
    return [Problem(kind="new_class", names=list(words), sentence=sentence, decision="review")]


def missing_classes(study: Study) -> list[Problem]:
    """The world can do without a class too, so this is never a rejection."""
    new = study.new
    if not study.has_labels or new.label is None:
        raise NotChecked("the delivery has too few labels")
    earlier = [batch.summary.all_classes for batch in study.described if batch.has_label(new.label)]
    gone = find_absences(earlier, new.summary.all_classes, least_share=0, left=_GONE)
    # The classes of a quantity are only its thirds, which a trend or a season empties.
    if gone and not (new.summary.label_cut and max(gone[0].usual) > _STEADY * min(gone[0].usual)):
        others = (
            f" So {'is' if len(gone) == 2 else 'are'} {listed([each.name for each in gone[1:]])}." if gone[1:] else ""
        )
        sentence = f"The class {named(gone[0].name)} is missing: it is {gone[0].phrase}.{others}"
        if new.summary.label_cut:
            sentence = (
                f"The third {named(gone[0].name)} of {named(new.label)} is {gone[0].phrase}: has the label moved?"
            )
        return [Problem(kind="missing_class", names=[each.name for each in gone], sentence=sentence, decision="review")]
    return []
