"""What the paper's test reports."""

from pydantic import Field

from roca.settings import Direction, Frozen


class CurvePoint(Frozen):
    level: float = Field(description="The nominal noise level.")
    realised: float = Field(description="The share of labels that were really flipped.")
    disagreement: float
    deviation: float


class ClusterTable(Frozen):
    """The first replicate's clusters against the largest classes."""

    classes: list[str]
    clusters: list[int]
    counts: list[list[int]] = Field(description="One row per cluster, one column per class.")


class PaperResult(Frozen):
    verdict: Direction
    p_value: float
    slope: float = Field(description="The mean slope of disagreement against noise level.")
    slopes: list[float]
    agreement: float = Field(description="The share of rows whose cluster stands for their label, before any noise.")
    inertia: float | None = Field(description="The replicates' mean k-means inertia.")
    curve: list[CurvePoint]
    clusters: ClusterTable
