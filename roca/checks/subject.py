"""What the checks are given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from roca.blocks.staging import MemoryStaging, StagingArea
from roca.embeddings.settings import EncoderIdentity
from roca.findings.certainty import Opinion
from roca.findings.picture import Example
from roca.learning.direction_model import DirectionModel
from roca.media.copies import Copies
from roca.media.originals import Originals
from roca.returns.identities import Identities
from roca.returns.redelivery import Replaced
from roca.rules import RuleBook
from roca.settings import AuditSettings, Direction
from roca.study.baseline import Baseline
from roca.study.batch import Batch
from roca.study.earlier_labels import EarlierLabels
from roca.study.reference import Reference
from roca.table.dataset import Dataset
from roca.table.flag_list import MAX_FLAGS
from roca.table.parts import Part
from roca.table.precedent import Precedent


@dataclass(frozen=True)
class Earlier:
    """What a delivery is held against. The default is that of a first delivery."""

    baseline: Baseline = field(default_factory=Baseline)
    # Gates can use a reference even where there is no sample to compare with.
    reference: Reference | None = None
    reference_batch: Batch | None = None
    # Why there is no such sample.
    not_compared: str | None = None
    # The direction that the user declared.
    declared: Direction | None = None
    # What the baseline's deliveries say of the direction.
    opinions: Sequence[Opinion] = ()
    # Those of the last snapshot in the baseline.
    labels: EarlierLabels | None = None
    # How the delivery is to be read.
    precedent: Precedent = field(default_factory=Precedent)
    # Every remembered delivery, and the copies of each one in the baseline whose copies were not held against it.
    originals: Sequence[Originals] = ()
    copies: Sequence[Copies] = ()
    # The version of which this is a redelivery.
    replaced: Replaced | None = None


@dataclass(frozen=True)
class Subject:
    """The data under audit. The defaults suit a table in memory, which has no store and no earlier deliveries."""

    dataset: Dataset
    settings: AuditSettings
    staging: StagingArea = field(default_factory=MemoryStaging)
    may_use_gpu: bool = False
    embedded_by: EncoderIdentity | None = None
    # Gives the images or texts at these places. None where the report is to show none.
    fetch_examples: Callable[[np.ndarray], list[Example]] | None = None
    # Gives an original by the name of its delivery or source, its file and its row. This delivery's name is None.
    fetch_original: Callable[[str | None, str, int | None], Example | None] | None = None
    # Gives the hashes of an earlier delivery's rows by its name, if they were kept.
    fetch_identities: Callable[[str], Identities | None] | None = None
    # No image or text may be a copy of one of these.
    distinct_from: Originals | None = None
    # The rows that the data set lacks because they gave no vector. Each holds the reason in place of its image or text.
    unembedded: Sequence[Part] = ()
    earlier: Earlier = field(default_factory=Earlier)
    # Whether anything of single rows may be stored or shown.
    keeps_rows: bool = False
    # Whether to remember its rows for a redelivery.
    may_come_again: bool = False
    # Whether a sentence may say which value of another column the flagged rows share.
    names_values: bool = True
    # With None, every flagged cell is listed.
    most_flags: int | None = MAX_FLAGS
    rules: RuleBook = field(default_factory=RuleBook)
    # It is False in a comparison that the user asked for, whose new side need not have labels.
    labels_are_due: bool = True
    # Whether the next delivery will be this table again.
    is_snapshot: bool = False
    # In place of the shipped one, for data that the shipped one was fitted on.
    direction_model: DirectionModel | None = None

    @property
    def earlier_labels(self) -> EarlierLabels | None:
        """The last snapshot's labels. Those of another label column would all seem changed, so they do not count."""
        labels = self.earlier.labels
        summary = self.dataset.summary
        is_comparable = labels and labels.label == summary.label and (labels.classes or summary.label_cut)
        return labels if is_comparable else None
