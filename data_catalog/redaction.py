"""Keep the secrets of a URL, and of its storage options, out of messages."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote

# A password may hold an @, or slashes as AWS keys do. Digits and a slash are a port, unless a key follows.
USER_INFO = re.compile(r"(?<=://)([^/@:]*)(?::(?:(?!\d{1,5}/)|(?=\d{1,5}/[\w+/=]{16,}@))([^@]*(?:@[^/@]*(?=@))*))?@")

_QUERY = re.compile(r"^(?:https?|abfss?|az)://[^?]*(\?.*)$")


def redact(url: str) -> str:
    """The URL without a password or a signed query."""
    if query := _QUERY.match(url):
        url = url[: query.start(1)]
    # In abfs://container@account, what stands before the @ is no secret.
    return USER_INFO.sub(lambda found: found[0] if url.startswith("abfs") and not found[2] else "", url, count=1)


def remove_secrets(text: str, url: str, options: Mapping[str, Any]) -> str:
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
