"""The list of checks, and what an audit leaves behind in its host."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import roca
from roca import registry
from roca.checks.base import Check, Output, Section
from roca.checks.subject import Subject
from roca.checks.verdict.check import VERDICT
from roca.decision.check import DECISION
from roca.findings.problem import Problem
from roca.pipeline import run_checks
from roca.runtime.executor import in_process
from roca.settings import AuditSettings, ColumnSettings
from roca.table.from_python import to_table
from roca.table.parts import MemoryPart
from roca.table.reader import DatasetReader
from roca.table.scan import Scanner
from tests.support.deliveries import trips

SMALL = {"bootstraps": 2, "surrogates": 39, "draws": 1, "semi_supervised": False}
HOST_THREADS = 2
WAIT_SECONDS = 120


def audit(seed=0):
    return roca.audit(*roca.simulate.anticausal(200, columns=4), seed=seed, **SMALL)


def check_of(run, name="added"):
    return Check(name=name, run=run, section=Section(rank=99, template="", summarise=lambda result, background: []))


@pytest.fixture
def add_checks(monkeypatch):
    return lambda *checks: monkeypatch.setattr(registry, "CHECKS", (*registry.CHECKS, *checks))


@pytest.fixture
def host_threads():
    with threadpool_limits(HOST_THREADS, user_api="blas"):
        yield


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_a_listed_check_runs_and_sees_the_results_before_it(add_checks):
    def run(context):
        rows = context.subject.dataset.summary.rows
        return Output(None, warnings=[f"{rows} rows were {context.result_of(VERDICT)}"])

    add_checks(check_of(run))
    result = audit()
    assert result.warnings[-1] == f"200 rows were {result.verdict}"


def test_checks_share_a_preparation(add_checks):
    prepared = []

    def prepare(context):
        prepared.append(context)
        return context.executor.keep("count-rows", len, context.subject.dataset.sample)

    def run(context):
        return Output(None, warnings=[context.executor.call("describe", str, context.shared(prepare))])

    add_checks(*(replace(check_of(run, name), prepare=prepare) for name in ("first", "second")))
    assert audit().warnings[-2:] == ["200", "200"]
    assert len(prepared) == 1


def test_overlapping_audits_leave_the_blas_threads_as_they_were(add_checks, host_threads):
    """The first in is the first out, which is the order that defeats nested limits."""
    first_is_inside = threading.Event()
    second_is_inside = threading.Event()
    first_has_returned = threading.Event()

    def hold(context):
        if context.subject.settings.seed == 1:
            # As a library might, which then fails to restore it.
            threadpool_limits(1, user_api="blas")
            first_is_inside.set()
            assert second_is_inside.wait(WAIT_SECONDS)
        else:
            second_is_inside.set()
            assert first_has_returned.wait(WAIT_SECONDS)
        return Output(None)

    add_checks(check_of(hold))
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(audit, seed=1)
        assert first_is_inside.wait(WAIT_SECONDS)
        second = pool.submit(audit, seed=2)
        first.result()
        first_has_returned.set()
        second.result()
    assert blas_threads() == {HOST_THREADS}


def test_a_failing_audit_leaves_the_blas_threads_as_they_were(add_checks, host_threads):
    add_checks(check_of(lambda context: context.executor.fan_out("divide", divmod, [(1, 0), (1, 1)])))
    with pytest.raises(ZeroDivisionError):
        audit()
    assert blas_threads() == {HOST_THREADS}


def test_work_for_idle_workers_starts_during_an_earlier_check_and_only_once(add_checks):
    begun_after = []

    def meanwhile(context):
        begun_after.append(list(context.outputs))
        return context.executor.keep("count-rows", len, context.subject.dataset.sample)

    def run(context):
        return Output(None, warnings=[str(context.executor.fetch(context.shared(meanwhile)))])

    add_checks(replace(check_of(run, "late"), meanwhile=meanwhile))
    assert audit().warnings[-1] == "200"
    assert begun_after == [["calibrated"]]


@dataclass
class NegativeRows:
    places: list = field(default_factory=list)

    def merge(self, other):
        self.places += other.places


class NegativeFinder(Scanner):
    def start(self):
        return NegativeRows()

    def add(self, tally, rows):
        tally.places += rows.places[rows.table["fare"].to_numpy() < 0].tolist()


def test_a_check_flags_rows_in_the_one_scan_and_its_problem_decides(monkeypatch):
    def find_negatives(context):
        return NegativeFinder()

    def run(context):
        places = np.array(context.tally_of(context.shared(find_negatives)).places)
        problem = Problem(kind="stuck_values", names=["fare"], sentence="Some fares are negative.", decision="reject")
        return Output(None, problems=[problem], rows={"negative": pa.table(context.scan.atlas.columns(places))})

    checks = (Check(name="negative", scanners=[find_negatives], run=run), *registry.CHECKS)
    data = trips(0)
    data.loc[[2, 40], "fare"] = -1.0
    data.loc[5, "label"] = None
    part = CountedPart(to_table(data))
    with in_process() as executor:
        dataset = DatasetReader(ColumnSettings(), AuditSettings(**SMALL)).for_audit([part], "label")
        findings = run_checks(executor, Subject(dataset, AuditSettings(**SMALL), keeps_rows=True), checks)
    assert findings.rows["negative"]["row"].to_pylist() == [3, 41]
    assert findings.result_of(DECISION).decision == "reject"
    assert findings.batch.census.rows == len(data)
    assert len(part.reads) == 3


@dataclass(frozen=True)
class CountedPart(MemoryPart):
    reads: list = field(default_factory=list)

    def tables(self):
        self.reads.append(self.name)
        return super().tables()


def test_a_check_measures_only_the_kinds_of_target_that_it_declares():
    dataset = DatasetReader(ColumnSettings(), AuditSettings()).as_delivered([MemoryPart(to_table(trips(0)))], None)
    checks = [
        Check(name="of classes", targets=["classes"], run=lambda context: Output("ran")),
        Check(name="of anything", run=lambda context: Output("ran")),
    ]
    with in_process() as executor:
        findings = run_checks(executor, Subject(dataset, AuditSettings()), checks)
    assert [findings.result_of(check) for check in checks] == [None, "ran"]
