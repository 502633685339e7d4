"""Commands that run a flow."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from data_catalog.catalog.secrets import hide_in_environment
from flows.cli import terminal
from flows.cli.options import (
    CatalogFile,
    DataFlags,
    Direction,
    EmbeddingFlags,
    Force,
    Json,
    Name,
    Scheduler,
    StoreUrl,
    TestFlags,
    Verbose,
    entry_keys,
    given,
)
from roca.errors import InputError

if TYPE_CHECKING:
    from data_catalog.catalog.jobs import Job
    from flows.audit import Outcome

# For an embedded server that lives for one command. Read when Prefect is imported.
_SHORT_LIVED_SERVER = {
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    # Or Prefect notes the blocks as registered, and a full server in the same home never registers them.
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "PY_KEY_VALUE_DISABLE_BEARTYPE": "true",
    # Written one by one, task runs fall behind the flow, and the last ones are lost when the server stops.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "500",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "500",
}


def audit(
    source: str,
    /,
    *,
    name: Name = None,
    store: StoreUrl = None,
    catalog: CatalogFile = None,
    scheduler: Scheduler = None,
    expect: Annotated[Direction | None, Parameter(help="Exit with 3 unless this is the verdict.")] = None,
    keep_sample: Annotated[
        bool | None, Parameter(help="Store a sample to compare the next version with. Default: yes.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
    verbose: Verbose = False,
    data: DataFlags | None = None,
    embedding: EmbeddingFlags | None = None,
    test: TestFlags | None = None,
) -> int:
    """Tell whether a data set is causal or anticausal, and publish a report.

    Parameters
    ----------
    source
        A file, a folder, a glob or a URL, or the name of an entry in the catalog.
    """
    terminal.set_up_logging(verbose)
    from data_catalog.catalog.jobs import find_job

    sections = {"gates": given(expect=expect), "compare": given(keep_sample=keep_sample)}
    keys = entry_keys(data, embedding=given(embedding), test=given(test), **sections)
    job = find_job(source, catalog, name, keys)
    has_work = _check_early(job, store, scheduler, force)
    with session(scheduler or job.catalog.scheduler, has_work):
        from flows.audit import audit_flow

        (outcome,) = _outcomes(
            lambda: [
                audit_flow(
                    hide_in_environment(source), catalog, name, hide_in_environment(store), scheduler, keys, force
                )
            ]
        )
    if as_json and (outcome.published or not outcome.error):
        terminal.print_json(outcome.report or {"version": None, "verdict": None, "gates": outcome.failed_gates})
    return _conclude([outcome], as_json, verbose)


def audit_all(
    *,
    catalog: CatalogFile = None,
    store: StoreUrl = None,
    scheduler: Scheduler = None,
    force: Force = False,
    as_json: Json = False,
    verbose: Verbose = False,
) -> int:
    """Audit every entry of the catalog. One that fails does not stop the others."""
    terminal.set_up_logging(verbose)
    path, loaded = _required_catalog(catalog)
    with session(scheduler or loaded.scheduler, has_work=True):
        from flows.audit import catalog_flow

        outcomes = _outcomes(lambda: catalog_flow(path, hide_in_environment(store), scheduler, force))
    if as_json:
        terminal.print_json(
            {o.name: {"exit_code": _exit_code(o), "problem": o.problem, "report": o.report} for o in outcomes}
        )
    return _conclude(outcomes, as_json, verbose)


def demo(*, store: StoreUrl = None, as_json: Json = False, verbose: Verbose = False) -> int:
    """Audit real anticausal data and a simulated causal set, and print where the reports are."""
    terminal.set_up_logging(verbose)
    from data_catalog.catalog.file import Catalog
    from data_catalog.catalog.jobs import open_store
    from data_catalog.demo import write_demo_data

    sources = write_demo_data(open_store(store, Catalog()))
    with session(None, has_work=True):
        from flows.audit import audit_flow

        keys, target = {"label": "label"}, hide_in_environment(store)
        outcomes = _outcomes(lambda: [audit_flow(source, store=target, overrides=keys) for source in sources])
    if as_json:
        terminal.print_json({outcome.name: outcome.report for outcome in outcomes})
    return _conclude(outcomes, as_json, verbose)


def compare(
    reference: str,
    new: str,
    /,
    *,
    direction: Annotated[Direction | None, Parameter(help="Assume this direction, in place of the audit's.")] = None,
    seed: int = 0,
    sample_rows: int = 5000,
    store: StoreUrl = None,
    catalog: CatalogFile = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    verbose: Verbose = False,
    data: DataFlags | None = None,
    embedding: EmbeddingFlags | None = None,
) -> None:
    """Name what changed between two sources, and what to do about it.

    Parameters
    ----------
    reference
        The labelled data that the model was trained on.
    new
        The new data. It need not have labels.
    seed
        Seeds every random draw.
    sample_rows
        The rows sampled from each source.
    """
    terminal.set_up_logging(verbose)
    from data_catalog.catalog.jobs import find_job
    from data_catalog.catalog.secrets import NeedsBlocks
    from data_catalog.sources.files import whole_source
    from data_catalog.sources.reading import check_early

    test = {"seed": seed, "sample_rows": sample_rows}
    keys = entry_keys(data, embedding=given(embedding), test=test, compare=given(direction=direction))
    job = find_job(reference, catalog, None, keys)
    with contextlib.suppress(NeedsBlocks):
        whole_source(find_job(new, catalog, None, {"label": job.entry.label} | keys).source())
        delivery = whole_source(job.source())
        check_early(delivery.root, delivery.shards, job.entry)
    with session(scheduler or job.catalog.scheduler, has_work=True):
        from flows.compare import compare_flow

        comparison = compare_flow(
            hide_in_environment(reference),
            hide_in_environment(new),
            keys,
            catalog,
            hide_in_environment(store),
            scheduler,
        )
    (terminal.print_json if as_json else terminal.print_comparison)(comparison)


def serve(
    *, catalog: CatalogFile = None, store: StoreUrl = None, scheduler: Scheduler = None, verbose: Verbose = False
) -> None:
    """Run the catalog's schedules until stopped, one run at a time per entry."""
    terminal.set_up_logging(verbose, service=True)
    path, loaded = _required_catalog(catalog)
    from flows.serve import serve_catalog
    from flows.server import prefect_server

    with prefect_server(scheduling=True):
        serve_catalog(path, loaded, store, scheduler)


