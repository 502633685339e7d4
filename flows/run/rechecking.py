"""Draw a version's re-check from its source, and write a round of it for the checker."""

from collections.abc import Sequence

import pyarrow as pa

from data_catalog.catalog.jobs import Job
from data_catalog.recheck.answers import key_of
from data_catalog.recheck.blind_rows import fetch_blind_rows, shown_columns
from data_catalog.recheck.forms import Round
from data_catalog.sources.protocol import read_unchanged
from data_catalog.store.rechecks import StoredPlan
from flows.run.embedding import embed_dataset
from flows.run.reopening import Reopened, reopened
from roca.checks.labels.pool import draw_pool
from roca.errors import InputError
from roca.recheck.design import check_size
from roca.recheck.result import rows_to_check
from roca.report.model import Report
from roca.runtime.executor import Executor
from roca.table.dataset import Dataset


def check_can_be_rechecked(report: Report) -> None:
    if report.dataset.label_cut:
        raise InputError(f"The label of {report.title} holds a quantity, and only classes can be re-checked.")
    if report.label_errors is None:
        reason = report.not_tested or "Audit the delivery again, with --force."
        raise InputError(f"The labels of {report.title} were not scored. {reason}")


def draw_plan(
    executor: Executor, job: Job, number: int, rows: int | None, limit: float | None, also_shown: Sequence[str]
) -> StoredPlan:
    """The seed is the version's own, so nobody can draw again until the sample suits them."""
    with reopened(executor, job, number) as opened:
        report = opened.report
        assert report.label_errors, "only scored labels are re-checked"
        shown_columns(report, also_shown)
        classes = report.dataset.all_classes
        if rows is not None:
            check_size(rows)
        executor.say("Ranking the rows")
        with read_unchanged(opened.delivery):
            pool = draw_pool(_same_rows(executor, opened), report.seed, executor.map)
    if not (opened.intake.job.entry.compare.keep_sample and report.shows_examples):
        pool = pool.drop_columns("id").append_column("id", pa.nulls(pool.num_rows, pa.string()))
    rows = rows or rows_to_check(report.label_errors.rate, limit, sum(classes.values()))
    return StoredPlan.draw(pool, classes, rows, report.seed, limit, also_shown)


def fetch_round(
    executor: Executor, job: Job, number: int, plan: StoredPlan, rows: Sequence[int], round_: int, also: Sequence[str]
) -> Round:
    """`rows` are numbers in the plan."""
    with reopened(executor, job, number) as opened, read_unchanged(opened.delivery):
        if opened.delivery.stamps != opened.record.files:
            _same_rows(executor, opened)
        columns = shown_columns(opened.report, [*plan.also_shown, *also])
        places = [plan.rows[row].place for row in rows]
        blind = fetch_blind_rows(opened.pending.reading, places, [key_of(plan, row) for row in rows], columns)
    return Round(opened.report.title, plan.token, round_, plan.classes, columns, blind)


def _same_rows(executor: Executor, opened: Reopened) -> Dataset:
    reading = opened.pending.reading
    dataset = reading.dataset(executor.map)
    if reading.head.media:
        dataset, _ = embed_dataset(executor, reading, opened.intake.job.entry.embedding, opened.intake.store)
    opened.check_same_rows(dataset.summary)
    return dataset
