"""The comparison with the reference, as a check. Its tests are in `roca.shift`."""
