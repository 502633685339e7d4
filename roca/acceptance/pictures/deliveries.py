"""The two ways to set the new delivery against the earlier ones."""

from collections.abc import Callable, Mapping

from roca.acceptance.evidence import Evidence
from roca.findings.picture import Bar, Picture, Unit
from roca.shift.batch import Batch

NEW = "This delivery"
_MAX_BARS = 8
_PAIRED_KEY = "The upper bar is the usual share, and the lower one this delivery's."


def named_batches(evidence: Evidence) -> list[tuple[str, Batch]]:
    """Oldest first, so that the new delivery is last."""
    return [*((batch.short_name, batch) for batch in evidence.earlier), (NEW, evidence.new)]


def by_delivery(evidence: Evidence, title: str, unit: Unit, measure: Callable[[Batch], float | None]) -> Picture:
    bars = [Bar(name, measure(batch), stands_out=batch is evidence.new) for name, batch in named_batches(evidence)]
    return Picture(title, unit, bars)


def usual_and_now(title: str, usual: Mapping[str, float], now: Mapping[str, float]) -> Picture:
    """A pair of shares for each name. Of many names, it shows those that changed most."""
    names = sorted({*usual, *now})
    changed_most = sorted(names, key=lambda name: -abs(now.get(name, 0) - usual.get(name, 0)))[:_MAX_BARS]
    bars = [Bar(name, now.get(name, 0), stands_out=True, usual=usual.get(name, 0)) for name in changed_most]
    key = _PAIRED_KEY
    if len(names) > len(bars):
        key += f" These {len(bars)} of {len(names):,} changed most."
    return Picture(title, "share", bars, key)


def as_shares(counts: Mapping[str, int]) -> dict[str, float]:
    total = sum(counts.values())
    return {name: count / total for name, count in counts.items() if count}
