"""Say which files of a delivery were not read, and warn where they seem to hold data."""

import contextlib
from collections.abc import Collection, Sequence

from data_catalog.sources.formats import Selection, format_of, has_sure_ending
from data_catalog.sources.layouts import may_hold_rows
from data_catalog.sources.listing import Shard
from data_catalog.sources.names import ending_of, is_image, is_made_by_a_tool
from data_catalog.sources.parts import FilePart
from roca.errors import InputError, quote_names

_MAX_OPENED = 20
_NAMES_IN_A_WARNING = 3
_FOREIGN_TABLES = {"avro", "orc", "xls", "xlsb", "ods", "npy", "npz", "h5", "hdf5", "pkl", "pickle", "sav", "dta"}
_FOREIGN_TABLES |= {"sas7bdat", "rds", "arff", "tfrecord", "db", "sqlite", "zip", "7z", "rar", "lz4", "snappy", "br"}
_FOREIGN_IMAGES = {"heic", "heif", "jfif", "jxl", "jp2", "dcm"}


def holding_rows(unread: Sequence[Shard], columns: Collection[str] | None, wanted: Selection) -> list[str]:
    """Name the files that seem to be part of the data that was read. That has these `columns`, or is images."""
    if columns is None:
        return [shard.name for shard in unread if ending_of(shard.name) in _FOREIGN_IMAGES]
    unknown = [shard for shard in unread if may_hold_rows(shard) or format_of(shard.name)]
    return [shard.name for shard in unknown[:_MAX_OPENED] if _has_columns(FilePart(shard, wanted), columns)]


def warn_of_unread(unread: Sequence[Shard], with_rows: Collection[str]) -> list[str]:
    names = [shard.name for shard in unread if shard.name in with_rows or _is_in_a_data_format(shard.name)]
    if not names:
        return []
    return [
        f"These files may hold data, but were not read: {quote_names(names, _NAMES_IN_A_WARNING)}. "
        "If they belong to the delivery, save and name them as the other files are."
    ]


def _is_in_a_data_format(name: str) -> bool:
    return has_sure_ending(name) or ending_of(name) in _FOREIGN_TABLES | _FOREIGN_IMAGES


def _has_columns(file: FilePart, columns: Collection[str]) -> bool:
    with contextlib.suppress(InputError):
        return any(name in columns for name in file.first_columns())
    return False


def warn_of_set_aside(hidden: Sequence[Shard]) -> list[str]:
    data = [shard.name for shard in hidden if has_sure_ending(shard.name) or is_image(shard.name)]
    places = {_up_to_underscore(name): None for name in data if not is_made_by_a_tool(name)}
    if not places:
        return []
    return [
        f"Names that start with an underscore are not read: {quote_names(places, _NAMES_IN_A_WARNING)}. "
        "If they belong to the delivery, rename them."
    ]


def _up_to_underscore(path: str) -> str:
    names = path.split("/")
    depth = next(depth for depth, name in enumerate(names, start=1) if name.startswith("_"))
    return "/".join(names[:depth])
