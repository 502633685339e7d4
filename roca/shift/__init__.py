"""What changed between two deliveries, and which correction is valid.

Start at `comparison.compare_batches`. It pools the two samples (`pooled`), sets repeated rows aside (`overlap`), and
reads the change under each direction (`readings`) with the tests in `causal`, `anticausal` and `mixture`.
Throughout, "old" rows are the reference's.
"""
