"""`history.json`: a copy of all records in one file, which saves reading each.

An entry counts only while its seal fits both its own content and the record's stamp in the listing. So it is never
believed over a record that was changed, removed or made anew.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from roca.report.model import VersionSummary


@dataclass(frozen=True)
class IndexEntry:
    summary: VersionSummary
    # That of the record, or None if the summary had to be recovered from the report.
    stamp: str | None
    # What the version's delivery covers, or None if that is not known.
    covers: Mapping[str, str] | None = None


def index_bytes(entries: Sequence[IndexEntry]) -> bytes:
    lines = []
    for entry in entries:
        line = entry.summary.model_dump(mode="json") | {"covers": entry.covers}
        lines.append(line | {"seal": entry.stamp and _seal(line, entry.stamp)})
    return json.dumps(lines).encode()


def valid_entries(stored: bytes, stamps: Mapping[int, str]) -> dict[int, IndexEntry]:
    """The entries that still stand for the records with these stamps, by version. A damaged index has none."""
    entries = {}
    try:
        for line in json.loads(stored):
            stamp = stamps.get(line["version"])
            seal = line.pop("seal")
            if stamp and seal == _seal(line, stamp):
                summary = VersionSummary.model_validate(line | {"accepted": None}).with_recheck(None)
                entries[summary.version] = IndexEntry(summary, stamp, line["covers"])
    except (ValueError, TypeError, KeyError, RecursionError):
        return {}
    return entries


def _seal(line: Mapping[str, object], stamp: str) -> str:
    return hashlib.sha256((stamp + json.dumps(line)).encode()).hexdigest()[:16]


def folders_named(stored: bytes) -> dict[int, str]:
    """By version, whether or not the entry's seal still fits."""
    try:
        return {int(line["version"]): line["folder"] for line in json.loads(stored)}
    except (ValueError, TypeError, KeyError, RecursionError):
        return {}
