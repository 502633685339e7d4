"""Give some images or texts their properties and their signatures."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from roca.media.image_properties import IMAGE_PROPERTIES, grey_thumbnails, image_properties
from roca.media.image_signatures import image_signatures
from roca.media.signatures import SIGNATURE
from roca.media.text_properties import TEXT_PROPERTIES, TextProperties
from roca.media.text_signatures import text_signatures

# Beside their vectors, embedded rows carry these columns. They have the last only where a table names image files.
PROPERTIES = "roca.properties"
SIGNATURES = "roca.signatures"
PATHS = "roca.paths"
CARRIED = (PROPERTIES, SIGNATURES, PATHS)

MediaKind = Literal["image", "text"]
PROPERTY_TYPES: dict[MediaKind, pa.StructType] = {"image": IMAGE_PROPERTIES, "text": TEXT_PROPERTIES}


def without_measures(table: pa.Table) -> pa.Table:
    names = table.column_names
    return table.select([name for name in names if name not in CARRIED]) if SIGNATURES in names else table


def measure(kind: MediaKind, glimpses: Sequence[Any]) -> tuple[pa.Array, pa.Array]:
    """Each is an image's `Glimpse` or a whole text. One that is None gets null for both."""
    present = [glimpse for glimpse in glimpses if glimpse is not None]
    if not present:
        return pa.nulls(len(glimpses), PROPERTY_TYPES[kind]), pa.nulls(len(glimpses), SIGNATURE)
    if kind == "text":
        texts = pa.array(present, pa.large_string())
        properties, signatures = TextProperties(texts).all(), text_signatures(texts)
    else:
        grey = grey_thumbnails(present)
        properties, signatures = image_properties(present, grey), image_signatures(grey)
    is_missing = np.array([glimpse is None for glimpse in glimpses])
    places = pa.array(np.cumsum(~is_missing) - 1, mask=is_missing)
    return properties.take(places), signatures.take(places)
