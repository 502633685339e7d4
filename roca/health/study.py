"""All that is learnt from the sample before the pass over every row. It is one job for one worker."""

from dataclasses import dataclass

from roca.health.survey import Survey, score_without, survey_columns
from roca.label_errors.labellers import Labellers
from roca.label_errors.model import Sample, fit_model
from roca.label_errors.result import QuickScore
from roca.label_errors.tally import Scoring
from roca.table.census import Census
from roca.table.dataset import Dataset


@dataclass(frozen=True)
class Study:
    survey: Survey
    scoring: Scoring
    # Without the leaks.
    quick_score: QuickScore


def study_sample(dataset: Dataset, census: Census, seed: int) -> Study:
    survey = survey_columns(dataset, census, seed)
    model = fit_model(Sample.of(dataset, hidden=survey.made_from_label), seed)
    scoring = Scoring(
        model=model,
        classes=dataset.labelling.classes,
        id_columns=dataset.summary.columns_with("id"),
        labellers=Labellers.of(dataset.summary, census),
        leaks=survey.doubtful_leaks,
    )
    leaking = survey.leaking_features
    if leaking and (model.uses_given or leaking != survey.made_from_label):
        return Study(survey, scoring, score_without(dataset, leaking, seed))
    return Study(survey, scoring, model.quick_score)
