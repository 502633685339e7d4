"""Pool this delivery's evidence on the direction with the baseline's."""

from roca.checks.base import Check, Context, Output
from roca.checks.calibrated.check import CALIBRATED
from roca.checks.direction.result import DataSetDirection
from roca.checks.direction.section import SECTION
from roca.findings.certainty import pooled, standing_direction
from roca.table.target import LABELLED


def pool_direction(context: Context) -> Output[DataSetDirection | None]:
    earlier = context.subject.earlier
    opinions = list(earlier.opinions)
    own = context.result_of(CALIBRATED).opinion
    is_rejected = any(problem.decision == "reject" for problem in context.problems)
    if own and not is_rejected and context.subject.settings.method == "calibrated":
        opinions.append(own)

    direction = earlier.reference.direction if earlier.reference else None
    probability = pooled(opinions) if opinions else None
    if probability is not None:
        direction = standing_direction(probability, direction)
    return Output(
        DataSetDirection(
            direction=earlier.declared or direction,
            declared=earlier.declared,
            anticausal_probability=probability,
            deliveries=len(opinions),
        )
    )


DIRECTION = Check(name="data_set_direction", run=pool_direction, section=SECTION, targets=LABELLED)
