"""Which classes are mistaken for which, and each labeller's part, among rows whose true class is known."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from roca.recheck.interval import binomial_interval
from roca.recheck.result import CheckedLabeller, Confusion
from roca.tolerance import Tolerance

_CONFUSIONS_KEPT = 20
_LABELLERS_KEPT = 200
TRUE_VALUE = "the true value"


class Checked(NamedTuple):
    """Some checked rows that are alike."""

    label: str
    true_class: str
    labeller: str | None
    rows: int = 1
    # The rows of the delivery that each one stands for, up to a common factor.
    weight: float = 1

    @property
    def is_wrong(self) -> bool:
        return self.label != self.true_class


def as_classes(label: str, truth: str, tolerance: Tolerance | None) -> tuple[str, str]:
    """A number is too high, too low or right, which are counted as classes are. A class has no tolerance."""
    if tolerance is None:
        return label, truth
    try:
        given, true = float(label), float(truth)
    except ValueError:
        return "not numbers", TRUE_VALUE
    if tolerance.allows(given, true):
        return TRUE_VALUE, TRUE_VALUE
    return ("too high" if given > true else "too low"), TRUE_VALUE


def confusions(checked: Sequence[Checked]) -> list[Confusion]:
    alike = defaultdict(list)
    for each in checked:
        if each.is_wrong:
            alike[each.label, each.true_class].append(each)
    total = _weight(checked)
    found = [
        Confusion(label=label, true_class=true_class, rows=count_rows(own), share=_weight(own) / total)
        for (label, true_class), own in sorted(alike.items())
    ]
    return sorted(found, key=lambda confusion: -confusion.share)[:_CONFUSIONS_KEPT]


def labellers(checked: Sequence[Checked]) -> list[CheckedLabeller]:
    by_name = defaultdict(list)
    for each in checked:
        if each.labeller is not None:
            by_name[each.labeller].append(each)
    all_wrong = _weight(each for each in checked if each.is_wrong)
    parts = Counter({name: _weight(each for each in by_name[name] if each.is_wrong) for name in sorted(by_name)})
    found = []
    for name, wrong in parts.most_common(_LABELLERS_KEPT):
        own = by_name[name]
        rate = wrong / _weight(own)
        # Unequal weights make the rows worth fewer (Kish 1965).
        size = _weight(own) ** 2 / sum(each.rows * each.weight**2 for each in own)
        labeller = CheckedLabeller(
            name=name,
            checked=count_rows(own),
            wrong=count_rows(each for each in own if each.is_wrong),
            rate=rate,
            interval=binomial_interval(rate, size),
            part=wrong / all_wrong if all_wrong else 0,
        )
        found.append(labeller)
    return found


def count_rows(checked: Iterable[Checked]) -> int:
    return sum(each.rows for each in checked)


def _weight(checked: Iterable[Checked]) -> float:
    return sum(each.rows * each.weight for each in checked)
