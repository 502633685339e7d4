"""What changed since the reference, and which correction is valid.

Start at `comparison.compare_with_reference`. It sets repeated rows aside (`overlap`), and reads the change under each
direction (`readings`) with the tests in `roca.shift`.
"""
