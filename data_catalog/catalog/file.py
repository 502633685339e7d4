"""The catalog: one YAML file that describes each incoming data set."""

import os
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field, ValidationError

from data_catalog.catalog.entry import Entry
from data_catalog.store.history import check_name
from roca.errors import InputError
from roca.settings import Settings, first_problem


class Catalog(Settings):
    store: str | None = None
    store_options: dict[str, Any] = Field(default_factory=dict, repr=False)
    scheduler: str | None = None
    datasets: dict[str, Entry] = Field(default_factory=dict)


def load_catalog(path: str) -> Catalog:
    """Relative paths in it are relative to the file."""
    try:
        text = Path(path).read_text("utf-8-sig")
        document = yaml.compose(text, yaml.SafeLoader)
        content = yaml.safe_load(text)
    except OSError as error:
        raise InputError(f"Cannot read the catalog {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"The catalog {path} is not UTF-8 text.") from None
    except yaml.YAMLError as error:
        # Not the error's own text, which quotes the line, and the line may hold a secret.
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "it holds a control character")
        raise InputError(f"{path}{f', line {mark.line + 1}' if mark else ''}: not valid YAML: {problem}.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold the key 'datasets', with an entry for each data set.")
    lines = _key_lines(document, (), path)
    try:
        catalog = Catalog.model_validate(content)
    except ValidationError as error:
        key = tuple(map(str, error.errors()[0]["loc"]))
        line = next((lines[key[:n]] for n in range(len(key), 0, -1) if key[:n] in lines), 1)
        raise InputError(f"{path}, line {line}: {first_problem(error)}") from None

    def anchored(place: str) -> str:
        return place if "://" in place or place.startswith(("${", "~")) else os.path.join(os.path.dirname(path), place)

    datasets = {}
    for name, entry in catalog.datasets.items():
        try:
            check_name(name)
        except InputError as error:
            raise InputError(f"{path}, line {lines.get(('datasets', name), 1)}: {error}") from None
        encoder = entry.embedding.encoder
        if encoder and os.path.isdir(anchored(encoder)):
            entry = entry.overridden({"embedding": {"encoder": anchored(encoder)}})
        datasets[name] = entry.model_copy(update={"source": anchored(entry.source)})
    return catalog.model_copy(update={"datasets": datasets, "store": catalog.store and anchored(catalog.store)})


def _key_lines(node: Any, above: tuple[str, ...], path: str) -> dict[tuple[str, ...], int]:
    lines: dict[tuple[str, ...], int] = {}
    for key, value in node.value if isinstance(node, yaml.MappingNode) and len(above) < 6 else ():
        here, line = (*above, str(key.value)), key.start_mark.line + 1
        # YAML would silently keep the last.
        if here in lines:
            raise InputError(f"{path}, line {line}: {'.'.join(here)} is given twice.")
        lines |= {here: line} | _key_lines(value, here, path)
    return lines


def add_entry(path: str, name: str, entry: dict[str, Any], comment: str) -> None:
    """Add an entry under `datasets`, leaving every other line, comments included, as it is."""
    file = Path(path)
    if file.exists() and name in load_catalog(path).datasets:
        raise InputError(f"{path} already has an entry {name!r}. Choose another with --name.")
    text = file.read_text("utf-8-sig") if file.exists() else "store: roca-store\n"
    lines = text.splitlines()
    document: Any = yaml.compose(text, yaml.SafeLoader)
    section = next((value for key, value in document.value if key.value == "datasets"), None)
    if section is None:
        lines.append("datasets:")
    elif section.flow_style:
        raise InputError(f"{path} writes datasets in braces, so an entry cannot be added to it. Add it yourself.")
    at, indent = (len(lines), 2) if section is None else (section.start_mark.line, section.start_mark.column)
    while lines[at - 1].lstrip().startswith("#"):
        at -= 1
    added = yaml.safe_dump({name: entry}, sort_keys=False, allow_unicode=True).splitlines()
    added += [f"  # {line}" for line in comment.splitlines()]
    lines[at:at] = [" " * indent + line for line in added]
    file.write_text("\n".join(lines) + "\n", "utf-8")
