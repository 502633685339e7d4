"""The flow that measures the tests' error rates."""

import importlib.util

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.task_runners import ThreadPoolTaskRunner

from data_catalog.catalog.secrets import expand
from data_catalog.locations import Location
from data_catalog.scorecard import data_file, read_manifest, result_file
from roca.errors import InputError
from roca.scorecard import tables
from roca.scorecard.cases import suite
from roca.scorecard.scoring import Score
from tasks.base import say
from tasks.cluster import holding_cluster
from tasks.scoring import score_case


@flow(name="roca-scorecard", task_runner=ThreadPoolTaskRunner(max_workers=16), persist_result=False)
def scorecard_flow(
    folder: str | None, out: str, quick: bool = False, baselines: bool = False, scheduler: str | None = None
) -> dict[str, dict[str, dict[str, int]]]:
    """Each result is stored as it is found, so a run that was stopped resumes."""
    if baselines and not importlib.util.find_spec("causallearn"):
        raise InputError('The baselines need their extra. In the RoCA folder, run: pip install ".[baselines]"')
    real, target = Location.of(expand(folder)) if folder else None, Location.of(expand(out))
    cases = suite(read_manifest(real) if real else [], quick, baselines)
    files = [result_file(case, data_file(case, real), target) for case in cases]
    scores = {file.path: Score.model_validate_json(stored) for file in files if (stored := file.read_if_present())}
    missing = {file.path: (case, file) for case, file in zip(cases, files, strict=True) if file.path not in scores}
    say(f"{len(scores)} results are stored; {len(missing)} to go")
    with holding_cluster(scheduler) as starting:
        running = {
            path: score_case.submit(starting.result(), case, data_file(case, real), file)
            for path, (case, file) in missing.items()
        }
        for done, (path, future) in enumerate(running.items(), 1):
            scores[path] = future.result()
            if done % 25 == 0:
                say(f"Scored {done} of {len(missing)}")
    scored = [(case, scores[file.path]) for case, file in zip(cases, files, strict=True)]
    (target / "scorecard.md").write(tables.markdown(scored).encode())
    (target / "scorecard.svg").write(tables.picture(scored).encode())
    create_markdown_artifact(tables.markdown(scored), "roca-scorecard")
    return tables.counts(scored)
