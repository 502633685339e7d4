"""The properties of a table's images and texts, as further columns with names such as `image.width`.

They are no features, and no part of a data set's fingerprint.
"""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.media.measuring import PROPERTIES, PROPERTY_TYPES, MediaKind
from roca.media.text_properties import TextProperties
from roca.settings import Role
from roca.table.roles import NESTED, UNEQUAL_LISTS
from roca.table.screening import FREE_TEXT
from roca.table.summary import DataSummary
from roca.table.values import as_text


def described_columns(summary: DataSummary) -> dict[str, MediaKind]:
    """The embedded column, and those of free text."""
    kinds: dict[str, MediaKind] = {}
    for name, role in summary.columns.items():
        if role == "image":
            kinds[name] = "image"
        elif role == "text" or summary.left_out.columns.get(name, "").startswith(FREE_TEXT):
            kinds[name] = "text"
    return kinds


def property_name(column: str, own: str) -> str:
    return f"{column}.{own}"


def property_roles(columns: Mapping[str, MediaKind]) -> dict[str, Role]:
    return {
        property_name(column, own.name): "numeric" if pa.types.is_floating(own.type) else "categorical"
        for column, kind in columns.items()
        for own in PROPERTY_TYPES[kind]
    }


def ruled_properties(summary: DataSummary) -> list[str]:
    """Those that a rule may name. Any column that may hold text has those of text."""
    texts = [name for name, role in summary.columns.items() if role in ("categorical", "ignored")]
    texts = [name for name in texts if summary.left_out.columns.get(name) not in (NESTED, UNEQUAL_LISTS)]
    kinds: dict[str, MediaKind] = dict.fromkeys(texts, "text")
    kinds |= described_columns(summary)
    return [
        property_name(column, own.name)
        for column, kind in kinds.items()
        for own in PROPERTY_TYPES[kind]
        # A hash means nothing to a user.
        if not pa.types.is_integer(own.type)
    ]


def is_numeric_property(name: str) -> bool:
    own = name.rpartition(".")[2]
    return any(
        each.name == own and pa.types.is_floating(each.type) for kind in PROPERTY_TYPES.values() for each in kind
    )


def properties_of(table: pa.Table, names: Iterable[str], summary: DataSummary) -> dict[str, pa.Array]:
    """Those of an embedded column were taken as it was embedded."""

    @functools.cache
    def measurer(column: str) -> Callable[[str], pa.Array]:
        if summary.columns[column] in ("image", "text"):
            return functools.partial(pc.struct_field, table[PROPERTIES].combine_chunks())
        return TextProperties(as_text(table, column)).__getitem__

    parted = {name: name.rsplit(".", 1) for name in names}
    return {name: measurer(column)(own) for name, (column, own) in parted.items()}


def properties_of_sample(
    sample: pa.Table, taken: Sequence[pa.Table], rows: np.ndarray, summary: DataSummary
) -> dict[str, pa.Array]:
    """The sample is made of these `rows` of the tables that were taken. Until images are embedded, they have none."""
    properties: dict[str, pa.Array] = {}
    for name, kind in described_columns(summary).items():
        names = property_roles({name: kind})
        if summary.columns[name] == "ignored":
            properties |= properties_of(sample, names, summary)
        elif PROPERTIES in taken[0].column_names:
            carried = pa.concat_tables(table.select([PROPERTIES]) for table in taken)
            properties |= properties_of(carried.take(rows), names, summary)
    return properties
