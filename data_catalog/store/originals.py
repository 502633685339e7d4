"""The signatures that a version keeps, and those of a source that is not audited itself."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from data_catalog.storage.errors import Damaged
from data_catalog.storage.locations import Location
from data_catalog.store.embedded_parts import EmbeddedPart
from data_catalog.store.files import read_table
from roca.media.measuring import SIGNATURES
from roca.media.originals import HeldOriginals
from roca.media.signatures import SIGNATURE
from roca.runtime.executor import Map
from roca.table.places import ROW_BITS, Atlas, Span


@dataclass(frozen=True)
class StoredOriginals:
    name: str
    rows: int
    file: Location

    def signatures(self) -> pa.Table | None:
        try:
            return read_table(self.file)
        except Damaged:
            # The report says that this version was not searched, and `roca check` names the file.
            return None


def originals_in(name: str, parts: Sequence[EmbeddedPart], run: Map) -> HeldOriginals:
    found = list(run(_signed_rows, parts))
    places = np.concatenate([(number << ROW_BITS) + rows for number, (_, rows, _) in enumerate(found)])
    atlas = Atlas(parts, [[span] for span, _, _ in found])
    signatures = pa.concat_arrays([own for _, _, own in found])
    return HeldOriginals(name, pa.table({**atlas.columns(places), parts[0].job.media.role: signatures}))


def _signed_rows(part: EmbeddedPart) -> tuple[Span, np.ndarray, pa.Array]:
    masks = [np.empty(0, bool)]
    pieces = []
    for table, has_vector in part.tables_with_masks():
        masks.append(has_vector)
        pieces += table[SIGNATURES].chunks
    is_embedded = np.concatenate(masks)
    signatures = pa.chunked_array(pieces, SIGNATURE).combine_chunks()
    is_signed = signatures.is_valid().to_numpy(zero_copy_only=False)
    return Span(part.name, len(is_embedded)), np.flatnonzero(is_embedded)[is_signed], signatures.drop_null()