def scorecard(
    folder: str | None = None,
    /,
    *,
    out: str = "roca-scorecard",
    quick: Annotated[bool, Parameter(negative="")] = False,
    baselines: Annotated[bool, Parameter(negative="")] = False,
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
    from data_catalog.locations import Location
    from data_catalog.scorecard import read_manifest

    if folder:
        read_manifest(Location.of(folder))
    with session(scheduler, has_work=True):
        from flows.scorecard import scorecard_flow

        counts = scorecard_flow(hide_in_environment(folder), hide_in_environment(out), quick, baselines, scheduler)
    if as_json:
        terminal.print_json(counts)
        return
    rows = [
        (group, *("{right} / {wrong} / {undecided}".format(**c) for c in tests.values()))
        for group, tests in counts.items()
    ]
    terminal.print_table(rows, ("Right / wrong / undecided", "Paper's test", "Calibrated test"))
    terminal.print_line(f"Tables and picture: {Location.of(out) / 'scorecard.md'}")


@contextlib.contextmanager
def session(scheduler: str | None, has_work: bool) -> Iterator[None]:
    """A Prefect server and, if there is work for it, a Dask cluster that starts meanwhile."""
    for name, value in _SHORT_LIVED_SERVER.items():
        os.environ.setdefault(name, value)
    from roca.executor import starting_up

    with contextlib.ExitStack() as stack:
        with starting_up():
            from tasks.cluster import holding_cluster

            cluster = stack.enter_context(holding_cluster(scheduler)) if has_work else None
            if cluster and scheduler:
                cluster.result()
            from flows.server import prefect_server

            stack.enter_context(prefect_server())
        yield


def _required_catalog(path: str | None) -> tuple[str, Any]:
    from data_catalog.catalog.file import load_catalog
    from data_catalog.catalog.jobs import DEFAULT_CATALOG, find_catalog

    path = find_catalog(path) or DEFAULT_CATALOG
    if not (catalog := load_catalog(path)).datasets:
        raise InputError(f"{path} has no entries. `roca init SOURCE --label COLUMN` writes one.")
    return path, catalog


def _check_early(job: "Job", store_url: str | None, scheduler: str | None, force: bool) -> bool:
    """Raise what can be known before any server starts. True if there is known to be something to audit."""
    from data_catalog.catalog.jobs import open_store
    from data_catalog.catalog.secrets import NeedsBlocks
    from data_catalog.sources.files import find_arrivals, last_manifest
    from data_catalog.sources.reading import check_early
    from roca.embeddings.settings import require_extra

    # An entry's failures must reach its notification blocks, and those need the server.
    if job.entry.notify:
        return False
    try:
        source, store = job.source(), open_store(store_url, job.catalog)
        history = store.dataset(job.name)
        pending = find_arrivals(source, job.entry, last_manifest(history), force or not job.is_entry).pending
        history.reference(job.entry.compare.reference)
        if len(pending) == 1:
            media = check_early(pending[0].root, pending[0].shards, job.entry)
            if media and not job.catalog.scheduler and not scheduler:
                require_extra(f"Auditing {media.role} data")
        if pending:
            store.probe()
    except (NeedsBlocks, OSError):
        # The flow has the blocks, and retries storage that may recover.
        return False
    return bool(pending)


def _outcomes(run: Callable[[], list["Outcome"]]) -> list["Outcome"]:
    from flows.audit import AuditFailed

    try:
        return run()
    except AuditFailed as failure:
        return failure.outcomes


def _exit_code(outcome: "Outcome") -> int:
    if outcome.error:
        return 2 if isinstance(outcome.error, InputError) else 1
    return 3 if outcome.failed_gates else 0


def _conclude(outcomes: list["Outcome"], as_json: bool, verbose: bool) -> int:
    for outcome in outcomes:
        for report in outcome.published or (outcome.standing,):
            if report and not (as_json or (outcome.error and not outcome.published)):
                terminal.print_report(report)
        if outcome.problem:
            hint = " Run with --verbose for the details." * (_exit_code(outcome) == 1 and not verbose)
            terminal.complain(f"{outcome.name}: " * (len(outcomes) > 1) + outcome.problem + hint)
    # The gravest: an internal failure, then bad input, then a gate.
    return min(filter(None, map(_exit_code, outcomes)), default=0)
