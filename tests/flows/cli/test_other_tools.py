"""JUnit XML and OpenLineage events, read by those tools' own libraries."""

from pathlib import Path

import pytest
from junitparser import JUnitXml

from tests.support import services
from tests.support.data import SMALL, frame, save, write_catalog

ODD = "<a&\x01b>"


@pytest.fixture
def rejected():
    save(frame().rename(columns={"x0": ODD}), "a.parquet")
    entry = {"source": "a.parquet", "label": "label", "test": SMALL, "rules": {ODD: {"min": 0}}}
    write_catalog(datasets={"a": entry | {"gates": {"min_rows": 100}}})


def results():
    cases = [case for suite in JUnitXml.fromfile("junit.xml") for case in suite]
    return {case.name: type(case.result[0]).__name__ if case.result else "passed" for case in cases}


def test_junit_fails_as_the_run_does_and_no_earlier_result_stands(audit, roca, rejected):
    assert audit("a", "--junit", "junit.xml").code == 3
    found = results()
    assert (found["decision"], found["rule: <a&\\x01b>"], found["not checked"]) == ("Failure", "Failure", "Skipped")
    assert found["gate min_rows"] == "passed"

    roca("accept", "a", 1)
    assert audit("a", "--junit", "junit.xml").code == 0
    assert results()["decision"] == "passed"
    assert "Failure" not in results().values()

    assert audit("missing.parquet", "--label", "label", "--junit", "junit.xml").code == 2
    assert results() == {"audit": "Error"}


def test_lineage_events_go_where_they_are_configured_and_never_fail_a_run(audit, rejected, monkeypatch):
    pytest.importorskip("openlineage.client")
    with services.webhook() as (url, events):
        monkeypatch.setenv("OPENLINEAGE_URL", url)
        assert audit("a").code == 3
        monkeypatch.delenv("OPENLINEAGE_URL")
        assert "OpenLineage" not in audit("a", "--force").err
    assert [event["eventType"] for event in events] == ["START", "COMPLETE"]
    (source,) = events[-1]["inputs"]
    assert (source["namespace"], source["name"]) == ("file", str(Path("a.parquet").resolve()))
    assertions = source["inputFacets"]["dataQualityAssertions"]["assertions"]
    found = {(each["assertion"], each.get("column")): each["success"] for each in assertions}
    assert found == {
        ("decision", None): False,
        ("rule", ODD): False,
        ("not checked", None): False,
        ("gate min_rows", None): True,
    }

    with services.webhook(status=401) as (url, _):
        monkeypatch.setenv("OPENLINEAGE_URL", url)
        ran = audit("a", "--force")
    assert (ran.code, "was not sent" in ran.err) == (3, True)
