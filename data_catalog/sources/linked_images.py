"""The image files that a table names: whether they lie in the source, and whether they have changed."""

import contextlib
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping

from data_catalog.secrets.redaction import redact
from data_catalog.sources.confinement import Confinement
from data_catalog.sources.contents import image_path, locate_file
from data_catalog.sources.parts import ImageFolderPart
from data_catalog.sources.protocol import StoredPart
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.storage.drivers import WEB
from data_catalog.storage.errors import Refused
from data_catalog.storage.locations import Location
from roca.table.values import kind_of

_ABSENT = ""


def find_linked_images(part: StoredPart, column: str, read: ReadSettings) -> set[str]:
    """Give their paths from the source's folder. Raises if one lies where it may not be read."""
    if isinstance(part, ImageFolderPart):
        # Its paths come from the listing, whose links were checked.
        return set(part.paths)
    paths = set()
    folder = part.folder
    confinement = Confinement(part.root, read)
    for table in part.tables():
        if column not in table.column_names or kind_of(table.field(column)) not in ("image", "text", "untyped"):
            continue
        for cell in table.column(column):
            path = image_path(cell.as_py())
            file = locate_file(folder, path) if path else None
            if path and file:
                confinement.check(file, redact(path))
                paths.add(path_from(confinement.root, file))
    return paths


def path_from(root: Location, file: Location) -> str:
    return posixpath.relpath(file.path, root.path)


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
