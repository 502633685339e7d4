"""The scorer that suits a data set's kind of label."""

from roca.checks.labels.number_tally import NumberScorer, fit_number_scorer
from roca.checks.labels.tally import Scorer, fit_class_scorer
from roca.checks.leaks.survey import Survey
from roca.settings import AuditSettings
from roca.table.dataset import Dataset
from roca.tolerance import Tolerance

LabelScorer = Scorer | NumberScorer


def fit_scorer(dataset: Dataset, survey: Survey, settings: AuditSettings) -> LabelScorer:
    if dataset.target.kind == "number":
        return fit_number_scorer(dataset, survey, settings.seed, Tolerance.of(settings.label_tolerance))
    return fit_class_scorer(dataset, survey, settings.seed)
