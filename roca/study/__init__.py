"""What the checks share about a delivery and its baseline. Start at `study.Study`.

Real data drifts all the time, so each figure is held against its usual range: that figure in each earlier delivery.
"""
