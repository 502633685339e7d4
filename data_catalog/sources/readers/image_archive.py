"""An archive of folders of images, as a table of images and their classes."""

from collections.abc import Callable, Collection, Iterator, Mapping

import pyarrow as pa

from data_catalog.sources.image_classes import LABEL, find_folder_classes
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.readers.records import records_to_tables
from roca.errors import InputError
from roca.limits import MAX_IMAGE_BYTES
from roca.table.parts import with_note

# Few, because each holds an image.
BATCH_SAMPLES = 256
BATCH_BYTES = 256 << 20


def read_image_archive(
    sizes: Mapping[str, int], read: Callable[[str], bytes | None], settings: ReadSettings, without: Collection[str]
) -> Iterator[pa.Table]:
    """`sizes` has each image by its path, in the archive's order."""
    classes = find_folder_classes(sizes, settings.class_level)
    for names in _batches(sizes):
        images = [None if "image" in without else {"bytes": read(name), "path": name} for name in names]
        rows = [{"image": image, LABEL: classes.of(name)} for name, image in zip(names, images, strict=True)]
        for table in records_to_tables(rows):
            yield with_note(table, " ".join(classes.warnings))


def _batches(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    names: list[str] = []
    total = 0
    for name, size in sizes.items():
        if size > MAX_IMAGE_BYTES:
            raise InputError(f"{name!r} has {size:,} bytes; the limit is {MAX_IMAGE_BYTES:,}")
        if len(names) == BATCH_SAMPLES or total + size > BATCH_BYTES:
            yield names
            names = []
            total = 0
        names.append(name)
        total += size
    yield names
