"""What the demo's team does after the audits: it exports a faulty month, gets it mended, and re-checks another."""

from data_catalog.catalog.jobs import Job
from data_catalog.export.settings import ExportSettings
from data_catalog.recheck.blind_rows import View
from data_catalog.store.history import History
from data_catalog.store.pages import refresh_pages
from data_catalog.store.rechecks import RecheckStore
from data_catalog.store.root import Store
from flows.run.exporting import Exporter, ExportResult
from flows.run.rechecking import Wishes, write_round
from roca.report.model import VersionSummary
from roca.runtime.executor import Executor
from roca.simulate import orchard

# The share of wrong labels that the orchard's contract allows.
CONTRACT = 0.03


def versions_of(history: History, month: str) -> list[VersionSummary]:
    return [version for version in history.all() if version.delivery == month]


def export_faulty_month(executor: Executor, job: Job, store: Store) -> ExportResult:
    history = store.dataset(job.name)
    settings = ExportSettings(to=str(store.root / "demo" / "export"))
    return Exporter(executor, history, settings, lambda _: job).one(versions_of(history, orchard.MENDED)[-1])


def recheck_careless_month(executor: Executor, job: Job, store: Store) -> None:
    """The simulation knows each fruit, and answers in a checker's place."""
    history = store.dataset(job.name)
    stored = RecheckStore(history, versions_of(history, orchard.RECHECKED)[-1])
    if stored.version.recheck:
        return
    folder = str(store.root / "demo" / "recheck")
    write_round(executor, job, stored, None, Wishes(None, CONTRACT, CONTRACT, None, View(), folder))
    plan = stored.plan()
    assert plan, "the round was drawn"
    truth = orchard.true_labels()
    stored.add_answers({number: truth[row.id or ""] for number, row in enumerate(plan.rows[: plan.first_rows])})
    stored.conclude(plan, CONTRACT, CONTRACT)
    refresh_pages(store, history)
