"""The tests of change, in words."""

from roca.shift.accounts import CAUSES, MECHANISMS
from roca.shift.result import Finding, Reading
from roca.text import p_text, readable


def findings(reading: Reading) -> list[tuple[str, Finding]]:
    """Its two tests, each with what it is a test of."""
    return [
        (CAUSES[reading.direction].capitalize(), reading.cause),
        (MECHANISMS[reading.direction].capitalize(), reading.mechanism),
    ]


def finding_detail(finding: Finding) -> str:
    detail = finding.detail
    if finding.effect is not None:
        detail = f"{detail}: {readable(round(finding.effect, 3), digits=2)}"
    if finding.p_value is not None:
        detail = f"{detail}; {p_text(finding.p_value)}"
    return detail
