"""The audit, written once: a list of checks, run against an executor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from roca.acceptance.baseline import Baseline
from roca.acceptance.driver import run_comparison
from roca.checks import registry
from roca.checks.base import Check, Context, Output
from roca.checks.calibrated.check import measure_for_the_model
from roca.checks.calibrated.verdict import conclude
from roca.checks.subject import Subject
from roca.findings.certainty import decided_direction, pooled
from roca.learning.direction_model import shipped_model
from roca.runtime.executor import Executor
from roca.settings import AuditSettings, Direction
from roca.shift.batch import Batch
from roca.shift.result import Comparison
from roca.table.dataset import Dataset

R = TypeVar("R")


@dataclass(frozen=True)
class Findings:
    # By the check's name.
    outputs: Mapping[str, Output[Any]]
    warnings: list[str]

    def result_of(self, check: Check[R]) -> R:
        return self.outputs[check.name].result

    def fields(self) -> dict[str, object]:
        """The findings as fields of an `AuditResult` or a `Report`."""
        results = {name: output.result for name, output in self.outputs.items()}
        return results | {"warnings": self.warnings}


def run_checks(executor: Executor, subject: Subject, checks: Sequence[Check[Any]] | None = None) -> Findings:
    """Run these checks in order, or else all of them."""
    if checks is None:
        checks = registry.CHECKS
    context = Context(executor, subject, checks)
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
    earlier: Sequence[Dataset],
    reference_batch: Batch,
    baseline: Baseline,
    new: Batch,
    declared: Direction | None,
    settings: AuditSettings,
) -> Comparison:
    """Compare with deliveries that have no stored verdict. Without a declared direction, they are audited for one."""
    direction = declared
    if direction is None:
        executor.say("Auditing the reference for its direction")
        direction = _pooled_direction(executor, earlier, settings)
    executor.say("Comparing")
    return run_comparison(
        executor, reference_batch, baseline, new, direction=direction, seed=settings.seed, labels_are_due=False
    )


def _pooled_direction(executor: Executor, datasets: Sequence[Dataset], settings: AuditSettings) -> Direction | None:
    opinions = []
    for dataset in datasets:
        evidence, null = measure_for_the_model(executor, Subject(dataset, settings))
        if opinion := conclude(evidence, null, shipped_model(), settings).opinion:
            opinions.append(opinion)
    return decided_direction(pooled(opinions)) if opinions else None
