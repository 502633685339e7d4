"""The two tests, in the pieces that fan out."""

import numpy as np
from distributed import Future

from roca.blocks.handles import BlockHandle
from roca.checks.calibrated.evidence import Evidence, gather_evidence
from roca.checks.calibrated.surrogates import observe, surrogate_traces
from roca.checks.paper.bootstraps import Bootstraps, cluster_bootstraps
from roca.checks.paper.slopes import Measurement, measure
from roca.checks.unlabelled.result import SemiSupervisedResult
from roca.checks.unlabelled.trial import check_unlabelled_data
from roca.embeddings.settings import require_extra
from roca.features.dataset import Dataset
from tasks.base import Workspace, say, step


@step
def cluster_replicates(work: Workspace, blocks: list[BlockHandle], classes: int) -> Bootstraps:
    settings = work.entry.test
    if settings.clustering == "spice":
        work.cluster.submit(require_extra, "SPICE").result()
    say(f"Clustering {settings.bootstraps} resamples")
    return cluster_bootstraps(blocks, classes, settings, work.cluster, gpu=work.entry.embedding.device != "cpu")


@step
def inject_noise(work: Workspace, replicate: int, agreement: np.ndarray, classes: int) -> Measurement:
    return work.cluster.submit(measure, replicate, agreement, classes, work.entry.test).result()


@step
def observe_sample(work: Workspace, dataset: Dataset) -> tuple[Future, Evidence]:
    """The sample's geometry stays on the cluster. Only a handle to it comes back."""
    observed = work.cluster.submit(observe, dataset.sample, dataset.labelling, dataset.encoder, work.entry.test.seed)
    return observed, work.cluster.submit(gather_evidence, after=observed).result()


@step
def draw_surrogates(work: Workspace, observed: Future, numbers: range) -> np.ndarray:
    return work.cluster.submit(surrogate_traces, numbers, work.entry.test.seed, after=observed).result()


@step
def try_unlabelled_data(work: Workspace, observed: Future) -> SemiSupervisedResult:
    return work.cluster.submit(check_unlabelled_data, work.entry.test, after=observed, worker=1).result()
