"""The audit, written once: a list of checks, run against an executor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import pyarrow as pa

from roca import registry
from roca.checks.base import Check, Context, Output
from roca.checks.shared import count_rows, new_batch
from roca.checks.subject import Subject
from roca.runtime.executor import Executor
from roca.study.batch import Batch

R = TypeVar("R")


@dataclass(frozen=True)
class Findings:
    # By the check's name.
    outputs: Mapping[str, Output[Any]]
    warnings: list[str]
    # The delivery as a later one's baseline will hold it. It is None if no check needed the census.
    batch: Batch | None

    def result_of(self, check: Check[R]) -> R:
        return self.outputs[check.name].result

    @property
    def rows(self) -> dict[str, pa.Table]:
        """Every check's lists of flagged rows, by their names."""
        return {name: table for output in self.outputs.values() for name, table in output.rows.items()}

    def fields(self) -> dict[str, object]:
        """The findings as fields of an `AuditResult` or a `Report`."""
        results = {name: output.result for name, output in self.outputs.items()}
        return results | {"warnings": self.warnings}


def refuse_mistakes(subject: Subject, checks: Sequence[Check[Any]]) -> None:
    for check in checks:
        if check.validate:
            check.validate(subject)


def run_checks(executor: Executor, subject: Subject, checks: Sequence[Check[Any]] | None = None) -> Findings:
    """Start the preparations, and run these checks in order. By default, it runs all of them."""
    context = Context(executor, subject, registry.CHECKS if checks is None else checks)
    context.outputs |= {check.name: Output(None) for check in context.checks if check not in context.measuring}
    warnings = list(subject.dataset.warnings)
    refuse_mistakes(subject, context.measuring)
    with context.cleanup:
        for check in context.measuring:
            if check.prepare:
                context.shared(check.prepare)
        for check in context.measuring:
            if check.run:
                context.outputs[check.name] = check.run(context)
                warnings += context.outputs[check.name].warnings
    has_census = any(count_rows in check.scanners for check in context.measuring)
    return Findings(context.outputs, warnings, context.shared(new_batch) if has_census else None)
