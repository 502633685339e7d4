"""Which labels are numbers, and the thirds that the tests of the direction take. Classes, codes and ids are none."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import roca
from roca.settings import AuditSettings, ColumnSettings
from roca.table.from_python import to_table
from roca.table.parts import MemoryPart
from roca.table.reader import DatasetReader
from tests.support.deliveries import houses

RNG = np.random.default_rng(0)
QUICK = {"semi_supervised": False, "bootstraps": 2, "surrogates": 39}


def summary_of(labels, name="y", **roles):
    table = to_table(pd.DataFrame({"x": np.random.default_rng(1).normal(size=len(labels)), name: labels}))
    reader = DatasetReader(ColumnSettings(roles=roles), AuditSettings())
    return reader.for_audit([MemoryPart(table)], name).summary


def test_a_price_is_found_causal():
    data = houses(0, 900)
    result = roca.audit(data.drop(columns="price"), data["price"], **QUICK)
    low, high = result.dataset.label_cut.edges
    assert [low, high] == pytest.approx(data["price"].quantile([1 / 3, 2 / 3]).tolist(), rel=0.01)
    assert list(result.dataset.classes) == [f"up to {low:.15g}", f"{low:.15g} to {high:.15g}", f"over {high:.15g}"]
    assert result.verdict == "causal"


@pytest.mark.parametrize(
    "labels",
    [
        RNG.normal(size=600),
        RNG.lognormal(12, 0.5, 600).round().astype(int),
        RNG.normal(0, 1e-7, 600),
        RNG.normal(1e9, 1, 600),
        RNG.lognormal(3, 1, 600).round(2).astype(str),
    ],
    ids=["fractions", "whole prices", "tiny", "far from zero", "saved as text"],
)
def test_quantities_give_three_even_classes(labels):
    assert list(summary_of(labels).classes.values()) == pytest.approx([200] * 3, abs=4)


@given(st.floats(0.05, 0.9), st.booleans(), st.integers(0, 99))
def test_a_value_that_most_rows_share_empties_no_class(share, is_highest, seed):
    rng = np.random.default_rng(seed)
    amounts = rng.lognormal(size=400) * (rng.random(400) > share)
    summary = summary_of(-amounts if is_highest else amounts)
    assert len(summary.classes) >= 2
    assert summary.rows + sum(summary.left_out.classes.values()) == 400


@pytest.mark.parametrize(
    "labels",
    [np.arange(1500) % 300, 1000 + 7 * (np.arange(1500) % 100), np.arange(900) % 9 / 2, np.arange(900) % 15 / 10],
    ids=["numbered classes", "codes", "half stars", "sections"],
)
def test_many_classes_stay_classes(labels):
    summary = summary_of(labels)
    assert summary.label_cut is None
    assert len(summary.classes) == len(set(labels))


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("y", np.arange(600)),
        ("y", RNG.integers(10**6, 10**7, 600)),
        ("customerId", RNG.lognormal(12, 0.5, 600).round().astype(int)),
    ],
)
def test_ids_are_refused_unless_declared_numeric(name, labels):
    with pytest.raises(roca.InputError, match="role numeric"):
        summary_of(labels, name)
    assert len(summary_of(labels, name, **{name: "numeric"}).classes) == 3


def test_fractional_codes_can_be_declared_classes():
    labels = np.arange(600) % 30 + 250.1
    assert len(summary_of(labels).classes) == 3
    assert len(summary_of(labels, y="categorical").classes) == 30


@pytest.mark.parametrize("labels", [RNG.permutation(600) + 3, np.arange(600) % 8 * 50 + 10], ids=["like ids", "few"])
def test_a_label_stays_a_number_in_the_next_delivery(labels):
    earlier = [houses(seed).assign(price=lambda data: (data["price"] / 8).round()) for seed in (1, 2)]
    found = roca.compare(earlier, houses(3).assign(price=labels), "price", "causal")
    assert found.readings[0].is_of_numbers
    assert found.decision != "accept"


def test_a_word_among_the_numbers_is_named_and_left_out_once_they_are_known_to_be_numbers():
    labels = np.where(np.arange(600) < 9, "pending", RNG.normal(size=600).round(3).astype(str))
    with pytest.raises(roca.InputError, match="holds numbers, but also 'pending'"):
        summary_of(labels)
    summary = summary_of(labels, y="numeric")
    assert (summary.rows, summary.left_out.rows) == (591, {"label is not a number": 9})
