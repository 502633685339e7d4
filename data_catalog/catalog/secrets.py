"""Where secrets come from, and how they are kept out of messages and flow parameters."""

import os
import re
import uuid
from collections.abc import Callable, Mapping
from typing import Any

from data_catalog.redaction import redact
from roca.errors import InputError

_REFERENCE = re.compile(r"\$\{(?P<block>block:)?(?P<name>[\w.-]+)\}")
ReadBlock = Callable[[str], object]


class NeedsBlocks(InputError):
    """A secret is in a Prefect block, and nothing was given that can read one."""


def expand(value: Any, read_block: ReadBlock | None = None) -> Any:
    """Replace ${NAME} by that environment variable, and ${block:name} by that Prefect Secret block."""
    if isinstance(value, Mapping):
        return {key: expand(item, read_block) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    whole = _REFERENCE.fullmatch(value)
    if whole:
        # A block may hold more than text, such as a service account's JSON.
        return _look_up(whole, read_block)
    return _REFERENCE.sub(lambda reference: str(_look_up(reference, read_block)), value)


def _look_up(reference: re.Match[str], read_block: ReadBlock | None) -> object:
    name = reference["name"]
    if reference["block"]:
        if read_block is None:
            raise NeedsBlocks(f"Reading the block {name!r} needs a Prefect server.")
        return read_block(name)
    if name not in os.environ:
        raise InputError(f"The environment variable {name} is not set.")
    return os.environ[name]


def hide_in_environment(url: str | None) -> str | None:
    """Swap a URL that holds a secret for a reference to a new variable, since Prefect stores a flow's parameters."""
    if url is None or redact(url) == url or "${block:" in url:
        return url
    variable = f"ROCA_URL_{uuid.uuid4().hex}"
    os.environ[variable] = expand(url)
    return f"${{{variable}}}"
