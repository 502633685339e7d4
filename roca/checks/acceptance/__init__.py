"""The decision on the delivery, as a check. Its detectors are in `roca.acceptance`."""
