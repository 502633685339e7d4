"""The command that tells the product's story on data of its own."""

from typing import TYPE_CHECKING

from flows.cli import terminal
from flows.cli.auditing import conclude, run_flow
from flows.cli.exit_codes import ExitCode
from flows.cli.options import Json, StoreUrl, Verbose
from flows.cli.session import flow_session

if TYPE_CHECKING:
    from data_catalog.demo import DemoSet
    from data_catalog.store.root import Store
    from roca.report.model import Report


def demo(*, store: StoreUrl = None, as_json: Json = False, verbose: Verbose = False) -> int:
    """Audit seven monthly deliveries, of which three go wrong, and two more data sets. It needs no network."""
    terminal.set_up_logging(verbose)
    from data_catalog.catalog.file import Catalog
    from data_catalog.catalog.jobs import Request, one_off_job, open_store
    from data_catalog.demo import write_demo_data
    from flows.run.intake import list_deliveries

    # A catalog in this folder describes the user's own data and store, which the demo must keep out of.
    no_catalog = Catalog()
    opened = open_store(store, no_catalog)
    sets = write_demo_data(opened)
    jobs = [one_off_job(Request(each.source, store=store, overrides=each.overrides), no_catalog) for each in sets]
    with flow_session(scheduler=None) as cluster:
        outcomes = [run_flow(job.request, cluster, list_deliveries(job)) for job in jobs]
    if as_json:
        terminal.print_json({outcome.name: outcome.report for outcome in outcomes})
    if as_json or any(outcome.problem for outcome in outcomes):
        return conclude(outcomes, as_json, verbose)
    for each in sets:
        _tell(each, opened)
    terminal.print_line()
    terminal.print_line(f"Open this page in a browser: {opened.root / 'index.html'}", "bold")
    return ExitCode.DONE


def _tell(demo_set: "DemoSet", store: "Store") -> None:
    """From the store, since a second demo audits only the last delivery again."""
    from roca.report.overview import direction_text

    history = store.dataset(demo_set.name)
    versions = list({version.delivery: version for version in history.all()}.values())
    terminal.print_line()
    terminal.print_line(f"{demo_set.name}: {demo_set.introduction}", "bold")
    terminal.print_line(f"The direction is {direction_text(versions[0])}.")
    for version in versions:
        story = demo_set.stories.get(version.name)
        title = f"{version.name}: {story}" if story else "Its one delivery"
        terminal.print_decision(f"{title}. The decision is {version.decision}.", version.decision)
        if version.decision != "accept":
            _print_causes(history.report(version))


def _print_causes(report: "Report") -> None:
    assessment = report.acceptance
    if assessment:
        rows = [("  Why", problem.sentence) for problem in assessment.causes]
        terminal.print_table([*rows, ("  What to do", assessment.advice)])
    terminal.print_line(f"  {report.location}")
