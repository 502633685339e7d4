"""One small detector for each shape that a fault has and drift lacks. `roca.acceptance.faults` lists them."""
