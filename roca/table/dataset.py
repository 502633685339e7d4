"""A data set that has been read: its parts, its target, its encoding and its samples."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from roca.media.measuring import MediaKind
from roca.settings import ColumnSettings
from roca.table.encoding import Encoder
from roca.table.items import Crowd
from roca.table.parts import Part
from roca.table.places import Rewrite
from roca.table.summary import DataSummary
from roca.table.target import Target


@dataclass(frozen=True)
class MediaColumn:
    """A column of images or text. It is a feature once the parts give it as vectors."""

    column: str
    role: MediaKind


@dataclass(frozen=True)
class Dataset:
    """The parts of a data set, with all that is needed to turn any of their rows into features and a class."""

    parts: Sequence[Part]
    # Where each part starts among the rows that count, and where the last one ends: (parts + 1,).
    offsets: np.ndarray
    target: Target
    encoder: Encoder
    # A uniform sample across all parts, without identifiers and the like, and its rows' positions.
    sample: pa.Table
    sample_positions: np.ndarray
    # A uniform sample that holds the first, with its left-out columns too. It is never stored.
    training_sample: pa.Table
    training_positions: np.ndarray
    # The sample for the calibrated test. Where a class is rare, it is a larger uniform one that holds enough of it.
    test_sample: pa.Table
    summary: DataSummary
    warnings: list[str]
    # The user's corrections, with which it was read.
    column_settings: ColumnSettings
    # Why its direction cannot be tested. Then all rows count, whatever their label.
    untestable: str | None = None
    # What turns a stored table into one such as the parts give: respelled, and with a numeric label parsed.
    rewrites: Sequence[Rewrite] = ()
    # Pairs of shards that hold the very same rows.
    copies: Sequence[tuple[str, str]] = ()
    # The columns that only some shards have.
    partial_columns: Collection[str] = ()
    # Where a column has the role `item`, each row here stands for an item. These then hold all the answers.
    crowd: Crowd | None = None
    by_answer: "Dataset | None" = None
    # Those of the images and texts in `sample`, row for row.
    properties: Mapping[str, pa.Array] = field(default_factory=dict)

    @property
    def embedded_column(self) -> str | None:
        """The column that holds the vectors of images or text."""
        return next(iter(self.summary.columns_with("image") + self.summary.columns_with("text")), None)
