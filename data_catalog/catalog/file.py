"""The catalog: one YAML file that describes each incoming data set."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field, ValidationError

from data_catalog.catalog.entry import Entry, Overrides
from data_catalog.storage.drivers import SQLITE_PREFIX
from data_catalog.store.root import check_name
from roca.errors import InputError
from roca.limits import MAX_CATALOG_VALUES
from roca.settings import Settings, first_problem

# No key lies deeper.
_MAX_DEPTH = 6
# The line of each key, by the keys that lead to it.
_KeyLines = dict[tuple[str, ...], int]


class Catalog(Settings):
    store: str | None = None
    # fsspec's storage options.
    store_options: dict[str, Any] = Field(default_factory=dict, repr=False)
    scheduler: str | None = None
    datasets: dict[str, Entry] = Field(default_factory=dict)


def load_catalog(path: str) -> Catalog:
    """Read and check the file. Relative paths in it are relative to its folder."""
    content, lines = _parse(path)
    try:
        catalog = Catalog.model_validate(content)
    except ValidationError as error:
        key = tuple(str(part) for part in error.errors()[0]["loc"])
        raise InputError(f"{path}, line {_nearest_line(key, lines)}: {first_problem(error)}") from None
    for name in catalog.datasets:
        try:
            check_name(name)
        except InputError as error:
            raise InputError(f"{path}, line {_nearest_line(('datasets', name), lines)}: {error}") from None

    folder = os.path.dirname(path)
    datasets = {name: _with_resolved_paths(entry, folder, catalog.datasets) for name, entry in catalog.datasets.items()}
    store = _resolve(catalog.store, folder) if catalog.store else None
    return catalog.model_copy(update={"datasets": datasets, "store": store})


def _parse(path: str) -> tuple[dict[str, object], _KeyLines]:
    try:
        text = Path(path).read_text("utf-8-sig")
        document = yaml.compose(text, yaml.SafeLoader)
        # Counted before they are built, since a few aliases can stand for billions.
        if _count_values(document, {}) > MAX_CATALOG_VALUES:
            raise InputError(f"{path} holds more than {MAX_CATALOG_VALUES:,} values, once its aliases are spelled out.")
        content = yaml.safe_load(text)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read the catalog {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"The catalog {path} is not UTF-8 text.") from None
    except yaml.MarkedYAMLError as error:
        # Not the error's own text, which quotes the line, and the line may hold a secret.
        place = f"{path}, line {error.problem_mark.line + 1}" if error.problem_mark else path
        raise InputError(f"{place}: not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: not valid YAML: it holds a control character.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply, or an alias in it refers to itself.") from None
    except (ValueError, KeyError, AttributeError, IndexError, OverflowError, TypeError):
        # PyYAML lets these through from a value such as 2026-13-45 or `!!bool x`.
        raise InputError(f"{path}: not valid YAML: a date, a number or a tagged value cannot be read.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold the key 'datasets', with an entry for each data set.")
    return content, _key_lines(document, (), path)


def _count_values(node: yaml.Node | None, counted: dict[int, int]) -> int:
    if id(node) not in counted:
        children = []
        if isinstance(node, yaml.MappingNode):
            children = [child for pair in node.value for child in pair]
        elif isinstance(node, yaml.SequenceNode):
            children = node.value
        counted[id(node)] = 1 + sum(_count_values(child, counted) for child in children)
    return counted[id(node)]


def _key_lines(node: yaml.Node | None, above: tuple[str, ...], path: str) -> _KeyLines:
    """Find each key's line. Refuses a key that is given twice, of which YAML would silently keep the last."""
    if not isinstance(node, yaml.MappingNode) or len(above) >= _MAX_DEPTH:
        return {}
    lines: _KeyLines = {}
    for key, value in node.value:
        here = (*above, str(key.value))
        line = key.start_mark.line + 1
        if here in lines:
            raise InputError(f"{path}, line {line}: {'.'.join(here)} is given twice.")
        lines[here] = line
        lines |= _key_lines(value, here, path)
    return lines


def _nearest_line(key: tuple[str, ...], lines: _KeyLines) -> int:
    """The key's line or, for a key that is missing, that of the nearest one above it."""
    while key and key not in lines:
        key = key[:-1]
    return lines.get(key, 1)


def _with_resolved_paths(entry: Entry, folder: str, entries: Collection[str]) -> Entry:
    keys: dict[str, object] = {"source": _resolve(entry.source, folder)}
    if entry.contract:
        keys["contract"] = _resolve(entry.contract, folder)
    if entry.export:
        keys["export"] = {"to": _resolve(entry.export.to, folder)}
    if entry.distinct_from and entry.distinct_from not in entries:
        keys["distinct_from"] = _resolve(entry.distinct_from, folder)
    if entry.read.allowed_paths:
        keys["read"] = {"allowed_paths": [_resolve(allowed, folder) for allowed in entry.read.allowed_paths]}
    if entry.embedding.encoder:
        encoder = _resolve(entry.embedding.encoder, folder)
        # Otherwise it is a name on the hub.
        if os.path.isdir(encoder):
            keys["embedding"] = {"encoder": encoder}
    return entry.overridden(Overrides.of(keys))


def _resolve(place: str, folder: str) -> str:
    if place.startswith(SQLITE_PREFIX):
        return SQLITE_PREFIX + _resolve(place.removeprefix(SQLITE_PREFIX), folder)
    if "://" in place or place.startswith(("${", "~")):
        return place
    return os.path.join(folder, place)
