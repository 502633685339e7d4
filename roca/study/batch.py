"""One delivery, as the study holds it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from roca.embeddings.settings import EncoderIdentity
from roca.runtime.seeding import stream
from roca.settings import Interval, Role
from roca.table.canonical import spelling_key
from roca.table.census import Census, typical_size
from roca.table.dataset import Dataset
from roca.table.sample import sample_positions
from roca.table.sketch import SketchBuilder
from roca.table.summary import DataSummary
from roca.table.target import class_names_in
from roca.table.values import parse_numbers

_VERSION_NUMBER = re.compile(r" \(version \d+\)$")


@dataclass(frozen=True)
class Batch:
    """A bounded sample, counts of all rows, and how the columns were understood."""

    sample: pa.Table
    summary: DataSummary
    census: Census
    # What a sentence calls it, such as "version 3".
    name: str = "the delivery"
    # What embedded its images or text, where the two sides may differ in that.
    embedded_by: EncoderIdentity | None = None
    # The roles that the user gave.
    overridden: Mapping[str, str] = field(default_factory=dict)
    # These are what the audit of a stored version found: its share of wrong labels, and the labellers who stood out.
    label_error_rate: float | None = None
    standouts: Collection[str] = ()
    # The share of its numeric labels in which a digit seemed to have slipped.
    slipped_share: float = 0.0
    # Those of the images and texts in the sample, row for row.
    properties: Mapping[str, pa.Array] = field(default_factory=dict)

    @classmethod
    def of(
        cls, dataset: Dataset, census: Census, name: str = "the delivery", embedded_by: EncoderIdentity | None = None
    ) -> Self:
        roles = dataset.column_settings.roles
        return cls(dataset.sample, dataset.summary, census, name, embedded_by, roles, properties=dataset.properties)

    @classmethod
    def without_rows(cls, summary: DataSummary, name: str, overridden: Mapping[str, str]) -> Self:
        """A delivery of which only the report is left."""
        nothing = SketchBuilder().build()
        census = Census(rows=0, columns={}, features=nothing, labelled_rows=nothing, ids=nothing)
        return cls(pa.table({}), summary, census, name, overridden=overridden)

    @property
    def label(self) -> str | None:
        return self.summary.label

    @property
    def short_name(self) -> str:
        """Without the version's number, where the delivery has a name of its own."""
        return _VERSION_NUMBER.sub("", self.name)

    @cached_property
    def features(self) -> dict[str, Role]:
        return self.summary.features

    def labels(self) -> np.ndarray:
        """The class of each sampled row, with None for no label."""
        if self.label is None or self.label not in self.sample.column_names:
            return np.full(self.sample.num_rows, None)
        return np.array(class_names_in(self.sample, self.label, self.summary.label_cut).to_pylist(), object)

    def label_numbers(self) -> np.ndarray:
        """They are NaN where the label is no number, and in a stored sample that holds only its thirds."""
        if self.label is None or self.summary.label_cut is None:
            return np.full(self.sample.num_rows, np.nan)
        return parse_numbers(self.sample, self.label).numbers

    def cut_like(self, new: "Batch") -> Self:
        """The same batch with its labels in the new one's thirds. Without their numbers, it keeps its own."""
        cut = new.summary.label_cut
        if cut is None or cut == self.summary.label_cut or self.label is None:
            return self
        numbers = parse_numbers(self.sample, self.label).numbers
        numbers = numbers[~np.isnan(numbers)]
        if not len(numbers):
            return self
        shares = np.bincount(np.searchsorted(cut.edges, numbers), minlength=len(cut.classes)) / len(numbers)
        rows = np.rint(shares * sum(self.summary.classes.values())).astype(int).tolist()
        classes = {name: own for name, own in zip(cut.classes, rows, strict=True) if own}
        return replace(self, summary=self.summary.model_copy(update={"label_cut": cut, "classes": classes}))

    def holds_numbers(self, name: str) -> bool:
        if name == self.label:
            return not np.isnan(self.label_numbers()).all()
        return self.features.get(name) == "numeric"

    def extremes_of(self, name: str) -> Interval | None:
        counts = self.census.columns.get(name)
        return self.census.label_extremes if name == self.label else counts.extremes if counts else None

    def size_of(self, name: str) -> float | None:
        return typical_size(parse_numbers(self.sample, name).numbers)

    def with_at_most(self, rows: int, seed: int) -> Self:
        """With many classes, the tests draw more rows than the user allows to be stored."""
        if self.sample.num_rows <= rows:
            return self
        kept = sample_positions(self.sample.num_rows, rows, stream(seed, "stored sample"))
        properties = {name: values.take(kept) for name, values in self.properties.items()}
        return replace(self, sample=self.sample.take(kept), properties=properties)

    def with_label_named(self, name: str) -> Self:
        """The same batch, unless another of its columns has that name."""
        if self.label is None or name in self.summary.columns:
            return self
        columns = {name if own == self.label else own: role for own, role in self.summary.columns.items()}
        summary = self.summary.model_copy(update={"label": name, "columns": columns})
        return replace(self, sample=self.sample.rename_columns({self.label: name}), summary=summary)

    def has_label(self, name: str) -> bool:
        return self.label is not None and spelling_key(self.label) == spelling_key(name)

    def why_incomparable(self, new: "Batch") -> str | None:
        """What keeps any comparison with a later delivery from making sense."""
        if self._vector_space != new._vector_space:
            return "the encoder changed"
        if self.label and new.label and not self.has_label(new.label):
            return f"the label column was {self.label!r}"
        return None

    @property
    def _vector_space(self) -> str | None:
        return self.embedded_by.vector_space if self.embedded_by else None
