"""Where secrets come from, and how they are kept out of a flow's parameters."""

import os
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from data_catalog.secrets.hiding import Secret, remember
from data_catalog.secrets.redaction import PUBLIC_OPTIONS, redact
from roca.errors import InputError

_REFERENCE = re.compile(r"\$\{(?P<block>block:)?(?P<name>[\w.-]+)\}")
_NAMES_A_SECRET = re.compile("TOKEN|SECRET|KEY|PASS|CRED|AUTH|SIG|SAS", re.IGNORECASE)
# The variables in which `hide_in_environment` keeps what the user typed.
_OWN_VARIABLE = "ROCA_URL_"
ReadBlock = Callable[[str], object]


class NeedsBlocks(InputError):
    """A secret is in a Prefect block, and nothing was given that can read one."""


@dataclass(frozen=True, repr=False)
class Address:
    """A path or a URL, with its references replaced."""

    url: str
    secrets: tuple[Secret, ...]


def expand_address(typed: str, read_block: ReadBlock | None = None, is_store: bool = False) -> Address:
    """Replace ${NAME} by that environment variable, and ${block:name} by that Prefect Secret block."""
    whole = _REFERENCE.fullmatch(typed)
    if whole and is_hidden_in_environment(typed):
        typed = str(_look_up(whole, read_block))
    secrets: list[Secret] = []
    # The values that a report's link, or the names of a data set and of its files, are made of.
    places: list[Secret] = []

    def substitute(reference: re.Match[str]) -> str:
        value = str(_look_up(reference, read_block))
        is_needed = is_store or reference.start() == 0 or "/" not in typed[reference.end() :].rstrip("/")
        is_place = is_needed and not reference["block"] and not _NAMES_A_SECRET.search(reference["name"])
        (places if is_place else secrets).append(Secret(value, reference[0]))
        return value

    url = _REFERENCE.sub(substitute, typed)
    # On a web server, knowing any part of an address can be all that gives access.
    if url.startswith(("http://", "https://")):
        secrets += places
    remember(secrets)
    return Address(url, tuple(secrets))


def expand_options(options: Mapping[str, Any], read_block: ReadBlock | None = None) -> dict[str, Any]:
    """Replace the references in fsspec's storage options, at any depth."""
    return {name: _expand_option(name, value, read_block) for name, value in options.items()}


def _expand_option(name: object, value: object, read_block: ReadBlock | None) -> object:
    if isinstance(value, Mapping):
        return expand_options(value, read_block)
    if not isinstance(value, str):
        return value

    def substitute(reference: re.Match[str]) -> object:
        found = _look_up(reference, read_block)
        if not str(name).startswith(PUBLIC_OPTIONS):
            remember(Secret(text, reference[0]) for text in _texts_in(found))
        return found

    whole = _REFERENCE.fullmatch(value)
    if whole:
        # A block may hold more than text, such as a service account's JSON.
        return substitute(whole)
    return _REFERENCE.sub(lambda reference: str(substitute(reference)), value)


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for item in value.values():
            yield from _texts_in(item)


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
    if url is None or redact(url) == url:
        return url
    variable = f"{_OWN_VARIABLE}{uuid.uuid4().hex}"
    os.environ[variable] = url
    return f"${{{variable}}}"


def is_hidden_in_environment(typed: str) -> bool:
    return typed.startswith(f"${{{_OWN_VARIABLE}")
