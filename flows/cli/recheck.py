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
from roca.settings import AuditSettings
from roca.text import counted, listed
from roca.tolerance import Tolerance

if TYPE_CHECKING:
    from data_catalog.recheck.forms import Written
    from data_catalog.store.rechecks import RecheckStore, StoredPlan
    from roca.report.model import RecheckRecord, Report

Columns = Annotated[tuple[str, ...], Parameter(negative="")]
# Answers for another version are looked for among so many of the latest.
_VERSIONS_SEARCHED = 100
_COLUMNS_NAMED = 12


def recheck(
    name: str,
    version: int | None = None,
    /,
    *,
    answers: str | None = None,
    rows: int | None = None,
    max_label_errors: float | None = None,
    tolerance: str | None = None,
    to: str | None = None,
    show: Columns = (),
    hide: Columns = (),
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
        Read the checker's answers from this file: the filled workbook, or the file that the page saved.
    rows
        The size of the first round. By default, enough for a fair chance to settle the limit.
    max_label_errors
        The share of labels that may be wrong, such as 0.05. It is kept for later steps, and decides on the version. By
        default, it is the stricter of the audit's limit and the catalog's.
    tolerance
        How far a label that is a number may lie from the true one and still be right, such as 0.5 or 5%. It is kept
        for later steps. By default, it is the audit's --label-tolerance, or else a label must be exact.
    to
        The folder for the workbook and the page. Default: ./recheck-NAME-VERSION.
    show
        A column that the checker sees beside the features. Repeat it for several.
    hide
        A feature that the checker must not see. Repeat it for several.
    source
        Where the delivery is now, if it has moved.
    encoding
        The encoding of the answers, if they are a CSV file.
    """
    from data_catalog.recheck.blind_rows import View
    from data_catalog.store.pages import refresh_pages
    from data_catalog.store.rechecks import RecheckStore
    from flows.run.rechecking import Wishes, check_can_be_rechecked, write_round
    from flows.run.reopening import job_of_version
    from roca.gates import Gates

    terminal.set_up_logging(verbose=False, in_process=True)
    Gates.checked({LABEL_GATE: max_label_errors})
    opened = open_named_store(store, catalog)
    history = opened.existing(name)
    stored = RecheckStore(history, history.summary(history.latest_number() if version is None else version))
    report = stored.published_report()
    check_can_be_rechecked(report)
    plan = stored.plan()
    if plan and rows not in (None, plan.first_rows) and plan.first_rows < len(plan.rows):
        raise InputError(f"The first round was drawn with {plan.first_rows:,} rows. Leave out --rows.")
    tolerance = _tolerance(tolerance, report, stored, plan)
    plan = plan and plan.model_copy(update={"tolerance": tolerance})
    given_limit = stored.given_limit(plan) if max_label_errors is None else max_label_errors
    limit = _limit_of_gates(report, catalog) if given_limit is None else given_limit
    if answers is not None:
        _take_answers(answers, encoding, stored, plan)

    record = stored.conclude(plan, limit, given_limit)
    if record:
        refresh_pages(opened, history)
    written = None
    if answers is None and (record is None or record.result.rows_needed):
        wishes = Wishes(rows, limit, given_limit, tolerance, View(shown=show, hidden=hide), to)
        with in_process_session(None) as executor:
            written = write_round(executor, job_of_version(report, source, store, catalog), stored, record, wishes)
    if as_json:
        result = {"result": record and record.result, "record": str(stored.page) if record else None}
        terminal.print_json({"name": name, "version": report.version, **result, **dict(written or {})})
    if record and not as_json:
        _print_record(report, stored, record, is_written=written is not None)
    if written and not as_json:
        _print_round(report, written, limit, tolerance)
    has_failed = record and LABEL_GATE in [gate.name for gate in record.after.failed_gates]
    return ExitCode.GATE_FAILED if has_failed else ExitCode.DONE


def _tolerance(given: str | None, report: "Report", stored: "RecheckStore", plan: "StoredPlan | None") -> str | None:
    """The last one that the user gave. It is None where the labels are classes."""
    if report.dataset.label_cut is None:
        if given is not None:
            raise InputError(f"The labels of {report.title} are classes, and only a number takes a tolerance.")
        return None
    record = stored.version.recheck
    if given is not None and record and record.carried_from and not stored.answer_files():
        raise InputError(f"Its re-check is that of version {record.carried_from}. Give the tolerance there.")
    known = (record and record.result.tolerance) or (plan and plan.tolerance) or report.settings.label_tolerance
    return AuditSettings.checked({"label_tolerance": given or known or "0"}).label_tolerance


def _limit_of_gates(report: "Report", catalog: str | None) -> float | None:
    from data_catalog.catalog.jobs import find_catalog, read_catalog

    entry = read_catalog(find_catalog(catalog)).datasets.get(report.dataset.name)
    limits = [entry.gates.max_label_errors if entry else None, *(gate.limit for gate in report.gates)]
    return min((limit for limit in limits if limit is not None), default=None)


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


def _command(report: "Report") -> str:
    from roca.report.command import command_for

    return command_for(report, "recheck")


def _print_record(report: "Report", stored: "RecheckStore", record: "RecheckRecord", is_written: bool) -> None:
    result = record.result
    terminal.print_decision(f"{report.title}. {wording.verdict_sentence(result)}", wording.tone_of(result))
    terminal.print_line(wording.recheck_sentence(result))
    if result.confusions:
        terminal.print_line(wording.confusions_sentence(result))
    if record.corrections:
        terminal.print_line(f"A later file has changed {counted(record.corrections, 'answer')}.")
    if record.carried_from:
        terminal.print_line(f"That is the re-check of version {record.carried_from}, which had the same rows.")
    before, after = record.before, record.after
    if accepted := stored.version.accepted:
        terminal.print_line(f"The version was accepted on {accepted.accepted_at:%Y-%m-%d}, and that stands.")
    elif after.decision != before.decision:
        cause = f" {after.cause}" if after.cause and result.verdict != "breached" else ""
        terminal.print_line(f"The decision was {before.decision}, and is now {after.decision}.{cause}")
    terminal.print_line(f"Record, for the vendor too: {stored.page}")
    if result.limit is None:
        terminal.print_line(f"To hold it to a limit: {_command(report)} --max-label-errors 0.05")
    elif result.rows_needed and not is_written:
        terminal.print_line(f"To write those rows: {_command(report)}")


def _print_round(report: "Report", written: "Written", limit: float | None, tolerance: str | None) -> None:
    against = "" if limit is None else f" against the limit of {wording.limit_text(limit)}"
    terminal.print_line(f"Have {counted(written.rows, 'row')} of {report.title} checked{against}.", "bold")
    if tolerance is not None:
        terminal.print_line(
            f"A label counts as right if it {Tolerance.of(tolerance).phrase}. --tolerance changes that."
        )
    terminal.print_line(f"As a page: {written.page}")
    terminal.print_line(f"Or as a workbook: {written.workbook}")
    if written.shown:
        shown = listed(written.shown, _COLUMNS_NAMED)
        terminal.print_line(f"The checker sees {shown}. If one gives the label away, use --hide COLUMN.")
    if written.withheld:
        withheld = listed(written.withheld, _COLUMNS_NAMED)
        terminal.print_line(f"They do not see {withheld}. If they need one, use --show COLUMN.")
    terminal.print_line(f"Then: {_command(report)} --answers FILE")
