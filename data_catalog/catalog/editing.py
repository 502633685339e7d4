"""Add to the catalog file, keeping its comments and its style."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from data_catalog.catalog.file import load_catalog
from roca.errors import InputError


def add_entry(path: str, name: str, entry: dict[str, Any], notes: Sequence[str]) -> None:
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
    added += [f"  # {line}" for line in notes]
    lines[at:at] = [" " * indent + line for line in added]
    file.write_text("\n".join(lines) + "\n", "utf-8")
