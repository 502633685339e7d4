"""Find the files below a folder, or those that match a pattern, and lose none in silence.

fsspec's own walk passes over a folder that it cannot list, and over a link that leads nowhere.
"""

import fnmatch
import glob
import os
import posixpath
import re
from collections.abc import Sequence

from fsspec.utils import glob_translate

from data_catalog.sources.patterns import BRACES
from data_catalog.storage.drivers import AZURE, GCS, S3, WEB
from data_catalog.storage.errors import Missing, Refused
from data_catalog.storage.file_info import Details
from data_catalog.storage.locations import Location

# These list all that has a prefix in one go, which fails as a whole or not at all.
_WITHOUT_FOLDERS = (*S3, *GCS, *AZURE, "hf")


def folder_before_wildcards(pattern: str) -> str:
    fixed_start, *_ = re.split(r"[*?\[]", BRACES.sub("*", pattern))
    return posixpath.dirname(fixed_start)


class Walk:
    """Its methods give files by their paths."""

    def __init__(self, source: Location) -> None:
        self._source = source
        # By path, why a folder or a link could not be followed.
        self.faults: dict[str, str] = {}

    def below(self, folder: str) -> dict[str, Details]:
        """Find the files at any depth, also behind links to folders."""
        if self._source.protocol in _WITHOUT_FOLDERS:
            return self._source.fs.find(folder, detail=True)
        return self._below(folder, walked=[os.path.join(os.path.realpath(folder), "")])

    def _below(self, folder: str, walked: list[str]) -> dict[str, Details]:
        found: dict[str, Details] = {}
        for path, details in self._children(folder).items():
            if details["type"] == "directory":
                found |= self._below(path, walked)
            elif self._is_link_to_folder(path, details):
                target = os.path.join(os.path.realpath(path), "")
                # A link into what was walked brings nothing new, and one to a folder above the source leaves it.
                if not target.startswith(tuple(walked)) and not walked[0].startswith(target):
                    walked.append(target)
                    found |= self._below(path, walked)
            else:
                found |= self._unless_broken(path, details)
        return found

    def matching(self, pattern: str) -> dict[str, Details]:
        """Find the files that match, and all files in the folders that match."""
        folder = folder_before_wildcards(pattern)
        if self._source.protocol not in (*_WITHOUT_FOLDERS, *WEB):
            return self._matching(folder, pattern.removeprefix(folder).strip("/").split("/"))
        try:
            with self._source.explained("read"):
                matches = self._source.fs.glob(pattern, detail=True)
        except Refused:
            # fsspec asks about the folder's bare name, which credentials for `folder/*` do not cover.
            return _those_matching(pattern, self.below(folder))
        found: dict[str, Details] = {}
        for path, details in matches.items():
            found |= self.below(path) if details["type"] == "directory" else {path: details}
        return found

    def _matching(self, folder: str, steps: Sequence[str]) -> dict[str, Details]:
        """Only the folders that could hold a match are listed, so that no other can fail the search."""
        step, *further = steps
        if "**" in step:
            return _those_matching(posixpath.join(glob.escape(folder), *steps), self.below(folder))
        found: dict[str, Details] = {}
        for path, details in self._children(folder).items():
            if not fnmatch.fnmatchcase(posixpath.basename(path), step):
                continue
            if details["type"] == "directory" or self._is_link_to_folder(path, details):
                found |= self._matching(path, further) if further else self.below(path)
            elif not further:
                found |= self._unless_broken(path, details)
        return found

    def _children(self, folder: str) -> dict[str, Details]:
        try:
            with self._source.at(folder).explained("list"):
                listed = self._source.fs.ls(folder, detail=True)
        except Missing:
            # It was removed while its parent was listed.
            return {}
        except Refused as refusal:
            self.faults[folder] = f"{refusal}."
            return {}
        return {each["name"]: each for each in listed if each["name"].rstrip("/") != folder.rstrip("/")}

    def _is_link_to_folder(self, path: str, details: Details) -> bool:
        return bool(details.get("islink") and self._source.fs.isdir(path))

    def _unless_broken(self, path: str, details: Details) -> dict[str, Details]:
        if details.get("islink") and not self._source.fs.exists(path):
            self.faults[path] = f"Cannot read {self._source.at(path)}: it is a link to nothing that can be reached."
            return {}
        return {path: details}


def _those_matching(pattern: str, files: dict[str, Details]) -> dict[str, Details]:
    wanted = re.compile(f"{glob_translate(pattern)}|{glob_translate(f'{pattern}/**')}")
    return {path: details for path, details in files.items() if wanted.match(path)}
