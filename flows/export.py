"""The flow of `roca export`."""

from collections.abc import Callable, Mapping

from data_catalog.catalog.secrets import ReadBlock
from flows.run.exporting import ExportResult
from flows.server.flow_runs import flow_options, run_as_flow
from roca.runtime.executor import Executor
from tasks.cluster import Cluster
from tasks.prefect_executor import PrefectExecutor
from tasks.secrets import read_block


def run_export_flow(
    work: Callable[[Executor, ReadBlock], ExportResult], cluster: Cluster, shown: Mapping[str, object]
) -> ExportResult:
    """Prefect stores what is `shown` as the run's parameters."""
    return run_as_flow(flow_options("roca-export"), lambda: work(PrefectExecutor(cluster), read_block), dict(shown))
