"""The flow that measures the tests' error rates."""

import importlib.util
from collections.abc import Sequence

from prefect.artifacts import create_markdown_artifact

from data_catalog.scorecard import data_file, read_manifest, result_file, score_and_store
from data_catalog.storage.locations import Location
from flows.server.flow_runs import flow_options, run_as_flow
from roca.errors import InputError
from roca.scorecard import tables
from roca.scorecard.cases import Case, suite
from roca.scorecard.scoring import Score
from tasks.cluster import Cluster
from tasks.prefect_executor import PrefectExecutor

_PROGRESS_CASES = 25
# By group, then test, then "right", "wrong" or "undecided".
Counts = dict[str, dict[str, dict[str, int]]]


def run_scorecard_flow(
    folder: Location | None, out: Location, quick: bool, baselines: bool, cluster: Cluster
) -> Counts:
    """Score the suite, on the real sets in `folder` too if there is one, and write the tables to `out`."""
    if baselines and not importlib.util.find_spec("causallearn"):
        raise InputError('The baselines need their extra. In the RoCA folder, run: pip install ".[baselines]"')

    def score_suite() -> Counts:
        cases = suite(read_manifest(folder) if folder else [], quick, baselines)
        scores = _score(PrefectExecutor(cluster), cases, folder, out)
        scored = list(zip(cases, scores, strict=True))
        markdown = tables.markdown(scored)
        (out / "scorecard.md").write(markdown.encode())
        (out / "scorecard.svg").write(tables.picture(scored).encode())
        create_markdown_artifact(markdown, "roca-scorecard")
        return tables.counts(scored)

    shown = {"folder": str(folder) if folder else None, "out": str(out), "quick": quick, "baselines": baselines}
    return run_as_flow(flow_options("roca-scorecard"), score_suite, shown)


def _score(executor: PrefectExecutor, cases: Sequence[Case], folder: Location | None, out: Location) -> list[Score]:
    """Each case's score. It is stored as it is found, so a run that was stopped resumes."""
    files = [result_file(case, data_file(case, folder), out) for case in cases]
    scores = {}
    running = {}
    # Cases that are the same but for their group share a file.
    for file, case in dict(zip(files, cases, strict=True)).items():
        stored = file.read_if_present()
        if stored:
            scores[file] = Score.model_validate_json(stored)
        else:
            running[file] = executor.start("score-case", score_and_store, case, data_file(case, folder), file)
    executor.say(f"{len(scores)} results are stored; {len(running)} to go")
    for done, (file, task_run) in enumerate(running.items(), start=1):
        scores[file] = task_run.result()
        if done % _PROGRESS_CASES == 0:
            executor.say(f"Scored {done} of {len(running)}")
    return [scores[file] for file in files]
