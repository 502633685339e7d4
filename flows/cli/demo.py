"""The command that tells the product's story on data of its own."""

from typing import TYPE_CHECKING

from flows.cli import terminal
from flows.cli.auditing import conclude, run_flow
from flows.cli.exit_codes import ExitCode
from flows.cli.options import Json, StoreUrl, Verbose
from flows.cli.session import flow_session, in_process_session

if TYPE_CHECKING:
    from data_catalog.catalog.jobs import Job
    from data_catalog.demo import DemoSet
    from data_catalog.store.history import History
    from data_catalog.store.root import Store
    from flows.run.outcome import Failure, Outcome
    from roca.report.model import VersionSummary
    from tasks.cluster import Cluster


def demo(*, store: StoreUrl = None, as_json: Json = False, verbose: Verbose = False) -> int:
    """Audit seven monthly deliveries, export a faulty one, see it mended, and re-check another. It needs no network."""
    terminal.set_up_logging(verbose)
    from data_catalog.catalog.file import Catalog
    from data_catalog.catalog.jobs import Request, one_off_job, open_store
    from data_catalog.demo import write_demo_data

    # A catalog in this folder describes the user's own data and store, which the demo must keep out of.
    no_catalog = Catalog()
    opened = open_store(store, no_catalog)
    sets = write_demo_data(opened)
    jobs = [one_off_job(Request(each.source, store=store, overrides=each.overrides), no_catalog) for each in sets]
    with flow_session(scheduler=None) as cluster:
        outcomes = [_audit(job, cluster) for job in jobs]
        if not outcomes[0].problem:
            outcomes[0].failures += _follow_up(jobs[0], opened, cluster)
    if as_json:
        terminal.print_json({outcome.name: outcome.report for outcome in outcomes})
    if as_json or any(outcome.problem for outcome in outcomes):
        return conclude(outcomes, as_json, verbose)
    for each in sets:
        _tell(each, opened)
    terminal.print_line()
    terminal.print_line(f"Open this page in a browser: {opened.root / 'index.html'}", "bold")
    return ExitCode.DONE


def _audit(job: "Job", cluster: "Cluster") -> "Outcome":
    from flows.run.intake import list_deliveries

    return run_flow(job.request, cluster, list_deliveries(job))


def _follow_up(job: "Job", store: "Store", cluster: "Cluster") -> list["Failure"]:
    """A second demo finds most of it done."""
    from data_catalog.demo import write_redelivery
    from flows.run.demo_story import export_faulty_month, recheck_careless_month, versions_of
    from roca.simulate.orchard import MENDED

    is_mended = versions_of(store.dataset(job.name), MENDED)[-1].decision == "accept"
    with in_process_session(None) as executor:
        recheck_careless_month(executor, job, store)
        if is_mended:
            return []
        export_faulty_month(executor, job, store)
    write_redelivery(store)
    return _audit(job, cluster).failures


def _tell(demo_set: "DemoSet", store: "Store") -> None:
    """From the store, since a second demo audits only the last delivery again."""
    from roca.report.overview import direction_text
    from roca.simulate.orchard import redelivery

    history = store.dataset(demo_set.name)
    versions = list({(version.name, version.fingerprint): version for version in history.all()}.values())
    terminal.print_line()
    terminal.print_line(f"{demo_set.name}: {demo_set.introduction}", "bold")
    terminal.print_line(f"The direction is {direction_text(versions[0])}.")
    for version in sorted(versions, key=lambda version: version.name):
        story = redelivery().story if version.redelivery else demo_set.stories.get(version.name)
        title = f"{version.name}: {story}" if story else "Its one delivery"
        terminal.print_decision(f"{title}. The decision is {version.decision}.", version.decision)
        if version.decision != "accept" or version.redelivery:
            _print_details(store, history, version)


def _print_details(store: "Store", history: "History", version: "VersionSummary") -> None:
    from roca.recheck.wording import recheck_sentence, verdict_sentence
    from roca.report.templating import version_page
    from roca.returns.wording import repair_sentence
    from roca.simulate.orchard import MENDED

    audited = history.report(version.with_recheck(None)).acceptance
    rows = [("  Why", problem.sentence) for problem in audited.causes] if audited else []
    if version.redelivery:
        rows.append(("  Its rows", repair_sentence(version.redelivery)))
    if version.recheck:
        result = version.recheck.result
        rows.append(
            ("  Re-check", f"A simulated checker answers. {recheck_sentence(result)} {verdict_sentence(result)}")
        )
    if version.decision != "accept":
        rows.append(("  What to do", version.advice or ""))
    terminal.print_table(rows)
    if version.name == MENDED and not version.redelivery:
        terminal.print_line(
            f"  Its good rows, the returned ones and the vendor's files: {store.root / 'demo' / 'export'}"
        )
    terminal.print_line(f"  {history.folder / version_page(version.version)}")
