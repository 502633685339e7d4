"""The learners and the matrix helpers that checks share."""
