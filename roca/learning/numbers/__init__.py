"""The learners of a label that is a number, and the model of its wrong values."""
