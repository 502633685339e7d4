"""The command that measures the tests' error rates."""

from flows.cli import terminal
from flows.cli.options import Json, Scheduler, Switch, Verbose
from flows.cli.session import flow_session


def scorecard(
    folder: str | None = None,
    /,
    *,
    out: str = "roca-scorecard",
    quick: Switch = False,
    baselines: Switch = False,
    scheduler: Scheduler = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Measure how often each test is right, wrong and undecided. A second run resumes the first.

    Parameters
    ----------
    folder
        Data sets as NAME.parquet, with a column `label`, and a manifest.csv of their `name` and `direction`.
        Without it, only simulated data is scored.
    out
        The folder for the results, the table and the picture.
    quick
        Only the real sets, clean and noisy, and the small simulated ones. For tuning.
    baselines
        Also run the causal discovery baselines. Needs the extra `baselines`.
    """
    terminal.set_up_logging(verbose)
    from data_catalog.catalog.jobs import locate
    from data_catalog.scorecard import read_manifest

    target = locate(out, is_store=True)
    real_sets = locate(folder) if folder else None
    if real_sets:
        # Raises before any server starts.
        read_manifest(real_sets)
    with flow_session(scheduler) as cluster:
        from flows.scorecard import run_scorecard_flow

        counts = run_scorecard_flow(real_sets, target, quick, baselines, cluster)
    if as_json:
        terminal.print_json(counts)
        return
    rows = []
    for group, tests in counts.items():
        cells = ["{right} / {wrong} / {undecided}".format(**tally) for tally in tests.values()]
        rows.append((group, *cells))
    terminal.print_table(rows, ("Right / wrong / undecided", "Paper's test", "Calibrated test"))
    terminal.print_line(f"Tables and picture: {target / 'scorecard.md'}")
