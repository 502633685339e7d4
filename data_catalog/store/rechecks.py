"""A version's re-check in the store. docs/store.md describes the layout.

The plan and each file of answers are created once, and never changed. The record and its page are derived from them.
"""

import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

import numpy as np
import pyarrow as pa

from data_catalog.storage.locations import Location
from data_catalog.store.files import read_model, read_required
from data_catalog.store.history import History
from data_catalog.store.records import summarise
from roca.recheck.design import Design
from roca.recheck.sample import RecheckSample
from roca.report.model import SCHEMA_VERSION, RecheckRecord, VersionSummary
from roca.report.templating import render
from roca.runtime.seeding import stream
from roca.settings import Frozen

_ANSWERS_NAME = re.compile(r"answers-([1-9][0-9]*)\.json")
_WRONG_ROWS_SHOWN = 2000


class PlannedRow(Frozen):
    stratum: int
    place: int
    file: str
    row: int | None
    id: str | None
    label: str
    labeller: str | None


class StoredPlan(Frozen):
    schema_version: int = SCHEMA_VERSION
    # Every key of the sample starts with it, which ties a file of answers to this plan.
    token: str
    seed: int
    first_rows: int
    population: int
    classes: list[str]
    limit: float | None
    # The columns that the checker sees, beside the features.
    also_shown: list[str]
    # In the order in which they are checked.
    rows: list[PlannedRow]

    @classmethod
    def draw(
        cls, pool: pa.Table, classes: Mapping[str, int], rows: int, seed: int, limit: float | None, shown: Sequence[str]
    ) -> Self:
        """`classes` counts the delivery's labels."""
        probability = pool["probability"].to_numpy()
        design, order = Design.draw(probability, rows, sum(classes.values()), stream(seed, "recheck"))
        ordered = pool.take(order).append_column("stratum", pa.array(design.strata))
        return cls(
            # It starts with a letter, so that no spreadsheet takes a key for a number.
            token=f"r{uuid.uuid4().hex[:8]}",
            seed=seed,
            first_rows=design.first_rows,
            population=design.population,
            classes=list(classes),
            limit=limit,
            also_shown=list(shown),
            rows=[PlannedRow(**row) for row in ordered.to_pylist()],
        )

    def sample(self) -> RecheckSample:
        design = Design(np.array([row.stratum for row in self.rows]), self.first_rows, self.population)
        labels = [row.label for row in self.rows]
        return RecheckSample(design, self.classes, labels, [row.labeller for row in self.rows], self.seed)


class StoredAnswers(Frozen):
    schema_version: int = SCHEMA_VERSION
    received_at: datetime
    # The true classes, by the rows' numbers in the plan.
    answers: dict[int, str]


@dataclass(frozen=True)
class RecheckStore:
    history: History
    version: VersionSummary

    @property
    def folder(self) -> Location:
        return self.history.folder / "rechecks" / self.version.folder

    @property
    def page(self) -> Location:
        return self.folder / "result.html"

    def plan(self) -> StoredPlan | None:
        return read_model(StoredPlan, self.folder / "plan.json")

    def keep_plan(self, plan: StoredPlan) -> StoredPlan:
        """Gives the plan that stands, which is another's if that came first."""
        (self.folder / "plan.json").create(plan.model_dump_json().encode())
        return read_required(StoredPlan, self.folder / "plan.json")

    def answer_files(self) -> list[Location]:
        """Oldest first."""
        names = filter(None, (_ANSWERS_NAME.fullmatch(file.name) for file in self.folder.children()))
        return [self.folder / name[0] for name in sorted(names, key=lambda name: int(name[1]))]

    def answered(self, plan: StoredPlan) -> tuple[RecheckSample, int]:
        """Also counts the answers that replaced another."""
        sample = plan.sample()
        corrections = 0
        for file in self.answer_files():
            answers = read_required(StoredAnswers, file).answers
            corrections += sum(sample.answers.get(number, answer) != answer for number, answer in answers.items())
            sample = sample.with_answers(answers)
        return sample, corrections

    def add_answers(self, answers: Mapping[int, str]) -> None:
        content = StoredAnswers(received_at=datetime.now(UTC), answers=dict(answers)).model_dump_json().encode()
        number = len(self.answer_files()) + 1
        while not (self.folder / f"answers-{number}.json").create(content):
            number += 1

    def conclude(self, plan: StoredPlan, limit: float | None) -> RecheckRecord:
        """Write the record and its page, again until no answers came meanwhile."""
        while True:
            files = len(self.answer_files())
            record = self._write_record(plan, limit, files)
            if len(self.answer_files()) == files:
                return record

    def _write_record(self, plan: StoredPlan, limit: float | None, files: int) -> RecheckRecord:
        sample, corrections = self.answered(plan)
        result = sample.conclude(limit)
        published = self.version.with_recheck(None).model_copy(update={"accepted": None})
        report = self.history.report(published).rechecked(result)
        earlier = self.version.recheck
        record = RecheckRecord(
            folder=published.folder,
            concluded_at=earlier.concluded_at if earlier and earlier.result == result else datetime.now(UTC),
            files=files,
            corrections=corrections,
            result=result,
            before=published.judgement,
            after=summarise(report, published.folder).judgement,
        )
        wrong_rows = [
            dict(plan.rows[number]) | {"true_class": answer}
            for number, answer in sorted(sample.answers.items(), key=lambda each: plan.rows[each[0]].place)
            if answer != plan.rows[number].label
        ]
        shown = wrong_rows[:_WRONG_ROWS_SHOWN]
        page = render("recheck_result.html", title=report.title, recheck=result, record=record, wrong_rows=shown)
        self.page.write(page.encode())
        self.history.recheck_file(published.version).write(record.model_dump_json(indent=1).encode())
        return record
