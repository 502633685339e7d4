"""Accept, review or reject a delivery.

Start at `assessment.assess`. It stacks the baseline's samples and the new one (`stack`), runs one small detector for
each kind of fault (`detectors`), scores the old model and tries the options (`scoring`, `options`), and decides.
Real data drifts all the time, so each figure is held against its usual range: that figure in each earlier delivery.
"""
