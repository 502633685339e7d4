"""More wrong labels than usual, or so many that someone must accept them before they count as usual."""

from dataclasses import dataclass

from roca.checks.inquiry import Inquiry
from roca.checks.labels.contradictions import Rise, find_rise
from roca.checks.labels.result import LabelErrorSummary
from roca.findings.picture import Bar, Picture
from roca.findings.problem import Problem
from roca.recheck.wording import gold_sentence
from roca.spelling import spelt
from roca.study.pictures import NEW, by_delivery
from roca.study.study import NotChecked, Study
from roca.study.usual import spread

# Clean classes that overlap can read as several percent wrong, so this lies well above that.
_TOO_MANY_TO_BECOME_USUAL = 0.2
# The whole interval of the rate must lie this far above the usual highest.
_LEAST_RISE = 0.025


@dataclass(frozen=True)
class _Rates:
    """The estimated shares of wrong labels."""

    new: float
    # The lower end of its narrow interval.
    lowest: float
    # Those of the earlier deliveries whose labels were not suspected.
    usual: list[float]
    accepted: float

    @classmethod
    def of(cls, study: Study, errors: LabelErrorSummary | None) -> "_Rates | None":
        if errors is None or errors.rate is None or errors.narrow_interval is None:
            return None
        rates = [batch.label_error_rate for batch in study.baseline.unsuspected_of("label_errors")]
        usual = [rate for rate in rates if rate is not None]
        return cls(errors.rate, errors.narrow_interval[0], usual, study.baseline.accepted_error_rate)

    @property
    def has_risen(self) -> bool:
        return bool(self.usual) and self.lowest >= max(self.usual) + max(_LEAST_RISE, spread(self.usual) / 2)

    @property
    def is_too_high(self) -> bool:
        return self.lowest >= _TOO_MANY_TO_BECOME_USUAL and self.lowest > self.accepted + _LEAST_RISE

    @property
    def is_above_usual(self) -> bool:
        return bool(self.usual) and self.new > max(self.usual) + _LEAST_RISE


def more_wrong_labels(inquiry: Inquiry, errors: LabelErrorSummary | None, suspects: list[str]) -> list[Problem]:
    """Only the test of contradictions can reject, since classes that have grown alike raise the estimate too."""
    study = inquiry.study
    rise = None
    try:
        rise = find_rise(study, suspects)
        inquiry.checked.append("a rise in wrong labels")
    except NotChecked as reason:
        inquiry.skip("a rise in wrong labels", str(reason))
    rates = _Rates.of(study, errors)
    if rise is None and not (rates and (rates.is_too_high or (rates.has_risen and not suspects))):
        return too_many_by_gold(study, errors)
    return [study.fault("label_errors", [], _sentence(rates, rise), is_clear=rise is not None and rise.is_clear)]


def too_many_by_gold(study: Study, errors: LabelErrorSummary | None) -> list[Problem]:
    gold = errors.gold if errors else None
    most = max(_TOO_MANY_TO_BECOME_USUAL, study.baseline.accepted_error_rate + _LEAST_RISE)
    if gold is None or not gold.looks_random or gold.interval[0] < most:
        return []
    hint = f" If a near one is right too, set {spelt(flag='--label-tolerance', python='label_tolerance=')}."
    sentence = gold_sentence(gold) + (hint if gold.tolerance == "0" else "")
    return [Problem(kind="label_errors", names=[], sentence=sentence, decision="review")]


def _sentence(rates: _Rates | None, rise: Rise | None) -> str:
    """Wherever the estimate shows the problem, it is the one figure that is given."""
    if rates and rates.is_above_usual:
        return f"An estimated {rates.new:.1%} of the labels are wrong, where at most {max(rates.usual):.1%} is usual."
    if rates and rates.is_too_high:
        return f"An estimated {rates.new:.1%} of the labels are wrong, and nobody has accepted so many as usual."
    assert rise, "if the estimate shows no problem, the contradictions do"
    return (
        f"Of the rows whose class is clearest from their features, {rise.rate:.1%} have another label, "
        f"where at most {rise.usual:.1%} is usual: more wrong labels?"
    )


def wrong_labels_picture(study: Study, errors: LabelErrorSummary | None, suspects: list[str]) -> Picture | None:
    rates = _Rates.of(study, errors)
    if rates and (rates.is_above_usual or rates.is_too_high):
        drawn = by_delivery(
            study, "", "share", lambda batch: rates.new if batch is study.new else batch.label_error_rate
        )
        return Picture("The estimated share of wrong labels", "share", [_to_a_tenth(bar) for bar in drawn.bars])
    rise = find_rise(study, suspects)
    if rise is None:
        return None
    bars = [Bar("Usual, at most", rise.usual), Bar(NEW, rise.rate, stands_out=True)]
    return Picture("The clearest rows that have another label", "share", [_to_a_tenth(bar) for bar in bars])


def _to_a_tenth(bar: Bar) -> Bar:
    return bar if bar.value is None else Bar(bar.name, bar.value, bar.stands_out, text=f"{bar.value:.1%}")
