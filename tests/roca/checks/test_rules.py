"""Declared rules hold from the first delivery on, over all rows."""

import re
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import roca
from roca.checks.rules import repeats
from roca.checks.rules.check import RULES
from roca.checks.subject import Subject
from roca.pipeline import run_checks
from roca.rules import RuleBook, RuleSettings
from roca.runtime.executor import in_process
from roca.settings import AuditSettings, ColumnSettings
from roca.table.parts import MemoryPart
from roca.table.reader import DatasetReader
from tests.support.data import SMALL
from tests.support.deliveries import houses, trips

CELLS = pd.DataFrame(
    {
        "rooms": [1, 20, 0, 21, None, 3],
        "beds": [1, 3, 1, 2, 2, None],
        "share": np.array([0.1, 0.05, 0.2, 0.1, 0, 0], np.float32),
        "size": [1, np.inf, 2.5, -np.inf, None, 3],
        "serial": [2**60 + step for step in (1, 0, 1, 1, 1, 1)],
        "photo": [b"\xff"] * 6,
        "kind": ["h", "u", "H", "t", None, " "],
        "code": ["AB-1", "AB-22", "xAB-1", "AB-1", None, None],
        "sold": pd.to_datetime(["2026-01-31", "2025-12-31", "2026-03-01", None, "2026-01-01", "2026-01-02"]),
        "listed": ["2026-01-01", "2026-01-01", "soon", "2026-01-01", "2026-01-01", None],
        "paid": ["yes", "no", "no", "maybe", "yes", "no"],
    }
)


def checked(table, rules, most_flags=None, pieces=1, **columns):
    """The rules' check alone, on any rows."""
    whole = pa.Table.from_pandas(table, preserve_index=False)
    step = -(-len(table) // pieces)
    parts = [MemoryPart(whole[start : start + step], f"part-{start}") for start in range(0, len(table), step)]
    dataset = DatasetReader(ColumnSettings(**columns), AuditSettings()).as_delivered(parts, None)
    book = RuleBook(RuleSettings.checked({"rules": rules}).rules)
    with in_process() as executor:
        subject = Subject(dataset, AuditSettings(), rules=book, most_flags=most_flags)
        return run_checks(executor, subject, [RULES]).outputs[RULES.name]


def rows_of(output):
    return sorted(place for flagged in output.flags for place in flagged.cells["place"].to_pylist())


@pytest.mark.parametrize(
    ("column", "rule", "rows"),
    [
        ("rooms", {"min": 1, "max": 20}, [2, 3]),
        ("rooms", {"above": 1, "below": 20}, [0, 1, 2, 3]),
        ("Rooms ", {"min": 0}, []),
        ("rooms", {"required": True}, [4]),
        ("rooms", {"one_of": [1, 3, 20]}, [2, 3]),
        ("rooms", {"min": {"column": "beds"}}, [2]),
        ("size", {"max": 10}, [1, 3]),
        ("serial", {"one_of": [2**60 + 1]}, [1]),
        ("share", {"max": 0.1}, [2]),
        ("kind", {"one_of": ["h", "u"]}, [2, 3]),
        ("kind", {"required": True}, [4, 5]),
        ("paid", {"one_of": [True, False]}, [3]),
        ("code", {"pattern": r"AB-\d+"}, [2]),
        ("code", {"unique": True}, [3]),
        ("sold", {"min": date(2026, 1, 1), "below": "2026-03-01"}, [1, 2]),
        ("sold", {"min": {"column": "listed"}}, [1, 2]),
    ],
)
def test_each_key_lists_the_rows_that_break_it(column, rule, rows):
    output = checked(CELLS, {column: rule})
    assert rows_of(output) == rows
    assert [(problem.decision, problem.rows) for problem in output.problems] == [("reject", len(rows))][: len(rows)]


@pytest.mark.parametrize(("tolerance", "decision"), [(0.07, "accept"), (0.069, "reject")])
def test_a_tolerated_breach_is_a_note(tolerance, decision):
    [problem] = checked(pd.DataFrame({"a": np.arange(100) + 0.5}), {"a": {"min": 7, "tolerance": tolerance}}).problems
    assert (problem.decision, problem.rows) == (decision, 7)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"roms": {"min": 1}}, "rules.roms: there is no column 'roms'. Did you mean 'rooms'?"),
        ({"rooms": {"minimum": 1}}, "rules.rooms: a rule has no key 'minimum'"),
        ({"rooms": {"min": 5, "max": 1}}, "rules.rooms: no value can meet both"),
        ({"rooms": {"min": "few"}}, "rules.rooms.min: 'few' is neither a number"),
        ({"rooms": {"min": {"column": "bed"}}}, "there is no column 'bed'"),
        ({"rooms": {"min": "2026-01-01"}}, "its bound is a date, but the column holds numbers"),
        ({"rooms": {"tolerance": 0.1}}, "says nothing"),
        ({"rooms": {"min": 1, "tolerance": 5}}, "rules.rooms.tolerance"),
        ({"rooms": "positive"}, "rules.rooms: a rule is written as keys with values"),
        ({"kind": {"above": 0}}, "rules.kind: its bound is a number, but the column holds text"),
        ({"sold": {"above": 0}}, "rules.sold: its bound is a number, but the column holds dates"),
        ({"sold": {"min": {"column": "rooms"}}}, "'rooms' holds numbers, but the column holds dates"),
        ({"kind": {"min": "2026-01-01"}}, "its bound is a date, but the column holds text"),
        ({"rooms": []}, "the list of rules is empty"),
        ({"photo": {"required": True}}, "rules.photo: no rule can be checked"),
        ({"code": {"pattern": r"\QAB"}}, "is not a regular expression"),
        ({"kind": {"one_of": "hu"}}, "rules.kind.one_of: it takes a list"),
        ({"code": {"pattern": "("}}, "rules.code.pattern: '(' is not a regular expression"),
    ],
)
def test_a_mistaken_rule_is_an_error_that_names_it(rules, message):
    with pytest.raises(roca.InputError, match=re.escape(message)):
        checked(CELLS, rules)


