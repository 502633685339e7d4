"""Draw a version's re-check from its source, and write a round of it for the checker."""

from dataclasses import dataclass

import pyarrow as pa

from data_catalog.catalog.jobs import Job
from data_catalog.recheck.answers import key_of
from data_catalog.recheck.blind_rows import View, fetch_blind_rows, without_class_names
from data_catalog.recheck.forms import Round, Written, write_forms
from data_catalog.sources.protocol import read_unchanged
from data_catalog.storage.locations import Location
from data_catalog.store.rechecks import RecheckStore, StoredPlan
from flows.run.reopening import Reopened, reopened
from roca.checks.labels.pool import draw_pool
from roca.errors import InputError
from roca.recheck.classes import NO_CLASS
from roca.recheck.design import check_size
from roca.recheck.result import rows_to_check
from roca.report.model import RecheckRecord, Report
from roca.runtime.executor import Executor


@dataclass(frozen=True)
class Wishes:
    """What the user asked of a round."""

    rows: int | None
    limit: float | None
    # The same, if it is the user's own and not a gate's.
    given_limit: float | None
    # It is None unless the labels are numbers.
    tolerance: str | None
    view: View
    folder: str | None


def check_can_be_rechecked(report: Report) -> None:
    if report.label_errors is None:
        reason = report.not_tested or "Audit the delivery again, with --force."
        raise InputError(f"The labels of {report.title} were not scored. {reason}")


def write_round(
    executor: Executor, job: Job, stored: RecheckStore, record: RecheckRecord | None, wishes: Wishes
) -> Written:
    """Write the rows that are still needed, and draw the plan first if there is none."""
    with reopened(executor, job, stored.version.version) as opened, read_unchanged(opened.delivery):
        report = opened.report
        plan = stored.plan()
        view = View(shown=plan.shown, hidden=plan.hidden).overridden(wishes.view) if plan else wishes.view
        columns = view.columns(report)
        if plan is None:
            plan = stored.keep_plan(_draw_plan(executor, opened, wishes))
        elif opened.delivery.stamps != opened.record.files:
            opened.dataset(executor)
        sample, _ = stored.answered(plan)
        wanted = sample.outstanding(record.result.rows_needed if record and sample.answers else None)
        places = [plan.rows[number].place for number in wanted]
        rows = fetch_blind_rows(opened.pending.reading, places, [key_of(plan, number) for number in wanted], columns)
    columns, rows = without_class_names(columns, rows, plan.classes, view.asked_for(report))
    choices = list(dict.fromkeys([*plan.classes, NO_CLASS])) if plan.classes else []
    round_ = Round(report.title, len(stored.answer_files()) + 1, choices, columns, rows, report.dataset.label or "")
    workbook, page = write_forms(round_, Location.of(wishes.folder or f"recheck-{job.name}-{report.version}"))
    withheld = [name for name in view.could_show(report) if name not in columns]
    return Written(rows=len(rows), workbook=str(workbook), page=str(page), shown=columns, withheld=withheld)


def _draw_plan(executor: Executor, opened: Reopened, wishes: Wishes) -> StoredPlan:
    report = opened.report
    assert report.label_errors, "only scored labels are re-checked"
    classes = report.dataset.all_classes
    if wishes.rows is not None:
        check_size(wishes.rows)
    executor.say("Ranking the rows")
    pool = draw_pool(opened.dataset(executor), report.seed, executor.map)
    if not (opened.intake.job.entry.compare.keep_sample and report.shows_examples):
        pool = pool.drop_columns("id").append_column("id", pa.nulls(pool.num_rows, pa.string()))
    rows = wishes.rows or rows_to_check(report.label_errors.rate, wishes.limit, sum(classes.values()))
    kept = {"given_limit": wishes.given_limit, "shown": wishes.view.shown, "hidden": wishes.view.hidden}
    return StoredPlan.draw(pool, classes, rows, report.seed, wishes.tolerance).model_copy(update=kept)
