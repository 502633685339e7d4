"""The checks of an audit, in the order in which they run."""

from typing import Any

from roca.checks.base import Check
from roca.checks.calibrated.check import CALIBRATED
from roca.checks.comparison.check import COMPARISON
from roca.checks.coverage.check import COVERAGE
from roca.checks.paper.check import PAPER
from roca.checks.unlabelled.check import UNLABELLED
from roca.checks.verdict.check import VERDICT

CHECKS: tuple[Check[Any], ...] = (PAPER, CALIBRATED, UNLABELLED, VERDICT, COVERAGE, COMPARISON)


def in_page_order() -> list[Check[Any]]:
    return sorted(CHECKS, key=lambda check: check.section.rank)
