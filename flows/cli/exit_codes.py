"""What the command exits with."""

import enum


class ExitCode(enum.IntEnum):
    DONE = 0
    INTERNAL_FAILURE = 1
    BAD_INPUT = 2
    GATE_FAILED = 3
    INTERRUPTED = 130
