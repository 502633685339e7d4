"""The flow that compares two sources."""

from data_catalog.catalog.jobs import Job
from flows.compare import Sides, compare_sides, open_sides
from flows.server.flow_runs import flow_options, run_as_flow
from roca.api.comparison import Comparison
from tasks.cluster import Cluster
from tasks.prefect_executor import PrefectExecutor
from tasks.secrets import read_block


def run_compare_flow(reference: Job, new: Job, cluster: Cluster, checked_early: Sides | None) -> Comparison:
    def compare() -> Comparison:
        executor = PrefectExecutor(cluster)
        sides = checked_early or executor.step("list-sources", open_sides, reference, new, read_block)
        try:
            return compare_sides(executor, reference, sides, read_block)
        except Exception:
            # If the cluster is gone, that is the thing to say.
            executor.recover()
            raise

    request = reference.request
    shown = {
        "reference": request.source,
        "new": new.request.source,
        "overrides": request.overrides.given(),
        "catalog": request.catalog,
        "store": request.store,
        "scheduler": request.scheduler,
    }
    return run_as_flow(flow_options("roca-compare"), compare, shown)
