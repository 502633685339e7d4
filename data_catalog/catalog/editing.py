"""Add to the catalog file, keeping its comments and its style."""

import io
import os
import re
from collections.abc import Sequence
from pathlib import Path

import yaml
from pydantic import JsonValue
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from yaml.resolver import Resolver

from data_catalog.catalog.file import load_catalog
from data_catalog.catalog.jobs import DEFAULT_STORE
from roca.errors import InputError

_NEVER_WRAP = 1 << 20
_DEFAULT_INDENT = 2
# A blank line, a comment at the margin, or the mark that ends the document.
_BETWEEN_KEYS = re.compile(r"\s*|#.*|\.\.\.\s*")


def add_entry(path: str, name: str, entry: dict[str, JsonValue], notes: Sequence[str]) -> None:
    """Add an entry at the end of `datasets`, with the notes as a comment. The file is made if there is none."""
    text = f"store: {DEFAULT_STORE}\n"
    if os.path.exists(path):
        if name in load_catalog(path).datasets:
            raise InputError(f"{path} already has an entry {name!r}. Choose another with --name.")
        text = Path(path).read_text("utf-8-sig")
    edited = _with_entry(text, name, entry, notes)

    expected = yaml.safe_load(text)
    expected["datasets"] = expected.get("datasets", {}) | {name: entry}
    if yaml.safe_load(edited) != expected:
        raise InputError(f"An entry cannot be added to {path} without changing what else it says. Add it yourself.")
    Path(path).write_text(edited, "utf-8")


def _with_entry(text: str, name: str, entry: dict[str, JsonValue], notes: Sequence[str]) -> str:
    document = _editor().load(text)
    datasets = document.get("datasets")
    if datasets and not datasets.fa.flow_style():
        # Even a round trip respells some numbers and moves some comments, so the lines that are there stay untouched.
        indent = datasets.lc.col - document.lc.col
        added = _dump(CommentedMap({_quoted_text(name): _commented(entry, notes, indent)}), indent)
        lines = text.removesuffix("\n").split("\n")
        end = _end_of_datasets(document, lines)
        lines[end:end] = [" " * datasets.lc.col + line for line in added.splitlines()]
        return "\n".join(lines) + "\n"

    datasets = document.setdefault("datasets", CommentedMap())
    # Braces leave no room for a comment.
    document.fa.set_block_style()
    datasets.fa.set_block_style()
    datasets[_quoted_text(name)] = _commented(entry, notes, 2 * _DEFAULT_INDENT)
    return _dump(document, _DEFAULT_INDENT)


def _end_of_datasets(document: CommentedMap, lines: Sequence[str]) -> int:
    """The number of the line after the last entry. The comments above the next key belong to that key."""
    key_lines = [position[0] for position in document.lc.data.values()]
    start, _ = document.lc.key("datasets")
    end = min((line for line in key_lines if line > start), default=len(lines))
    while _BETWEEN_KEYS.fullmatch(lines[end - 1]):
        end -= 1
    return end


def _editor() -> YAML:
    editor = YAML()
    editor.preserve_quotes = True
    editor.width = _NEVER_WRAP
    return editor


def _dump(document: CommentedMap, indent: int) -> str:
    editor = _editor()
    editor.indent(mapping=indent, sequence=indent + len("- "), offset=indent)
    text = io.StringIO()
    editor.dump(document, text)
    return text.getvalue()


def _commented(entry: dict[str, JsonValue], notes: Sequence[str], column: int) -> CommentedMap:
    commented = CommentedMap(_quoted_where_needed(entry))
    if notes:
        commented.yaml_set_start_comment("\n".join(notes), indent=column)
    return commented


def _quoted_where_needed(value: JsonValue) -> JsonValue:
    """The editor writes YAML 1.2, but the catalog is loaded as 1.1, in which a column named `no` is a boolean."""
    if isinstance(value, dict):
        return {_quoted_text(key): _quoted_where_needed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_quoted_where_needed(item) for item in value]
    return _quoted_text(value) if isinstance(value, str) else value


def _quoted_text(text: str) -> str:
    tag = Resolver().resolve(yaml.ScalarNode, text, implicit=(True, False))
    if tag == Resolver.DEFAULT_SCALAR_TAG and text.isprintable():
        return text
    return DoubleQuotedScalarString(text)
