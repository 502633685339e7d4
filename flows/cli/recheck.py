"""The command that has a person check a sample of the labels."""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from flows.cli import terminal
from flows.cli.exit_codes import ExitCode
from flows.cli.options import CatalogFile, Json, StoreUrl
from flows.cli.session import in_process_session
from flows.cli.store import open_named_store
from roca.errors import InputError
from roca.findings.gate import LABEL_GATE
from roca.recheck import wording
from roca.text import counted

if TYPE_CHECKING:
    from data_catalog.catalog.jobs import Job
    from data_catalog.store.rechecks import RecheckStore, StoredPlan
    from roca.report.model import RecheckRecord, Report

# Answers for another version are looked for among so many of the latest.
_VERSIONS_SEARCHED = 100


def recheck(
    name: str,
    version: int | None = None,
    /,
    *,
    answers: str | None = None,
    rows: int | None = None,
    max_label_errors: float | None = None,
    to: str | None = None,
    show: Annotated[tuple[str, ...], Parameter(negative="")] = (),
    source: str | None = None,
    encoding: str = "utf-8",
    store: StoreUrl = None,
    catalog: CatalogFile = None,
    as_json: Json = False,
) -> int:
    """Prove the share of wrong labels: write a blind sample for a person to check, and then read their answers.

    Parameters
    ----------
    name
        The data set's name in the store.
    version
        By default, the latest.
    answers
        The filled workbook, or the file that the page saved. Without it, the rows that are still needed are written.
    rows
        The size of the first round. By default, enough for a fair chance to settle the limit.
    max_label_errors
        The share of labels that may be wrong, such as 0.05. By default, that of the gate.
    to
        The folder for the workbook and the page. Default: ./recheck-NAME-VERSION.
    show
        A column that the checker sees beside the features. Repeat it for several.
    source
        Where the delivery is now, if it has moved.
    encoding
        That of a CSV file of answers.
    """
    from data_catalog.store.pages import refresh_pages
    from data_catalog.store.rechecks import RecheckStore
    from flows.run.rechecking import check_can_be_rechecked
    from roca.gates import Gates

    terminal.set_up_logging(verbose=False, in_process=True)
    Gates.checked({LABEL_GATE: max_label_errors})
    opened = open_named_store(store, catalog)
    history = opened.existing(name)
    stored = RecheckStore(history, history.summary(history.latest_number() if version is None else version))
    report = history.report(stored.version)
    check_can_be_rechecked(report)
    plan = stored.plan()
    if plan and rows not in (None, plan.first_rows) and plan.first_rows < len(plan.rows):
        raise InputError(
            f"The first round of {report.title} was drawn with {plan.first_rows:,} rows. Leave out --rows."
        )
    limit = _limit(max_label_errors, report, plan, catalog)
    if answers is not None:
        _take_answers(answers, encoding, stored, plan)

    record = None
    if plan and stored.answer_files():
        record = stored.conclude(plan, limit)
        refresh_pages(opened, history)
    written = {}
    if answers is None and (record is None or record.result.rows_needed):
        job = _job(report, name, source, store, catalog)
        written = _write_round(job, stored, plan, record, rows, limit, show, to)
    if as_json:
        result = {"result": record and record.result, "record": str(stored.page) if record else None}
        terminal.print_json({"name": name, "version": report.version, **result, **written})
    else:
        _print(report, stored, record, written)
    return ExitCode.GATE_FAILED if record and record.result.verdict == "breached" else ExitCode.DONE


def _limit(given: float | None, report: "Report", plan: "StoredPlan | None", catalog: str | None) -> float | None:
    """The flag's, then the one that this re-check has had so far, then the entry's, and then the audit's."""
    from data_catalog.catalog.jobs import find_catalog, read_catalog

    entry = read_catalog(find_catalog(catalog)).datasets.get(report.dataset.name)
    limits = [given, report.recheck.limit if report.recheck else None, plan.limit if plan else None]
    limits += [entry.gates.max_label_errors if entry else None, *(gate.limit for gate in report.gates)]
    return next((limit for limit in limits if limit is not None), None)


