"""Which earlier version a delivery is held against, and whose gates stand."""

import pytest

from data_catalog.locations import Location
from data_catalog.store.baseline import choose_baseline
from data_catalog.store.history import Store
from data_catalog.store.publishing import summarise
from data_catalog.store.settings import CompareSettings
from roca.errors import InputError
from roca.shift.reference import Reference
from tests.support.writer import FIXTURE, publish


def history_of(*versions):
    history = Store(Location.of("store")).dataset("a")
    for changes in versions:
        publish(history, **changes)
    return history


@pytest.mark.parametrize(
    ("passed", "expected"),
    [([], None), ([False], None), ([True, True], 2), ([True, False, False], 1), ([True, False, True], 3)],
)
def test_the_reference_is_the_last_version_that_passed(passed, expected):
    reference = history_of(*({"passed": value} for value in passed)).reference(None)
    assert getattr(reference, "version", None) == expected


def test_a_pinned_version_is_the_reference_even_if_it_failed():
    assert history_of({"passed": False}, {"passed": True}).reference(1).version == 1


def test_a_pinned_version_must_exist():
    with pytest.raises(InputError, match="no version 5"):
        history_of({}).reference(5)


@pytest.mark.parametrize(
    ("verdict", "direction"), [("anticausal", "anticausal"), ("inconclusive", "causal"), ("no_signal", "causal")]
)
def test_an_undecided_version_passes_on_its_references_direction(verdict, direction):
    changes = {"verdict": verdict, "reference": Reference(version=1, direction="causal")}
    report = FIXTURE.report(FIXTURE.summary(2)).model_copy(update=changes)
    assert summarise(report, "folder").direction == direction


def test_a_backfill_does_not_stand_for_the_newest_partition():
    history = history_of({"delivery": "day=10"}, {"delivery": "day=10"}, {"delivery": "day=9"})
    assert history.newest_partition().version == 2


def test_the_baseline_has_the_references_sample_and_the_declared_direction():
    choice = choose_baseline(history_of({}), CompareSettings(direction="causal"))
    assert choice.reference == Reference(version=1, direction="anticausal")
    assert choice.baseline.declared == "causal"
    assert choice.baseline.batch.sample == FIXTURE.batch(FIXTURE.summary(1)).sample
    assert choice.not_compared is None


def test_a_reference_whose_sample_is_gone_still_serves_the_gates():
    history = history_of({})
    history.sample_file(history.summary(1).folder).remove()
    choice = choose_baseline(history, CompareSettings())
    assert choice.reference.version == 1
    assert choice.baseline is None
    assert "pruned" in choice.not_compared
