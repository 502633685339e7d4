"""The `roca` command.

Each command imports what it needs when it runs, so that `--help` and early errors wait for neither NumPy nor Prefect.
"""
