"""The audit's flows, under a name that no Prefect project has taken.

RoCA's flows live in the packages `flows` and `tasks`, and many Prefect projects have packages of those names. This
module finds RoCA's whichever come first on the path, and leaves the names to the project.

Examples
--------
>>> from roca_flows import audit_flow
>>> audit_flow.name
'roca-audit'
"""

import contextlib
import functools
import importlib
import importlib.util
import os
import sys
import threading
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flows.audit import audit_flow, catalog_flow
    from flows.run.outcome import AuditFailed

__all__ = ["AuditFailed", "audit_flow", "catalog_flow"]

_SHARED_NAMES = ("flows", "tasks")
_IMPORTING = threading.Lock()


def __getattr__(name: str) -> object:
    # The command starts in this module too, and must not wait for Prefect's import.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with _IMPORTING:
        return getattr(_audit_module(), name)


def _run_command() -> int:
    """The console script. It runs none of the user's code, so it keeps the shared names."""
    _import_our_packages()
    from flows.cli.main import run

    return run()


@functools.cache
def _audit_module() -> ModuleType:
    if all(_leads_to_ours(name) for name in _SHARED_NAMES):
        return importlib.import_module("flows.audit")
    with _names_borrowed():
        _import_our_packages()
        return importlib.import_module("flows.audit")


def _leads_to_ours(name: str) -> bool:
    found = importlib.util.find_spec(name)
    return found is not None and found.origin == _our_spec(name).origin


def _our_spec(name: str) -> ModuleSpec:
    spec = PathFinder.find_spec(name, [os.path.dirname(__file__)])
    if spec is None:
        raise ModuleNotFoundError(f"RoCA's package {name!r} is missing. Install RoCA again.", name=name)
    return spec


def _import_our_packages() -> None:
    for name in _SHARED_NAMES:
        spec = _our_spec(name)
        assert spec.loader is not None
        package = importlib.util.module_from_spec(spec)
        sys.modules[name] = package
        spec.loader.exec_module(package)


@contextlib.contextmanager
def _names_borrowed() -> Iterator[None]:
    """Free the shared names, and give them back afterwards.

    What is imported meanwhile keeps working only if it imports nothing more from those packages when it is called.
    """
    theirs = _unload_shared_names()
    try:
        yield
    finally:
        _unload_shared_names()
        sys.modules.update(theirs)


def _unload_shared_names() -> dict[str, ModuleType]:
    names = [name for name in list(sys.modules) if name.partition(".")[0] in _SHARED_NAMES]
    return {name: sys.modules.pop(name) for name in names}
