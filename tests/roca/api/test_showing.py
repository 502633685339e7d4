"""Results in `print`, in a notebook and as a page."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import roca
from roca.findings.picture import Bar, Picture
from roca.text import readable
from tests.support.data import frame
from tests.support.deliveries import in_kilometres, trips, with_wrong_labels

SMALL = {"bootstraps": 3, "surrogates": 59, "draws": 1, "semi_supervised": False}
HOSTILE = "<img src=x>\x1b[2J"


def noisy():
    data = trips(0, separation=3)
    return with_wrong_labels(data, data.index % 20 == 0).replace({"label": {"late": HOSTILE}})


def saved(result):
    result.save("new/page.html")
    return Path("new/page.html").read_text()


@pytest.fixture(scope="module")
def results():
    months = [trips(month).rename(columns={"distance": HOSTILE}) for month in range(3)]
    new = in_kilometres(trips(9)).rename(columns={"distance": HOSTILE})
    return {
        "audit": roca.audit(noisy(), label="label", **SMALL),
        "compare": roca.compare(months, new, label="label", direction="anticausal"),
        "errors": roca.find_label_errors(noisy(), label="label"),
    }


@pytest.mark.parametrize(
    ("name", "words"), [("audit", "probably anticausal"), ("compare", "kilometres for miles"), ("errors", "suspect")]
)
def test_each_result_shows_itself_and_users_text_stays_text(results, name, words):
    result = results[name]
    assert words in " ".join(str(result).split())
    assert "\x1b" not in str(result)
    for page in (result._repr_html_(), saved(result)):
        assert words in page
        assert "<img src=x>" not in page
        assert "&lt;img src=x&gt;" in page
        assert not re.search(r"[ >]--[a-z]+", page.rpartition("</style>")[2].replace("--share", ""))
    assert "<style" not in result._repr_html_(), "it would restyle the notebook"


@pytest.mark.parametrize("name", ["audit", "compare"])
def test_what_only_the_page_needs_is_in_no_json(results, name):
    result = results[name]
    again = type(result).model_validate_json(result.model_dump_json())
    assert again == result
    assert "<h1" in saved(again)
    assert saved(pickle.loads(pickle.dumps(result))) == saved(result)


def test_an_audits_page_lists_the_worst_rows_and_the_call(results):
    page = saved(results["audit"])
    worst = results["errors"].rows["error_probability"].argmax()
    assert f"the data, row {worst + 1}" in page
    assert "roca.audit(X, label=&#39;label&#39;, seed=0, bootstraps=3" in page


def test_the_label_can_be_named():
    data = frame()
    expected = roca.audit(data.drop(columns="label"), data["label"], **SMALL)
    assert roca.audit(data, label="label", **SMALL) == expected
    assert roca.audit(pa.Table.from_pandas(data), label="Label", **SMALL).calibrated == expected.calibrated
    assert list(roca.find_label_errors(data[::2], label="label").rows.index) == list(data.index[::2])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Give either y"),
        ({"y": np.zeros(400), "label": "label"}, "Give either y"),
        ({"y": "label"}, "pass label='label'"),
        ({"label": "lable"}, "Did you mean 'label'"),
        ({"label": "label", "clusters": 5}, "assignment='majority'"),
    ],
)
def test_a_mistaken_call_is_explained(arguments, message):
    with pytest.raises(roca.InputError, match=message):
        roca.audit(frame(), **arguments)


def test_messages_name_arguments_in_python_and_flags_in_the_command(audit):
    data = frame()
    worded = data.assign(x0=data["x0"].astype(object).mask(data.index == 399, "broken"))
    with pytest.raises(roca.InputError, match=re.escape("missing_values=; otherwise use roles={'x0': 'categorical'}")):
        roca.audit(worded, label="label")
    worded.to_csv("a.csv", index=False)
    assert "--missing-value; otherwise use --role x0=categorical" in audit("a.csv", "--label", "label").err
    unknown = data.assign(label=data["label"].mask(data.index < 20, "N/A"))
    assert "missing_labels=" in roca.audit(unknown, label="label", **SMALL).warnings[0]


def test_the_page_says_why_the_papers_test_disagrees():
    result = roca.audit(*roca.simulate.syn_causal(3000), semi_supervised=False)
    assert (result.verdict, result.paper.verdict) == ("causal", "anticausal")
    assert "That differs from the headline, because" in saved(result)


def test_a_picture_shows_the_numbers_of_each_delivery():
    months = [trips(month) for month in range(3)]
    new = in_kilometres(trips(9))
    [problem] = roca.compare(months, new, label="label", direction="anticausal").problems
    [picture] = problem.pictures.drawn
    medians = [month["distance"].median() for month in (*months, new)]
    assert [bar.value for bar in picture.bars] == pytest.approx(medians, rel=0.01)
    assert [bar.stands_out for bar in picture.bars] == [False, False, False, True]


def test_a_column_that_moved_gets_a_picture_though_the_delivery_is_sound():
    warmer = trips(9).assign(temperature=lambda data: data["temperature"] + 4)
    found = roca.compare([trips(month) for month in range(3)], warmer, label="label", direction="anticausal")
    assert found.decision == "accept"
    assert found.moved_columns == ["temperature"]
    assert "`temperature`" in str(found)
    assert "The values of <b>temperature</b>" in saved(found)


def test_a_page_stays_small_when_hundreds_of_columns_move():
    rng = np.random.default_rng(0)
    months = [pd.DataFrame(rng.normal(size=(100, 300))).assign(y=rng.integers(2, size=100)) for _ in range(9)]
    moved = months.pop().transform(lambda column: column if column.name == "y" else 5 * column + 40)
    found = roca.compare(months, moved, label="y", direction="anticausal")
    assert len(found.moved_columns) == 300
    assert len(saved(found).encode()) < 500_000


@pytest.mark.parametrize(
    ("number", "text"), [(1420.4, "1,420"), (0.0000123, "0.0000123"), (99.97, "100"), (-12.34, "-12.3"), (-0.0, "0")]
)
def test_numbers_are_readable(number, text):
    assert readable(number) == text


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5))
def test_every_value_lies_on_its_track(values):
    picture = Picture("", "number", [Bar("", value, interval=(value, value)) for value in values])
    positions = [picture.position(value) for value in sorted(values)]
    assert positions == sorted(positions)
    assert 0 <= positions[0] <= positions[-1] <= 100
