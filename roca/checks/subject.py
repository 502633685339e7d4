"""What the checks are given."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from roca.blocks.staging import MemoryStaging, StagingArea
from roca.embeddings.settings import EncoderIdentity
from roca.features.dataset import Dataset
from roca.settings import AuditSettings, Direction, Frozen
from roca.shift.batch import Batch
from roca.shift.reference import Reference


class Example(Frozen):
    """One image or text, as a page shows it."""

    label: str
    thumbnail: str | None = None
    excerpt: str | None = None


@dataclass(frozen=True)
class Baseline:
    """What a delivery is compared with."""

    reference: Reference
    batch: Batch
    # The direction that the user told the comparison to assume.
    declared: Direction | None


@dataclass(frozen=True)
class Subject:
    """The data under audit. The defaults suit a table in memory, which has no store and no earlier deliveries."""

    dataset: Dataset
    settings: AuditSettings
    staging: StagingArea = field(default_factory=MemoryStaging)
    may_use_gpu: bool = False
    embedded_by: EncoderIdentity | None = None
    # Gives the images or texts at these sorted positions among the rows. None where the report is to show none.
    fetch_examples: Callable[[np.ndarray], list[Example]] | None = None
    baseline: Baseline | None = None
