from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import roca
from roca.settings import AuditSettings, ColumnSettings
from roca.table.from_python import to_table
from roca.table.moments import Moments
from roca.table.parts import MemoryPart
from roca.table.reader import DatasetReader
from tests.support.data import frame


def understood(data, **columns):
    """The data set that a DataFrame with a column "label" is read as, under these column settings."""
    return DatasetReader(ColumnSettings(**columns), AuditSettings()).for_audit([MemoryPart(to_table(data))], "label")


def features_of(dataset):
    return dataset.encoder.encode(dataset.sample)


def encoded(values, **columns):
    """The features that a single column "x" of these values becomes: (rows, width)."""
    dataset = understood(pd.DataFrame({"x": values, "label": np.arange(len(values)) % 7}), **columns)
    return features_of(dataset)


@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=40), st.integers(0, 40), st.sampled_from([1, 1e300]))
def test_moments_merge_without_overflow(values, cut, scale):
    values = np.array(values)
    merged = Moments.of(values[:cut] * scale) + Moments.of(values[cut:] * scale)
    assert merged.mean / scale == pytest.approx(values.mean(), abs=1e-6)
    assert merged.deviation / scale == pytest.approx(values.std(), abs=1e-6)


def test_missing_and_infinite_numbers_take_the_median_before_standardising():
    values = np.random.default_rng(0).exponential(size=60) + 1e9
    filled = np.append([np.median(values[3:])] * 3, values[3:])
    values[:3] = [np.nan, np.inf, -999]
    expected = (filled - filled.mean()) / filled.std()
    assert encoded(values, missing_values=["-999"])[:, 0] == pytest.approx(expected, abs=1e-4)


def test_huge_values_and_decimals_are_numbers():
    values = np.random.default_rng(0).normal(size=60).round(3)
    assert encoded(values * 1e300) == pytest.approx(encoded(values), abs=1e-6)
    assert (encoded([Decimal(str(value)) for value in values]) == encoded(values)).all()


@pytest.mark.parametrize("values", [["a", "b", None], [True, False, None]])
def test_text_and_booleans_are_one_hot_with_missing_as_a_category(values):
    assert (encoded(values * 20) == np.tile(np.eye(3), (20, 1))).all()


def test_vectors_get_unit_length():
    huge_vectors = np.random.default_rng(0).normal(size=(60, 5)) * 1e200
    lengths = np.linalg.norm(encoded(list(huge_vectors)), axis=1)
    assert lengths == pytest.approx(1)


def test_many_categories_are_capped():
    capped = encoded([f"v{n % 300}" for n in range(3000)])
    assert capped.shape[1] == 100
    assert (capped.sum(axis=1) == 1).all()


@pytest.mark.parametrize(
    ("name", "values", "reason", "override"),
    [
        ("same", lambda data: 1, "constant", None),
        ("nothing", lambda data: None, "missing", None),
        ("row", lambda data: np.arange(len(data))[::-1], "identifier", "numeric"),
        ("user_id", lambda data: np.arange(len(data)) ** 2, "identifier", "numeric"),
        ("code", lambda data: [f"k{n}" for n in data.index], "identifier", "categorical"),
        ("note", lambda data: [f"it is row {n}" for n in data.index], "free text", "categorical"),
        ("Unnamed: 0", lambda data: np.arange(len(data)) % 50, "index", "numeric"),
        ("when", lambda data: pd.date_range("2020", periods=len(data)), "timestamps", "numeric"),
        ("day", lambda data: ["2020-01-01", "2020-01-02"] * (len(data) // 2), "timestamps", "categorical"),
        ("target", lambda data: data["label"].map({"c0": 7, "c1": 3}), "copies the label", "numeric"),
        ("ragged", lambda data: [[1.0] * (n % 3 + 1) for n in data.index], "unequal", None),
    ],
)
def test_columns_are_left_out_with_a_reason_and_an_override(name, values, reason, override):
    data = frame().assign(**{name: values})
    assert reason in understood(data).summary.left_out.columns[name]
    if override:
        assert understood(data, roles={name: override}).summary.columns[name] == override


def test_integer_codes_are_categories_by_role_or_by_dtype():
    codes = np.arange(60) % 3
    assert encoded(codes).shape[1] == 1
    assert encoded(codes, roles={"x": "categorical"}).shape[1] == 3
    assert encoded(pd.Categorical(codes)).shape[1] == 3


def test_rows_without_a_usable_label_shape_nothing():
    clean = frame()
    extra = clean[:6].assign(x0=1e9, label=[None, "", "-1", "-1", "rare", "rare"])
    dataset = understood(pd.concat([extra, clean]), missing_labels=["-1"])
    expected = understood(clean)
    assert dataset.summary.left_out.rows == {"no label": 4, "class of under 3 rows": 2}
    assert dataset.summary.left_out.classes == {"rare": 2}
    assert (features_of(dataset) == features_of(expected)).all()


def test_labels_that_differ_in_inner_spaces_stay_apart_with_a_warning():
    dataset = understood(frame().assign(label=["tom cat", "tomcat ", "dog", 101] * 100))
    assert list(dataset.summary.classes) == ["101", "dog", "tom cat", "tomcat"]
    assert "only in inner spaces" in dataset.warnings[0]


@pytest.mark.parametrize(
    ("x", "y", "settings", "message"),
    [
        (np.ones((50, 2)), [0, 1] * 25, {}, "No feature column varies"),
        (np.eye(50), [0] * 50, {}, "single class"),
        (np.eye(50), np.arange(50), {}, "continuous"),
        (np.eye(10), [0, 1] * 5, {}, "Too few rows"),
        (np.eye(50), [0, 1], {}, "50 rows, but y has 2"),
        (np.ones((5, 5, 5)), [0] * 5, {}, "two-dimensional"),
        (np.eye(50), [0, 1] * 25, {"sigma": 0}, "sigma"),
        (np.eye(50), [0, 1] * 25, {"alpha": 0.001}, "1999 surrogates"),
        (np.eye(50), [0, 1] * 25, {"roles": {"zip": "numeric"}}, "no column 'zip'"),
        (np.arange(6003.0), np.arange(6003) // 3, {}, "limit is 2,000"),
        (np.zeros((30, 20_001), bool), [0, 1] * 15, {}, "limit is 20,000"),
        (pd.DataFrame({"v": [np.ones(20_000)] * 30}), [0, 1] * 15, {}, "limit is 16,384"),
        (pd.DataFrame({"t": ["x" * 2_000_000] + ["y"] * 29}), [0, 1] * 15, {}, "limit is 1,048,576"),
    ],
)
def test_bad_input_is_refused_in_one_line(x, y, settings, message):
    with pytest.raises(roca.InputError, match=message) as refusal:
        roca.audit(x, y, **settings)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("seed", range(3))
def test_columns_that_agree_in_their_first_rows_are_ordered_by_the_rest(seed):
    rng = np.random.default_rng(seed)
    flags = pd.DataFrame(rng.random((400, 10)) < 0.3, columns=list("abcdefghij"))
    flags.iloc[:50] = False
    data = flags.assign(label=flags.sum(axis=1) > 3)
    forward = understood(data)
    backward = understood(data[data.columns[::-1]])
    assert (features_of(forward) == features_of(backward)).all()
