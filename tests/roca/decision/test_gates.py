"""Each gate on its own, against the stored report of a first delivery."""

from datetime import UTC, datetime, timedelta

import pytest

from roca.api.comparison import Comparison
from roca.checks.change.result import Reading
from roca.decision.result import Assessment
from roca.gates import Gates, check_age
from roca.shift.findings import Finding
from roca.study.reference import Reference
from roca.table.summary import DAMAGED, LeftOut
from tests.support.writer import FIXTURE

REPORT = FIXTURE.report(FIXTURE.summary(1))
BORDERLINE = REPORT.calibrated.model_copy(update={"borderline": True, "p_value": 0.04})
NOW = datetime(2026, 1, 2, tzinfo=UTC)


def statuses(gates, **changes):
    report = REPORT.model_copy(update=changes)
    results = report.held_to(Gates(**gates)).gates
    return {result.name: result.status for result in results}


def data(audited, **left_out):
    return REPORT.dataset.model_copy(update={"rows": audited, "left_out": LeftOut(**left_out)})


def comparison(*mechanisms):
    unchanged = Finding(status="no_change_found", detail="")
    readings = [
        Reading(
            direction="causal", change="none", cause=unchanged, mechanism=Finding(status=status, detail=""), advice=""
        )
        for status in mechanisms
    ]
    return Comparison(change="none", direction=None, summary="", readings=readings)


def test_a_gate_that_is_not_set_gives_no_result():
    assert statuses({}) == {}
    assert check_age(Gates(), None, NOW) == []


def test_results_keep_their_order():
    gates = {"expect": "causal", "no_flip": True, "min_rows": 1, "max_left_out": 0, "no_mechanism_change": True}
    assert list(statuses(gates)) == list(gates)


@pytest.mark.parametrize(
    ("verdict", "status"),
    [("causal", "passed"), ("anticausal", "failed"), ("inconclusive", "failed"), ("no_signal", "failed")],
)
def test_expect(verdict, status):
    assert statuses({"expect": "causal"}, verdict=verdict) == {"expect": status}


@pytest.mark.parametrize(
    ("verdict", "reference", "status"),
    [
        ("causal", None, "not_run"),
        ("causal", Reference(version=1, direction=None), "not_run"),
        ("causal", Reference(version=1, direction="causal"), "passed"),
        ("inconclusive", Reference(version=1, direction="causal"), "passed"),
        ("anticausal", Reference(version=1, direction="causal"), "failed"),
        ("causal", Reference(version=1, direction="anticausal"), "failed"),
        ("causal", Reference(version=1, direction="anticausal", borderline=True), "passed"),
    ],
)
def test_no_flip(verdict, reference, status):
    assert statuses({"no_flip": True}, verdict=verdict, reference=reference) == {"no_flip": status}


def test_a_borderline_verdict_is_no_flip_and_passes_on_a_firm_direction():
    changes = {"calibrated": BORDERLINE, "reference": Reference(version=1, direction="causal")}
    assert statuses({"no_flip": True}, verdict="anticausal", **changes) == {"no_flip": "passed"}
    assert REPORT.model_copy(update=changes).as_reference().direction == "causal"


def test_gates_on_the_verdict_do_not_run_where_the_direction_was_not_tested():
    results = statuses({"expect": "causal", "no_flip": True}, not_tested="There is no label.")
    assert results == {"expect": "not_run", "no_flip": "not_run"}


@pytest.mark.parametrize(
    ("fail_on", "decision", "status"),
    [
        ("reject", "accept", "passed"),
        ("reject", "review", "passed"),
        ("reject", "reject", "failed"),
        ("review", "accept", "passed"),
        ("review", "review", "failed"),
        ("review", "reject", "failed"),
        ("reject", None, "not_run"),
    ],
)
def test_fail_on(fail_on, decision, status):
    acceptance = Assessment(decision=decision) if decision else None
    assert statuses({"fail_on": fail_on}, acceptance=acceptance) == {"fail_on": status}


@pytest.mark.parametrize(("rows", "status"), [(100, "passed"), (99, "failed")])
def test_min_rows(rows, status):
    assert statuses({"min_rows": 100}, dataset=data(rows)) == {"min_rows": status}


@pytest.mark.parametrize(
    ("limit", "dataset", "status"),
    [
        (0.1, data(90, rows={"no label": 6, "could not be embedded": 4}), "passed"),
        (0.1, data(89, rows={"no label": 6, "could not be embedded": 5}), "failed"),
        (0, data(99, rows={"no label": 1}), "failed"),
        (0, data(100, files={"README.md": "not a data format"}), "passed"),
        (1, data(100, files={"a.parquet": DAMAGED}), "failed"),
    ],
)
def test_max_left_out(limit, dataset, status):
    assert statuses({"max_left_out": limit}, dataset=dataset) == {"max_left_out": status}


@pytest.mark.parametrize(
    ("found", "status"),
    [
        (comparison("no_change_found"), "passed"),
        (comparison("no_change_found", "changed"), "failed"),
        (comparison("not_tested"), "failed"),
        (comparison(), "failed"),
        (None, "failed"),
    ],
)
def test_no_mechanism_change_passes_only_where_every_reading_clears_it(found, status):
    reference = Reference(version=1, direction="causal")
    results = statuses({"no_mechanism_change": True}, reference=reference, comparison=found)
    assert results == {"no_mechanism_change": status}


def test_no_mechanism_change_does_not_run_without_a_reference():
    assert statuses({"no_mechanism_change": True}) == {"no_mechanism_change": "not_run"}


@pytest.mark.parametrize(
    ("delivered", "status"),
    [(NOW - timedelta(hours=24), "passed"), (NOW - timedelta(hours=24.1), "failed"), (None, "failed")],
)
def test_max_age_hours(delivered, status):
    (result,) = check_age(Gates(max_age_hours=24), delivered, NOW)
    assert result.status == status
