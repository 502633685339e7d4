"""Add to the catalog file, keeping its comments and its style."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

from pydantic import JsonValue
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from yaml import ScalarNode
from yaml.resolver import Resolver

from data_catalog.catalog.file import load_catalog
from data_catalog.catalog.jobs import DEFAULT_STORE
from roca.errors import InputError

_NEVER_WRAP = 1 << 20
_DEFAULT_INDENT = 2


def add_entry(path: str, name: str, entry: dict[str, JsonValue], notes: Sequence[str]) -> None:
    """Add an entry at the end of `datasets`, with the notes as a comment. The file is made if there is none."""
    text = f"store: {DEFAULT_STORE}\n"
    if os.path.exists(path):
        if name in load_catalog(path).datasets:
            raise InputError(f"{path} already has an entry {name!r}. Choose another with --name.")
        text = Path(path).read_text("utf-8-sig")
    editor = YAML()
    editor.preserve_quotes = True
    editor.width = _NEVER_WRAP
    document = editor.load(text)
    datasets = document.setdefault("datasets", CommentedMap())
    indent = _DEFAULT_INDENT
    if datasets and not datasets.fa.flow_style():
        indent = datasets.lc.col - document.lc.col
    editor.indent(mapping=indent, sequence=indent + len("- "), offset=indent)
    # Braces leave no room for a comment.
    document.fa.set_block_style()
    datasets.fa.set_block_style()

    added = CommentedMap(_quoted_where_needed(entry))
    added.yaml_set_start_comment("\n".join(notes), indent=2 * indent)
    datasets[_quoted_text(name)] = added

    edited = io.StringIO()
    editor.dump(document, edited)
    Path(path).write_text(edited.getvalue(), "utf-8")


def _quoted_where_needed(value: JsonValue) -> JsonValue:
    """The editor writes YAML 1.2, but the catalog is loaded as 1.1, in which a column named `no` is a boolean."""
    if isinstance(value, dict):
        return {_quoted_text(key): _quoted_where_needed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_quoted_where_needed(item) for item in value]
    return _quoted_text(value) if isinstance(value, str) else value


def _quoted_text(text: str) -> str:
    tag = Resolver().resolve(ScalarNode, text, implicit=(True, False))
    if tag == Resolver.DEFAULT_SCALAR_TAG and text.isprintable():
        return text
    return DoubleQuotedScalarString(text)
