"""Score one case of the scorecard."""

from data_catalog.locations import Location
from data_catalog.scorecard import score_and_store
from roca.executor import Sealed
from roca.scorecard.cases import Case
from roca.scorecard.scoring import Score
from tasks.base import step
from tasks.cluster import Cluster


@step
def score_case(cluster: Cluster, case: Case, data: Location | None, result: Location) -> Score:
    # No preferred worker: cases differ a hundredfold in cost.
    return cluster.client.submit(Sealed(score_and_store, (case, data, result)), pure=False).result()
