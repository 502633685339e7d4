"""The image files that a table names: whether they lie in the source, and whether they have changed."""

import contextlib
import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from data_catalog.drivers import WEB
from data_catalog.locations import Location
from data_catalog.redaction import redact
from data_catalog.sources.contents import image_path, locate_file
from data_catalog.sources.parts import ImageFolderPart
from data_catalog.sources.protocol import StoredPart
from data_catalog.storage_errors import Refused
from roca.features.values import kind_of

_ABSENT = ""


@dataclass
class LinkedImages:
    # From the source's folder.
    paths: set[str] = field(default_factory=set)
    # As the table spells them.
    outside: list[str] = field(default_factory=list)


def find_linked_images(part: StoredPart, column: str) -> LinkedImages:
    if isinstance(part, ImageFolderPart):
        return LinkedImages(set(part.paths))
    linked = LinkedImages()
    folder = part.folder
    root = part.root
    for table in part.tables():
        if column not in table.column_names or kind_of(table.field(column)) not in ("image", "text", "untyped"):
            continue
        for cell in table.column(column):
            path = image_path(cell.as_py())
            file = locate_file(folder, path) if path else None
            if path and file:
                linked.paths.add(path_from(root, file))
                if not lies_within(file, root):
                    linked.outside.append(redact(path))
    return linked


def path_from(root: Location, file: Location) -> str:
    return posixpath.relpath(file.path, root.path)


def lies_within(file: Location, root: Location) -> bool:
    """Links are followed, since a delivery may hold one that leads out."""
    resolve = os.path.realpath if root.is_local else _normalised
    return resolve(file.path).startswith(resolve(root.path).rstrip("/") + "/")


def _normalised(path: str) -> str:
    return posixpath.normpath(unquote(path))


def stamp_images(root: Location, paths: Iterable[str]) -> dict[str, str]:
    """Each folder is listed once. A web server has no listings, and would cost a request for each image."""
    if root.protocol in WEB:
        return {}
    by_folder = defaultdict(list)
    for path in sorted(paths):
        by_folder[posixpath.dirname(path)].append(path)
    stamps = {}
    for folder, in_folder in by_folder.items():
        with contextlib.suppress(Refused):
            listed = root.at(posixpath.normpath(posixpath.join(root.path, folder))).files()
            for path in in_folder:
                info = listed.get(posixpath.basename(path))
                stamps[path] = info.stamp if info else _ABSENT
    return stamps


def have_changed(root: Location, stamps: Mapping[str, str]) -> bool:
    return not stamp_images(root, stamps).items() <= stamps.items()
