"""Choose what a new delivery is compared with."""

from dataclasses import dataclass

from data_catalog.store.history import History
from data_catalog.store.settings import CompareSettings
from roca.checks.subject import Baseline
from roca.shift.reference import Reference


@dataclass(frozen=True)
class BaselineChoice:
    # Gates can use a reference even where there is no sample to compare with.
    reference: Reference | None
    baseline: Baseline | None = None
    # Why there is no baseline.
    not_compared: str | None = None


def choose_baseline(history: History, settings: CompareSettings) -> BaselineChoice:
    version = history.reference(settings.reference)
    if version is None:
        return BaselineChoice(reference=None, not_compared="No earlier version has passed its gates.")
    reference = Reference(version=version.version, direction=version.direction)
    if not settings.keep_sample:
        return BaselineChoice(reference, not_compared="It was turned off.")
    batch = history.batch(version)
    if batch is None:
        return BaselineChoice(reference, not_compared="The reference's sample was pruned, or never kept.")
    return BaselineChoice(reference, Baseline(reference, batch, declared=settings.direction))
