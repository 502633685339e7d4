"""Recognise a chunk of image files by their stamps, so that its cached vectors are found without fetching them."""

import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence

from data_catalog.sources.contents import Content
from data_catalog.sources.linked_images import path_from
from data_catalog.storage.locations import Location

_DIGEST = re.compile("[0-9a-f]{64}")


def key_of_files(chunk: Sequence[Content], root: Location, stamps: Mapping[str, str]) -> str | None:
    """What changes whenever one of the chunk's files does. None unless it is all files, and each has a stamp."""
    described = []
    for content in chunk:
        if content.file:
            path = path_from(root, content.file)
            stamp = _local_stamp(content.file) if root.is_local else stamps.get(path)
            # One that ends so has a size, but no time.
            if not stamp or stamp.endswith("@"):
                return None
            described.append([path, stamp])
        elif content.value is None:
            described.append([])
        else:
            return None
    return hashlib.sha256(json.dumps([str(root), described]).encode()).hexdigest()


def _local_stamp(file: Location) -> str | None:
    """Tools that copy a file may set its time of modification, but not that of its last change."""
    try:
        status = os.stat(file.path)
    except OSError:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def known_digest(notes: Location, key: str) -> str | None:
    """The digest of the content that these files had."""
    noted = ((notes / key).read_if_present() or b"").decode(errors="replace")
    return noted if _DIGEST.fullmatch(noted) else None


def remember(digests: Sequence[tuple[str, str]], notes: Location) -> None:
    """Note each key's digest."""
    for key, digest in digests:
        (notes / key).write(digest.encode(), durable=False)
