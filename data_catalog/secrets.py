"""Where secrets come from, and how they are kept out of messages and flow parameters."""

import os
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote

from roca.errors import InputError

# A password may hold an @, or slashes as AWS keys do. Digits and a slash are a port, unless a key follows.
USER_INFO = re.compile(r"(?<=://)([^/@:]*)(?::(?:(?!\d{1,5}/)|(?=\d{1,5}/[\w+/=]{16,}@))([^@]*(?:@[^/@]*(?=@))*))?@")
_QUERY = re.compile(r"^(?:https?|abfss?|az)://[^?]*(\?.*)$")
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


def unlogged(url: Any) -> Any:
    """Prefect stores a flow's parameters, so a URL with a secret is passed by way of the environment."""
    if url is None or redact(url) == url or "${block:" in url:
        return url
    variable = f"ROCA_URL_{uuid.uuid4().hex}"
    os.environ[variable] = expand(url)
    return f"${{{variable}}}"


def redact(url: str) -> str:
    """The URL without a password or a signed query."""
    if query := _QUERY.match(url):
        url = url[: query.start(1)]
    # In abfs://container@account, what stands before the @ is no secret.
    return USER_INFO.sub(lambda found: found[0] if url.startswith("abfs") and not found[2] else "", url, count=1)


def scrub(text: str, url: str, options: Mapping[str, Any]) -> str:
    """A library's message, without any secret of this URL or its storage options."""
    secrets = list(_strings(options))
    if user := USER_INFO.search(url):
        secrets += [user[2] or "", unquote(user[2] or ""), user[0]]
    if query := _QUERY.match(url):
        secrets += [query[1], *(value for _, value in parse_qsl(query[1][1:]))]
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) > 3:
            text = text.replace(secret, "***")
    return text


def _strings(options: Mapping[str, Any]) -> Iterator[str]:
    for key, value in options.items():
        if isinstance(value, Mapping):
            yield from _strings(value)
        elif isinstance(value, str) and not key.startswith(("endpoint", "region")):
            yield value
