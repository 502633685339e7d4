"""The small files that say what a version is: its record, what was delivered, and who accepted it."""

from pydantic import Field

from data_catalog.sources.settings import DeliverySettings
from roca.decision.result import Override
from roca.findings.gate import failed
from roca.report.model import CLASSES_IN_HISTORY, LabellerMark, Report, VersionSummary
from roca.settings import Frozen

_COLUMNS_IN_HISTORY = 20
_LABELLERS_IN_HISTORY = 20


class DeliveryRecord(Frozen):
    """A version's `delivery.json`. The fields are those of `Manifest` and `Delivery`."""

    files: dict[str, str]
    covers: dict[str, str] = Field(default_factory=dict)
    # Only `upgrade.covers_of` reads it.
    seen: dict[str, str] = Field(default_factory=dict, exclude=True)
    settings: str
    # How the source was divided into deliveries. An older record does not say.
    delivery: DeliverySettings | None = None
    images: dict[str, str] = Field(default_factory=dict)


class OverrideRecord(Override):
    # It does not pass to another version that was given the same number.
    folder: str | None = None


def summarise(report: Report, folder: str) -> VersionSummary:
    data = report.dataset
    causes = report.acceptance.causes if report.acceptance else []
    headline_test = report.calibrated if report.settings.method == "calibrated" else report.paper
    largest = sorted(data.classes, key=lambda name: -data.classes[name])[:CLASSES_IN_HISTORY]
    score = report.acceptance.score if report.acceptance else None
    moved = report.acceptance.moved_columns if report.acceptance else []
    faulty = dict.fromkeys(name for problem in report.problems for name in problem.faulty_columns)
    labellers = report.label_errors.labellers if report.label_errors else []
    return VersionSummary(
        version=report.version,
        folder=folder,
        created_at=report.created_at,
        delivery=data.delivery,
        rows=data.rows,
        fingerprint=data.fingerprint,
        verdict=report.verdict,
        direction=report.as_reference().direction,
        anticausal_probability=report.anticausal_probability,
        p_value=headline_test.p_value if headline_test else None,
        cluster_share=report.calibrated.cluster_share if report.calibrated else None,
        class_shares={name: data.classes[name] / data.rows for name in largest},
        change=report.change,
        passed=not failed(report.gates),
        decision=report.decision,
        cause=causes[0].sentence if causes else None,
        failed_gates=failed(report.gates),
        accuracy=score.accuracy if score else None,
        usual_accuracy=score.usual if score else None,
        error=score.error.model_copy(update={"correction": []}) if score and score.error else None,
        label_error_rate=report.label_errors.rate if report.label_errors else None,
        gold_error_rate=report.label_errors.gold.rate if report.label_errors and report.label_errors.gold else None,
        moved_columns=moved[:_COLUMNS_IN_HISTORY],
        faulty_columns=list(faulty)[:_COLUMNS_IN_HISTORY],
        advice=report.acceptance.advice if report.acceptance else None,
        returns=report.acceptance.returns if report.acceptance else None,
        redelivery=report.acceptance.redelivery if report.acceptance else None,
        problem_kinds={problem.kind: problem.decision for problem in reversed(report.problems)},
        labellers={
            each.name: LabellerMark(
                rate=each.disagreement if each.rate is None else each.rate, stands_out=each.stands_out
            )
            for each in labellers[:_LABELLERS_IN_HISTORY]
        },
        store_flags=report.store_flags,
    )
