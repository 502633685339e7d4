"""The logger of progress messages. It is silent unless a command, or a user, gives it a handler."""

import logging

PROGRESS = logging.getLogger("roca.progress")
