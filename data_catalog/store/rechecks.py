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
from roca.recheck.result import Recheck, standing
from roca.recheck.sample import RecheckSample
from roca.report.model import SCHEMA_VERSION, RecheckRecord, Report, VersionSummary
from roca.report.templating import render
from roca.runtime.seeding import stream
from roca.settings import Frozen
from roca.table.census import Census
from roca.tolerance import Tolerance

_ANSWERS_NAME = re.compile(r"answers-([1-9][0-9]*)\.json")
_WRONG_ROWS_SHOWN = 2000
# Each costs the reading of a census.
_RECHECKS_COMPARED = 10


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
    # It is empty if the labels are numbers, and only then is there a tolerance.
    classes: list[str]
    tolerance: str | None = None
    # These keep the flags that it was drawn with.
    given_limit: float | None = None
    shown: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    # In the order in which they are checked.
    rows: list[PlannedRow]

    @classmethod
    def draw(cls, pool: pa.Table, classes: Mapping[str, int], rows: int, seed: int, tolerance: str | None) -> Self:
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
            classes=list(classes) if tolerance is None else [],
            tolerance=tolerance,
            rows=[PlannedRow(**row) for row in ordered.to_pylist()],
        )

    def sample(self) -> RecheckSample:
        design = Design(np.array([row.stratum for row in self.rows]), self.first_rows, self.population)
        labels = [row.label for row in self.rows]
        labellers = [row.labeller for row in self.rows]
        tolerance = None if self.tolerance is None else Tolerance.of(self.tolerance)
        return RecheckSample(design, self.classes, labels, labellers, self.seed, tolerance=tolerance)


class StoredAnswers(Frozen):
    schema_version: int = SCHEMA_VERSION
    received_at: datetime
    # The true labels, by the rows' numbers in the plan.
    answers: dict[int, str]


@dataclass(frozen=True)
class RecheckStore:
    history: History
    version: VersionSummary

    @property
    def folder(self) -> Location:
        return self.history.folder / "rechecks" / self.version.folder

    @property
    def plan_file(self) -> Location:
        return self.folder / "plan.json"

    @property
    def page(self) -> Location:
        return self.folder / "result.html"

    def plan(self) -> StoredPlan | None:
        return read_model(StoredPlan, self.plan_file)

    def keep_plan(self, plan: StoredPlan) -> StoredPlan:
        """Gives the plan that stands, which is another's if that came first."""
        self.plan_file.create(plan.model_dump_json().encode())
        return read_required(StoredPlan, self.plan_file)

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

    def checked_rows(self) -> list[tuple[int, str, bool]]:
        """The place of each, its true label, and whether the vendor's is wrong."""
        record = self.version.recheck
        if record and record.carried_from and not self.answer_files():
            earlier = self.history.summary(record.carried_from)
            # The same rows in another order lie at other places.
            is_same = earlier.fingerprint == self.version.fingerprint
            return RecheckStore(self.history, earlier).checked_rows() if is_same else []
        plan = self.plan()
        if plan is None or record is None:
            return []
        sample, _ = self.answered(plan.model_copy(update={"tolerance": record.result.tolerance}))
        return [(plan.rows[number].place, answer, sample.is_wrong(number)) for number, answer in sample.answers.items()]

    def add_answers(self, answers: Mapping[int, str]) -> None:
        content = StoredAnswers(received_at=datetime.now(UTC), answers=dict(answers)).model_dump_json().encode()
        number = len(self.answer_files()) + 1
        while not (self.folder / f"answers-{number}.json").create(content):
            number += 1

    def published_report(self) -> Report:
        return self.history.report(self.version.with_recheck(None).model_copy(update={"accepted": None}))

    def given_limit(self, plan: StoredPlan | None) -> float | None:
        """The one that the user last gave for this re-check."""
        if self.version.recheck:
            return self.version.recheck.given_limit
        return plan.given_limit if plan else None

    def conclude(self, plan: StoredPlan | None, limit: float | None, given_limit: float | None) -> RecheckRecord | None:
        """Write the record and its page, again until no answers came meanwhile. Without answers there is none."""
        carried = self.version.recheck
        if plan is None or not self.answer_files():
            if carried is None or carried.carried_from is None:
                return None
            return self.carry_over(carried, carried.carried_from, limit, given_limit)
        while True:
            files = len(self.answer_files())
            sample, corrections = self.answered(plan)
            wrong_rows = [
                dict(plan.rows[number]) | {"true_class": answer}
                for number, answer in sorted(sample.answers.items(), key=lambda each: plan.rows[each[0]].place)
                if sample.is_wrong(number)
            ]
            record = self._write(sample.conclude(limit), wrong_rows, corrections=corrections, given_limit=given_limit)
            if len(self.answer_files()) == files:
                return record

    def carry_over(
        self, record: RecheckRecord, version: int, limit: float | None, given_limit: float | None
    ) -> RecheckRecord | None:
        """Take the result of another version with the same rows, unless it leaves this limit open."""
        verdict = None if limit is None else standing(record.result.interval, limit)
        if verdict == "open":
            return None
        result = record.result.model_copy(update={"limit": limit, "verdict": verdict, "rows_needed": 0})
        return self._write(result, [], corrections=record.corrections, given_limit=given_limit, carried_from=version)

    def _write(self, result: Recheck, wrong_rows: Sequence[Mapping[str, object]], **details: object) -> RecheckRecord:
        folder = self.version.folder
        report = self.published_report().rechecked(result)
        earlier = self.version.recheck
        fields = {
            "folder": folder,
            "concluded_at": earlier.concluded_at if earlier and earlier.result == result else datetime.now(UTC),
            "result": result,
            "before": self.version.with_recheck(None).judgement,
            "after": summarise(report, folder).judgement,
        }
        record = RecheckRecord.model_validate(fields | details)
        shown = wrong_rows[:_WRONG_ROWS_SHOWN]
        page = render("recheck_result.html", title=report.title, recheck=result, record=record, wrong_rows=shown)
        self.page.write(page.encode())
        self.history.recheck_file(self.version.version).write(record.model_dump_json(indent=1).encode())
        return record


def inherit_recheck(history: History, number: int, census: Census, limit: float | None) -> bool:
    """Sending the same rows again must not undo what a re-check has shown. Gives whether one was taken over."""
    if not (history.folder / "rechecks").children():
        return False
    version = history.summary(number)
    alike = [each for each in history.before(version) if each.recheck and each.rows == version.rows]
    for other in reversed(alike[-_RECHECKS_COMPARED:]):
        earlier = history.census(other)
        has_same_rows = earlier is not None and earlier.labelled_rows.has_same_rows_as(census.labelled_rows)
        if other.recheck and (has_same_rows or other.fingerprint == version.fingerprint):
            record = other.recheck
            # Without a gate, the limit that was asked of the re-check stays.
            given_limit = record.result.limit if limit is None else None
            carried = RecheckStore(history, version).carry_over(
                record, record.carried_from or other.version, given_limit if limit is None else limit, given_limit
            )
            return carried is not None
    return False
