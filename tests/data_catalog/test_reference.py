"""Which earlier version a delivery is held against, and whose gates stand."""

import pytest

from data_catalog.catalog.entry import Entry
from data_catalog.locations import Location
from data_catalog.sources.files import newest_delivery
from data_catalog.store.history import Store
from data_catalog.store.publishing import summarise
from roca.errors import InputError
from roca.report.gates import Reference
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


@pytest.mark.parametrize(("kind", "standing"), [("partition", 2), ("snapshot", 3)])
def test_a_backfill_does_not_stand_for_the_newest_partition(kind, standing):
    history = history_of({"delivery": "day=10"}, {"delivery": "day=10"}, {"delivery": "day=9"})
    entry = Entry(source="in", label="y", delivery={"kind": kind})
    assert newest_delivery(history, entry).version == standing
