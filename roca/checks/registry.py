"""The checks of an audit, in the order in which they run."""

from typing import Any

from roca.checks.acceptance.check import ACCEPTANCE
from roca.checks.base import Background, Check
from roca.checks.calibrated.check import CALIBRATED
from roca.checks.comparison.check import COMPARISON
from roca.checks.coverage.check import COVERAGE
from roca.checks.direction.check import DIRECTION
from roca.checks.health.check import HEALTH
from roca.checks.label_errors.check import LABEL_ERRORS
from roca.checks.paper.check import PAPER
from roca.checks.unlabelled.check import UNLABELLED
from roca.checks.verdict.check import VERDICT

CHECKS: tuple[Check[Any], ...] = (
    PAPER,
    CALIBRATED,
    UNLABELLED,
    VERDICT,
    COVERAGE,
    LABEL_ERRORS,
    HEALTH,
    COMPARISON,
    ACCEPTANCE,
    DIRECTION,
)


def in_page_order(background: Background) -> list[Check[Any]]:
    """The checks that have something to show of a version."""
    shown = [check for check in CHECKS if not (check.needs_classes and background.not_tested)]
    return sorted(shown, key=lambda check: check.section.rank)
