"""The audit, written once: a list of checks, run against an executor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from roca.acceptance.baseline import Baseline
from roca.acceptance.driver import run_comparison
from roca.checks import registry
from roca.checks.base import Check, Context, Output
from roca.checks.calibrated.check import CALIBRATED
from roca.checks.subject import Subject
from roca.executor import Executor
from roca.features.dataset import Dataset
from roca.settings import AuditSettings, Direction, as_direction
from roca.shift.batch import Batch
from roca.shift.result import Comparison


@dataclass(frozen=True)
class Findings:
    # By the check's name.
    outputs: Mapping[str, Output[Any]]
    warnings: list[str]

    def fields(self) -> dict[str, object]:
        """The findings as fields of an `AuditResult` or a `Report`."""
        results = {name: output.result for name, output in self.outputs.items()}
        return results | {"warnings": self.warnings}


def run_checks(executor: Executor, subject: Subject, checks: Sequence[Check[Any]] | None = None) -> Findings:
    """Run these checks in order, or else all of them."""
    if checks is None:
        checks = registry.CHECKS
    context = Context(executor, subject)
    if subject.dataset.untestable:
        context.outputs |= {check.name: Output(None) for check in checks if check.needs_classes}
        checks = [check for check in checks if not check.needs_classes]
    for check in checks:
        if check.prepare:
            context.prepared(check.prepare)
    warnings = list(subject.dataset.warnings)
    for check in checks:
        output = check.run(context)
        context.outputs[check.name] = output
        warnings += output.warnings
    return Findings(context.outputs, warnings)


def compare_with_dataset(
    executor: Executor,
    reference: Dataset,
    reference_batch: Batch,
    baseline: Baseline,
    new: Batch,
    declared: Direction | None,
    settings: AuditSettings,
) -> Comparison:
    """Compare with a reference that has no stored verdict. Without a declared direction, it is audited for one."""
    direction = declared
    if direction is None:
        executor.say("Auditing the reference for its direction")
        findings = run_checks(executor, Subject(reference, settings), [CALIBRATED])
        direction = as_direction(findings.outputs[CALIBRATED.name].result.verdict)
    executor.say("Comparing")
    return run_comparison(
        executor, reference_batch, baseline, new, direction=direction, seed=settings.seed, labels_are_due=False
    )
