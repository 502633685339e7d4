"""Accept, review or reject a delivery, and say what to do about the model. Start at `assessment.assess`."""
