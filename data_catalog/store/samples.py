"""A stored sample holds the properties of its images and texts as one more, nested column."""

import pyarrow as pa

from roca.media.measuring import PROPERTIES
from roca.study.batch import Batch


def stored_sample(batch: Batch) -> pa.Table:
    if not batch.properties:
        return batch.sample
    return batch.sample.append_column(PROPERTIES, pa.table(dict(batch.properties)).to_struct_array())


def parted_sample(stored: pa.Table) -> tuple[pa.Table, dict[str, pa.Array]]:
    """The sample, and its properties by name."""
    if PROPERTIES not in stored.column_names or not pa.types.is_struct(stored[PROPERTIES].type):
        return stored, {}
    nested = stored[PROPERTIES].combine_chunks()
    return stored.drop_columns(PROPERTIES), {own.name: nested.field(own.name) for own in nested.type}
