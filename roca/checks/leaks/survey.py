"""What the sample tells of the columns. It comes before the labels are scored, since a leak would hide their errors."""

from collections.abc import Collection
from dataclasses import dataclass

from roca.checks.leaks.alone import find_leaks
from roca.checks.leaks.association import Association, LabelledSample
from roca.checks.leaks.result import Leak, WithoutLeaks
from roca.checks.leaks.shortcuts import find_shortcuts
from roca.learning.label_noise.model import fit_model
from roca.learning.label_noise.quick_score import QuickScore
from roca.table.dataset import Dataset


@dataclass(frozen=True)
class Survey:
    associations: dict[str, Association]
    leaks: list[Leak]
    # It is empty if no feature would be left without the leaks.
    leaking_features: frozenset[str]
    without_leaks: WithoutLeaks | None = None

    @property
    def doubtful_leaks(self) -> list[str]:
        """A column whose values give the label away may also be the one honest feature that decides it."""
        return [name for leak in self.leaks if leak.kind == "values" for name in leak.names]

    @property
    def made_from_label(self) -> frozenset[str]:
        """These repeat a wrong label, so no label is judged by them."""
        return self.leaking_features.difference(self.doubtful_leaks)


def survey_columns(dataset: Dataset, seed: int) -> Survey:
    def explained_without(names: Collection[str]) -> float:
        return score_without(dataset, names, seed).explained

    sample = LabelledSample.of(dataset.training_sample, dataset.summary)
    associations = sample.associations()
    leaks = find_leaks(sample, associations, explained_without)
    leaks += find_shortcuts(dataset.sample, dataset.properties, dataset.summary)
    features = dataset.summary.features
    leaking = frozenset(name for leak in leaks for name in leak.names if name in features)
    return Survey(associations, leaks, leaking if len(leaking) < len(features) else frozenset())


def score_without(dataset: Dataset, names: Collection[str], seed: int) -> QuickScore:
    """How well our own learners do without these columns."""
    return fit_model(dataset, seed, hidden=names, may_use_given=False).quick_score
