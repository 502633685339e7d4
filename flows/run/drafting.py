"""Write one version's files for an export, as drafts."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from data_catalog.export.folder import VENDOR, Exported
from data_catalog.export.labels import Checks
from data_catalog.export.listed_rows import list_rows, vendors_columns
from data_catalog.export.settings import ExportSettings
from data_catalog.export.spellings import OneSpelling
from data_catalog.export.splitting import SIDES, Output, PartOrder, Recipe, survey_part, write_part
from data_catalog.export.vendor import complaints, private_columns, vendor_files, without_private_columns
from data_catalog.sources.protocol import read_unchanged
from data_catalog.storage.locations import Location
from data_catalog.store.history import History
from data_catalog.store.parquet import parquet_bytes
from data_catalog.store.rechecks import RecheckStore
from flows.run.delivery import examine
from flows.run.reopening import Reopened
from flows.run.unchanged import unchanged_dataset
from roca.decision.check import DECISION
from roca.errors import InputError, quote_names
from roca.findings.problem import Problem
from roca.report.model import Report, VersionSummary
from roca.returns.reasons import REASONS, SUSPECT, Reasons
from roca.runtime.executor import Executor
from roca.table.dataset import Dataset
from roca.table.summary import DataSummary
from roca.table.values import PLAIN_NUMBER


def stem_of(history: History, version: VersionSummary, settings: ExportSettings) -> str:
    answers = len(RecheckStore(history, version).answer_files()) if version.recheck else 0
    said = version.model_dump_json(include={"folder": True, "accepted": True, "recheck": {"concluded_at"}})
    content = f"{said} {answers} {settings.checked_labels} {settings.keep_suspects} {settings.one_spelling}"
    return f"v{version.version}-{hashlib.sha256(content.encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class Drafter:
    executor: Executor
    opened: Reopened
    settings: ExportSettings
    # As the catalog has them now. A column may have been marked as ignored since the audit.
    roles: Mapping[str, str]

    def draft(self, staging: Location) -> Exported:
        with read_unchanged(self.opened.delivery):
            return self._draft(staging)

    def _draft(self, staging: Location) -> Exported:
        executor = self.executor
        opened = self.opened
        history = opened.intake.history
        reading = opened.pending.reading
        dataset = executor.step("check-source", unchanged_dataset, executor, opened)
        report, reasons = self._findings(staging)
        of_all = [each for each in report.problems if each.reach == "all" and each.decision != "accept"]
        reasons = self._standing(reasons, of_all)
        of_all = [] if report.accepted else of_all
        summary = report.dataset
        checks = Checks.of(RecheckStore(history, opened.version), dataset.crowd, self.settings.checked_labels)
        reasons = checks.applied_to(reasons, summary.label)
        labels = checks.as_labels(summary.label) if self.settings.checked_labels and summary.label else None

        parts = reading.parts(executor.map)
        if len(parts) != len(reasons.spans):
            raise opened.changed
        orders = [
            PartOrder(
                part,
                number,
                sum(span.rows for span in spans),
                reasons.of_part(number),
                labels and labels.of_part(number),
            )
            for number, (part, spans) in enumerate(zip(parts, reasons.spans, strict=True))
        ]
        media = reading.head.media
        columns = reading.settings.columns
        recipe = Recipe(
            of_all="; ".join(problem.for_vendor or problem.sentence for problem in of_all),
            numeric=_numeric_columns(summary),
            missing=[
                word
                for word in (*columns.missing_values, *columns.missing_labels)
                if not re.fullmatch(PLAIN_NUMBER, word)
            ],
            images=media if media and media.role == "image" else None,
            read=reading.settings.read,
            spelling=self._spelling(dataset.by_answer or dataset),
        )
        surveys = executor.step("survey-types", lambda: list(executor.map(survey_part, orders, recipe)))
        output = Output.of(staging, stem_of(history, opened.version, self.settings), surveys)
        written = executor.step("write-rows", lambda: list(executor.map(write_part, orders, recipe, output)))
        rows = {side: sum(each.rows[side] for each in written) for side in SIDES}
        # A side without rows still shows its columns to a reader.
        others = {
            output.name_of(side, 0): parquet_bytes(output.schema_of(side).empty_table())
            for side in SIDES
            if not rows[side]
        }
        every_column = (dataset.by_answer or dataset).summary if dataset.crowd else summary
        others |= executor.step(
            "write-for-vendor", self._for_vendor, report, every_column, reasons, of_all, rows["returned"], output.stem
        )
        for name, content in others.items():
            executor.step("write-file", output.draft(name).write, content)
        return Exported(
            version=opened.version.version,
            folder=opened.version.folder,
            delivery=opened.version.delivery,
            stem=output.stem,
            good=rows["good"],
            returned=rows["returned"],
            replaced_labels=len(checks.labels),
            reason_column=output.reason_column,
            files=[*(name for each in written for name in each.files), *others],
        )

    def _findings(self, staging: Location) -> tuple[Report, Reasons]:
        """A version that has no reasons on record is audited again for them."""
        opened = self.opened
        if reasons := opened.intake.history.reasons(opened.version):
            return opened.report, reasons
        examined = examine(self.executor, opened.intake, opened.pending, staging / "blocks")
        stored = opened.report
        report = examined.report.model_copy(update={"version": stored.version, "accepted": stored.accepted})
        if any(each.spoils_rows for each in stored.problems) and not stored.accepted and report.decision == "accept":
            raise InputError(
                f"The faults of {opened.version.title} no longer show, so nothing tells which rows have them."
            )
        return report, Reasons.of_table(examined.findings.outputs[DECISION.name].tables[REASONS])

    def _spelling(self, dataset: Dataset) -> OneSpelling | None:
        """None unless it was asked for. The user is then told what a training job will take for different values."""
        spelling = OneSpelling.of(dataset)
        if self.settings.one_spelling:
            return spelling
        if respelt := spelling.respelling.values:
            self.executor.say(
                f"Warning: the audit evened out the spellings in {quote_names(respelt)}, and the export "
                "keeps them as they came. To even them out too, give --one-spelling, or export.one_spelling."
            )
        return None

    def _standing(self, reasons: Reasons, of_all: Sequence[Problem]) -> Reasons:
        accepted = self.opened.report.accepted
        if accepted:
            overruled = {problem.sentence for problem in of_all}
            reasons = reasons.where(lambda reason: not accepted.with_rows and reason.problem not in overruled)
        return reasons.where(lambda reason: reason.kind != SUSPECT or not self.settings.keep_suspects)

    def _for_vendor(
        self,
        report: Report,
        summary: DataSummary,
        reasons: Reasons,
        of_all: Sequence[Problem],
        returned: int,
        stem: str,
    ) -> dict[str, bytes]:
        private = private_columns(summary, report.given_roles, self.roles)
        reasons = without_private_columns(reasons, private)
        found = complaints(report, reasons, of_all, private)
        if not found:
            return {}
        columns = vendors_columns(summary, reasons, private)
        parts = self.opened.pending.reading.parts()

        def fetch(places: np.ndarray) -> pa.Table:
            return list_rows(parts, reasons, places, summary, columns, self.executor.map)

        files = vendor_files(report, found, returned, len(columns), fetch)
        return {f"{VENDOR}/{stem}.{ending}": content for ending, content in files.items()}


def _numeric_columns(summary: DataSummary) -> list[str]:
    roles = ("numeric", "probability", *(("label", "gold", "prediction") if summary.label_cut else ()))
    names = [name for name, role in summary.columns.items() if role in roles]
    return [*names, f"{summary.label}_as_delivered"] if summary.label_cut else names
