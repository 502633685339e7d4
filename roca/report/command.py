"""The commands that a page or a message shows. Each can be pasted into a shell as it is."""

import shlex
from collections.abc import Sequence

from pydantic import JsonValue

from roca.report.model import Report
from roca.settings import flag_name


def command_for(report: Report, verb: str, *others: str) -> str:
    return version_command(verb, report.dataset.name, report.version, report.store_flags, *others)


def version_command(verb: str, name: str, version: int, store_flags: Sequence[str], *others: str) -> str:
    return shlex.join(["roca", verb, name, str(version), *others, *store_flags])


def reproducing_command(report: Report) -> str:
    """It gives the report's numbers again, and stores nothing."""
    # The label comes first, as in the manual.
    settings: dict[str, JsonValue] = {"label": report.entry["label"], "seed": report.seed}
    for key, value in report.entry.items():
        if key == "rules":
            # They have no flag, and --reproduce takes them from the version.
            continue
        if isinstance(value, dict):
            settings |= value
        else:
            settings[key] = value
    # A pinned version has no flag.
    settings.pop("reference", None)
    words = ["roca", "audit", *report.place, "--reproduce", str(report.version)]
    for key, value in settings.items():
        words += _flag_words(flag_name(key), value)
    return shlex.join(words)


def _flag_words(flag: str, value: JsonValue) -> list[str]:
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    if isinstance(value, dict):
        texts = [f"{name}={item}" for name, item in value.items()]
    elif isinstance(value, list):
        texts = [str(item) for item in value]
    else:
        texts = [str(value)]
    words = []
    for text in texts:
        # On its own, a value such as -1 could be taken for a flag.
        words += [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
    return words
