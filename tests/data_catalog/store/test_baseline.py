"""Which earlier versions a delivery is held against, and whose gates stand."""

import pytest

from data_catalog.storage.locations import Location
from data_catalog.store.admission import Identity, standing_versions
from data_catalog.store.baseline import choose_baseline, load_baseline
from data_catalog.store.publishing import summarise
from data_catalog.store.root import Store
from data_catalog.store.settings import CompareSettings
from roca.errors import InputError
from roca.gates import Gates
from roca.study.baseline import BASELINE_SIZE
from roca.study.reference import Reference
from tests.support.writer import FIXTURE, publish

UNLABELLED = {"p_value": None, "class_shares": {}}
ONE_CLASS = {"p_value": None, "class_shares": {"a": 1.0}}


def history_of(*versions):
    history = Store(Location.of("store")).dataset("a")
    for number, changes in enumerate(versions, 1):
        publish(history, **{"delivery": f"day={number}"} | changes)
    return history


def chosen(history, new="day=99", pinned=None, gates=None):
    return choose_baseline(history, Identity("partition"), new, pinned, gates)


def numbers(choice):
    return [member.version.version for member in choice.members]


@pytest.mark.parametrize(
    ("versions", "members", "reference"),
    [
        ([], [], None),
        ([{"passed": False}], [], None),
        ([{}, {"passed": False}, {}], [1, 3], 3),
        ([{}, {"decision": "review"}, {"decision": "reject"}], [1, 2], 2),
        ([{}, ONE_CLASS, UNLABELLED], [1, 2], 1),
        ([{}, {}, {"delivery": "day=1"}], [2, 3], 3),
        ([{}, {"delivery": "day=1", "decision": "reject"}], [1], 1),
    ],
)
def test_the_baseline_is_the_deliveries_that_passed_and_were_not_rejected(versions, members, reference):
    choice = chosen(history_of(*versions))
    assert numbers(choice) == members
    assert (choice.reference and choice.reference.version.version) == reference


def test_older_deliveries_are_only_remembered_and_the_reference_is_always_a_member():
    choice = chosen(history_of({}, {}, *[ONE_CLASS] * BASELINE_SIZE))
    assert numbers(choice) == [2, *range(4, BASELINE_SIZE + 3)]
    assert [version.version for version in choice.others] == [3, 1]


def test_a_delivery_is_not_in_its_own_baseline():
    assert numbers(chosen(history_of({}, {}), new="day=2")) == [1]


def test_a_version_that_failed_is_admitted_once_the_gate_is_relaxed():
    history = history_of({"passed": False})
    assert numbers(chosen(history, gates=Gates(min_rows=10**6))) == []
    assert numbers(chosen(history, gates=Gates(min_rows=10))) == [1]


def test_an_accepted_version_is_admitted_and_its_record_is_untouched():
    history = history_of({"passed": False, "decision": "reject"})
    record = history.record(1).read()
    assert history.accept(1, "The vendor told us")
    assert not history.accept(1, "Again")
    assert numbers(chosen(history)) == [1]
    assert history.summary(1).accepted.reason == "The vendor told us"
    assert history.record(1).read() == record


def test_a_pinned_version_is_the_reference_even_if_it_failed():
    choice = chosen(history_of({"passed": False}, {}), pinned=1)
    assert choice.reference.version.version == 1
    assert numbers(choice) == [1, 2]


@pytest.mark.parametrize(("pinned", "message"), [(5, "no version 5"), (2, "too few labels")])
def test_a_pinned_version_must_exist_and_have_classes(pinned, message):
    with pytest.raises(InputError, match=message):
        chosen(history_of({}, UNLABELLED), pinned=pinned)


@pytest.mark.parametrize(
    ("verdict", "direction"), [("anticausal", "anticausal"), ("inconclusive", "causal"), ("no_signal", "causal")]
)
def test_an_undecided_version_passes_on_its_references_direction(verdict, direction):
    changes = {"verdict": verdict, "reference": Reference(version=1, direction="causal", borderline=True)}
    report = FIXTURE.report(FIXTURE.summary(2)).model_copy(update=changes)
    assert summarise(report, "folder").direction == direction


def test_a_backfill_does_not_stand_for_the_newest_partition():
    history = history_of({"delivery": "day=10"}, {"delivery": "day=10"}, {"delivery": "day=9"})
    assert [version.version for version in standing_versions(history, "partition", held=())] == [2]


def test_the_last_tested_delivery_stands_beside_an_unlabelled_one():
    history = history_of({}, {}, UNLABELLED, UNLABELLED)
    assert [version.version for version in standing_versions(history, "partition", held=())] == [4, 2]


def test_the_baseline_has_the_references_sample_and_the_declared_direction():
    history = history_of({})
    earlier = load_baseline(history, chosen(history), CompareSettings(direction="causal"), None, None)
    assert earlier.reference.direction == "anticausal"
    assert earlier.declared == "causal"
    assert earlier.reference_batch.sample == FIXTURE.batch(FIXTURE.summary(1)).sample
    assert earlier.not_compared is None


def test_a_reference_whose_sample_is_gone_still_serves_the_gates():
    history = history_of({}, {})
    history.sample_file(history.summary(2).folder).remove()
    earlier = load_baseline(history, chosen(history), CompareSettings(), None, None)
    assert earlier.reference.version == 2
    assert earlier.reference_batch is None
    assert "pruned" in earlier.not_compared
    assert [batch.name for batch in earlier.baseline.batches] == ["day=1 (version 1)"]
