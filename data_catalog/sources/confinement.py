"""Which files a delivery may lead to. A vendor's link, path or metadata must not get anyone else's file read."""

import functools
import os
import posixpath
from dataclasses import dataclass
from urllib.parse import unquote

from data_catalog.sources.readers.options import ReadSettings
from data_catalog.storage.locations import Location
from roca.errors import InputError


@dataclass(frozen=True)
class Confinement:
    # The source's own folder.
    root: Location
    read: ReadSettings

    @functools.cached_property
    def _folders(self) -> tuple[str, ...]:
        allowed = (Location.of(typed, self.root.options) for typed in self.read.allowed_paths)
        folders = [self.root, *(each for each in allowed if self._is_on_own_storage(each))]
        return tuple(self._resolved(folder).rstrip("/") + "/" for folder in folders)

    def _is_on_own_storage(self, folder: Location) -> bool:
        return folder.is_local if self.root.is_local else folder.protocol == self.root.protocol

    def _resolved(self, file: Location) -> str:
        return os.path.realpath(file.path) if self.root.is_local else posixpath.normpath(unquote(file.path))

    def holds(self, file: Location) -> bool:
        """Whether the file lies in the source's folder or in an allowed one, once any links are followed."""
        return self._resolved(file).startswith(self._folders)

    def check(self, file: Location, name: str) -> None:
        """Raise unless the file may be read. `name` is what the delivery calls it."""
        if self.read.confine_paths is not False and not self.holds(file):
            raise InputError(
                f"{name!r} leads outside the source's folder, to {file.at(self._resolved(file))}. If that may be read, "
                "name its folder with --allow-path, or under read.allowed_paths in the catalog."
            )

    def check_remote_link(self, name: str) -> None:
        if self.read.confine_paths is not False:
            raise InputError(
                f"{name!r} is a link on the server, and may lead outside the source's folder. "
                "If it may be read, use --no-confine-paths."
            )
