"""Secrets that are kept on the Prefect server."""

from prefect.blocks.system import Secret

from roca.errors import InputError


def read_block(name: str) -> object:
    try:
        return Secret.load(name, _sync=True).get()  # type: ignore[union-attr,call-arg]
    except ValueError:
        raise InputError(f"The Prefect server has no Secret block named {name!r}.") from None