@settings(max_examples=15)
@given(
    ids=st.lists(st.none() | st.integers(0, 40), min_size=4, max_size=60),
    pieces=st.integers(1, 4),
    room=st.integers(8, 99),
)
def test_repeats_are_exact_however_many_passes_they_take(ids, pieces, room):
    table = pd.DataFrame({"id": pd.array(ids, "Int64"), "other": np.arange(len(ids)) / 2})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(repeats, "HASHES_A_PASS", room)
        output = checked(table, {}, pieces=pieces, roles={"id": "id"})
    assert sum(problem.rows for problem in output.problems) == table["id"].dropna().duplicated().sum()


def test_an_id_need_not_be_unique_if_its_rule_says_so():
    assert checked(CELLS, {}, roles={"code": "id"}).problems[0].names == ["code"]
    assert checked(CELLS, {"code": {"unique": False}}, roles={"code": "id"}).problems == []
    assert checked(CELLS, {}, roles={"code": "id", "rooms": "id"}).problems == []


def test_the_list_is_bounded_and_shared_but_the_count_is_exact():
    table = pd.DataFrame({"a": -np.arange(1, 1001) / 2, "b": np.where(np.arange(1000) >= 990, -1.5, 1)})
    output = checked(table, {"a": {"min": 0}, "b": {"min": 0}}, most_flags=50, pieces=4)
    assert [problem.rows for problem in output.problems] == [1000, 10]
    assert [flagged.cells.num_rows for flagged in output.flags] == [40, 10]
    assert output.problems[1].where == "rows 241 to 250 of part-750"


def test_a_first_audit_rejects_and_judges_the_label_before_it_is_cut():
    data = houses(0, 200)
    data.loc[[5, 9], "price"] = [-1, np.nan]
    data.loc[9, "area"] = 500
    result = roca.audit(data, label="price", rules={"price": {"above": 0}, "area": {"max": 100}}, **SMALL)
    assert result.decision == "reject"
    breaches = result.flags.query("kind == 'rule'")
    assert breaches[["row", "column", "value", "expected"]].to_numpy().tolist() == [
        [5, "price", -1, "above 0"],
        [9, "area", 500, "at most 100"],
    ]


def test_a_ruled_column_that_is_gone_is_a_breach():
    earlier = trips(0, 100).assign(note="checked")
    result = roca.compare(earlier, trips(1, 100), "label", "causal", rules={"note": {"required": True}})
    assert (result.decision, result.problems[0].kind) == ("reject", "rule")


def test_a_label_that_means_none_is_not_filled():
    earlier, new = trips(0, 100), trips(1, 100).assign(label=lambda data: data["label"].mask(data.index == 3, "-1"))
    result = roca.compare(earlier, new, "label", "causal", rules={"label": {"required": True}}, missing_labels=[-1])
    assert list(result.flags["row"]) == [3]
