"""Write the good samples of a tar shard as a tar shard, with every member as it came."""

import io
import tarfile

import numpy as np

from data_catalog.sources.formats import TAR, format_of
from data_catalog.sources.parts import FilePart
from data_catalog.sources.readers.tar import members_by_row
from data_catalog.storage.locations import Location


def is_tar(part: FilePart) -> bool:
    return format_of(part.name) is TAR


def copy_samples(part: FilePart, is_good: np.ndarray, target: Location) -> None:
    with target.open_for_writing() as file, tarfile.open(fileobj=file, mode="w|") as copy:
        for row, name, content in part.read_with(members_by_row):
            if is_good[row] and content is not None:
                # A link becomes a file, since what it led to may have gone back.
                member = tarfile.TarInfo(name)
                member.size = len(content)
                copy.addfile(member, io.BytesIO(content))
