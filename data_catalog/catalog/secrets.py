"""Where secrets come from, and how they are kept out of messages and flow parameters."""

import os
import re
import uuid
from collections.abc import Callable, Mapping
from typing import Any

from data_catalog.redaction import redact
from roca.errors import InputError

_REFERENCE = re.compile(r"\$\{(block:)?([\w.-]+)\}")
ReadBlock = Callable[[str], Any]


class NeedsBlocks(InputError):
    """A secret is in a Prefect block, and nothing was given that can read one."""


def expand(value: Any, read_block: ReadBlock | None = None) -> Any:
    """Replace ${NAME} by that environment variable, and ${block:name} by that Prefect Secret block."""
    if isinstance(value, Mapping):
        return {key: expand(item, read_block) for key, item in value.items()}
    if not isinstance(value, str):
        return value

    def secret(found: re.Match[str]) -> Any:
        if found[1]:
            if read_block is None:
                raise NeedsBlocks(f"Reading the block {found[2]!r} needs a Prefect server.")
            return read_block(found[2])
        if found[2] not in os.environ:
            raise InputError(f"The environment variable {found[2]} is not set.")
        return os.environ[found[2]]

    whole = _REFERENCE.fullmatch(value)
    return secret(whole) if whole else _REFERENCE.sub(lambda found: str(secret(found)), value)


def hide_in_environment(url: Any) -> Any:
    """Prefect stores a flow's parameters, so a URL with a secret is passed by way of the environment."""
    if url is None or redact(url) == url or "${block:" in url:
        return url
    variable = f"ROCA_URL_{uuid.uuid4().hex}"
    os.environ[variable] = expand(url)
    return f"${{{variable}}}"
