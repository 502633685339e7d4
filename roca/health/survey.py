"""What the sample tells of the columns. It comes before the labels are scored, since a leak would hide their errors."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from roca.health.columns import describe_columns
from roca.health.leaks import LabelledSample, find_leaks
from roca.health.result import ColumnHealth, Leak
from roca.label_errors.model import Sample, fit_model
from roca.label_errors.result import QuickScore
from roca.table.census import Census
from roca.table.dataset import Dataset


@dataclass(frozen=True)
class Survey:
    columns: list[ColumnHealth]
    leaks: list[Leak]

    @property
    def leaking_features(self) -> frozenset[str]:
        """There are none if no feature would be left without them."""
        features = {column.name for column in self.columns}
        leaking = frozenset(name for leak in self.leaks for name in leak.names if name in features)
        return leaking if len(leaking) < len(features) else frozenset()

    @property
    def doubtful_leaks(self) -> list[str]:
        """A column whose values give the label away may also be the one honest feature that decides it."""
        return [name for leak in self.leaks if leak.kind == "values" for name in leak.names]

    @property
    def made_from_label(self) -> frozenset[str]:
        """These repeat a wrong label, so no label is judged by them."""
        return self.leaking_features.difference(self.doubtful_leaks)


def survey_columns(dataset: Dataset, census: Census, seed: int) -> Survey:
    sample = _labelled_sample(dataset)
    columns = describe_columns(sample.table, sample.y, dataset.summary, census)

    def explained_without(names: Collection[str]) -> float:
        return score_without(dataset, names, seed).explained

    return Survey(columns, find_leaks(sample, columns, explained_without))


def score_without(dataset: Dataset, names: Collection[str], seed: int) -> QuickScore:
    """How well our own learners do without these columns."""
    return fit_model(replace(Sample.of(dataset, hidden=names), given=None), seed).quick_score


def _labelled_sample(dataset: Dataset) -> LabelledSample:
    table = dataset.training_sample
    sampled_codes, y = np.unique(dataset.labelling.codes(table), return_inverse=True)
    classes = [dataset.labelling.classes[code] for code in sampled_codes]
    return LabelledSample(table, y, classes, dataset.summary)