def _job(report: "Report", name: str, source: str | None, store: str | None, catalog: str | None) -> "Job":
    """An entry has the credentials of its source. A version of a one-off command names the source itself."""
    from dataclasses import replace

    from data_catalog.catalog.entry import Overrides
    from data_catalog.catalog.jobs import Request, find_catalog, find_job, read_catalog

    entries = read_catalog(find_catalog(catalog)).datasets
    audited = report.place[0] if report.place else name
    overrides = Overrides.of({"label": report.entry["label"]})
    job = find_job(
        Request(audited if audited in entries else report.dataset.source, catalog, name, store, None, overrides)
    )
    return (
        job
        if source is None
        else replace(job, entry=job.entry.model_copy(update={"source": source, "source_options": {}}))
    )


def _take_answers(path: str, encoding: str, stored: "RecheckStore", plan: "StoredPlan | None") -> None:
    from data_catalog.recheck.answers import OtherPlan, read_answers
    from data_catalog.sources.readers.options import ReadSettings
    from data_catalog.storage.locations import Location
    from data_catalog.store.rechecks import RecheckStore

    history = stored.history
    try:
        answers = read_answers(Location.of(path), plan, ReadSettings.checked({"encoding": encoding}))
    except OtherPlan as error:
        for other in reversed(history.all()[-_VERSIONS_SEARCHED:]):
            own = RecheckStore(history, other).plan()
            if own and own.token == error.token:
                raise InputError(f"{error} Give them to: roca recheck {history.name} {other.version}") from None
        raise
    assert plan, "without a plan, all answers are another's"
    known, _ = stored.answered(plan)
    if not answers.items() <= known.answers.items():
        stored.add_answers(answers)


def _write_round(
    job: "Job",
    stored: "RecheckStore",
    plan: "StoredPlan | None",
    record: "RecheckRecord | None",
    rows: int | None,
    limit: float | None,
    show: tuple[str, ...],
    to: str | None,
) -> dict[str, object]:
    from data_catalog.recheck.forms import write_forms
    from data_catalog.storage.locations import Location
    from flows.run.rechecking import draw_plan, fetch_round

    number = stored.version.version
    with in_process_session(None) as executor:
        plan = plan or stored.keep_plan(draw_plan(executor, job, number, rows, limit, show))
        sample, _ = stored.answered(plan)
        wanted = sample.outstanding(record.result.rows_needed if record else None)
        round_ = fetch_round(executor, job, number, plan, wanted, record.files + 1 if record else 1, show)
    workbook, page = write_forms(round_, Location.of(to or f"recheck-{job.name}-{number}"))
    return {"rows": len(wanted), "workbook": str(workbook), "page": str(page)}


def _print(
    report: "Report", stored: "RecheckStore", record: "RecheckRecord | None", written: dict[str, object]
) -> None:
    command = f"roca recheck {report.dataset.name} {report.version}"
    if record:
        result = record.result
        tone = {"met": "accept", "breached": "reject", "open": "review"}.get(result.verdict or "")
        terminal.print_decision(f"{report.title}. {wording.verdict_sentence(result)}", tone)
        terminal.print_line(wording.recheck_sentence(result))
        if result.confusions:
            terminal.print_line(wording.confusions_sentence(result))
        if record.after.decision != record.before.decision:
            terminal.print_line(f"The decision was {record.before.decision}, and is now {record.after.decision}.")
        terminal.print_line(f"Record, for the vendor too: {stored.page}")
        if result.limit is None:
            terminal.print_line(f"To hold it to a limit: {command} --max-label-errors 0.05")
        elif result.rows_needed and not written:
            terminal.print_line(f"To write those rows: {command}")
    if written:
        terminal.print_line(
            f"Have {counted(int(str(written['rows'])), 'row')} of {report.title} checked, in either form:", "bold"
        )
        terminal.print_line(f"Page: {written['page']}")
        terminal.print_line(f"Workbook: {written['workbook']}")
        terminal.print_line(f"Then: {command} --answers FILE")
