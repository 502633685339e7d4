"""Write what a run found as JUnit XML, which CI servers show as tests."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from data_catalog.secrets.hiding import showable
from roca.findings.gate import AGE_GATE

if TYPE_CHECKING:
    from flows.run.outcome import Outcome

# A check that did not run, and a problem that does not stop the run, must not read as passed.
_TAGS = {"failed": "failure", "error": "error", "warned": "skipped", "skipped": "skipped"}
_COUNTS = {"failure": "failures", "error": "errors", "skipped": "skipped"}
_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
# A name, a status and a detail.
_Case = tuple[str, str, str]


@contextlib.contextmanager
def junit_file(path: str | None) -> Iterator[list["Outcome"]]:
    """Add the outcomes to the list. Until then the file holds an error, so that no earlier run's result stands."""
    outcomes: list[Outcome] = []
    if path is None:
        yield outcomes
        return
    _write(path, {"roca": [("audit", "error", "The run did not finish.")]})
    try:
        yield outcomes
    except Exception as error:
        _write(path, {"roca": [("audit", "error", str(error))]})
        raise
    _write(path, {title: cases for outcome in outcomes for title, cases in _suites(outcome).items()})


def _suites(outcome: "Outcome") -> dict[str, list[_Case]]:
    from roca.report.assertions import assertions_of

    suites: dict[str, list[_Case]] = {}
    for report in outcome.judged or outcome.published:
        suites[report.title] = [
            (
                f"{each.name}: {each.column}" if each.column else each.name,
                each.status,
                f"{each.detail} Report: {report.location}",
            )
            for each in assertions_of(report)
            if each.name != f"gate {AGE_GATE}" or each.status != "failed"
        ]
    of_run: list[_Case] = [("audit", "error", failure.sentence()) for failure in outcome.failures]
    of_run += [(f"gate {gate.name}", "failed", gate.detail) for gate in outcome.failed_gates if gate.name == AGE_GATE]
    if of_run or not suites:
        suites[outcome.name] = of_run or [("audit", "skipped", "No complete delivery has arrived.")]
    return suites


def _write(path: str, suites: Mapping[str, Sequence[_Case]]) -> None:
    from data_catalog.storage.locations import Location

    root = ElementTree.Element("testsuites", name="roca")
    for title, cases in suites.items():
        tags = Counter(_TAGS.get(status) for _, status, _ in cases)
        counts = {attribute: str(tags[tag]) for tag, attribute in _COUNTS.items()}
        suite = ElementTree.SubElement(root, "testsuite", counts, name=_text(title), tests=str(len(cases)))
        seen: Counter[str] = Counter()
        for name, status, detail in cases:
            # Servers merge cases that have the same name.
            seen[name] += 1
            unique = f"{name} ({seen[name]})" if seen[name] > 1 else name
            case = ElementTree.SubElement(suite, "testcase", classname=_text(title), name=_text(unique))
            attributes = {"message": _text(detail)} if status in _TAGS else {}
            ElementTree.SubElement(case, _TAGS.get(status, "system-out"), attributes).text = _text(detail)
    ElementTree.indent(root)
    Location.of(path).write(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _text(text: str) -> str:
    return _NOT_IN_XML.sub("", showable(text))
