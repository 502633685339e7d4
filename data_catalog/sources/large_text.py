"""A large CSV or JSON Lines file becomes several parts, so that it keeps all workers busy."""

import uuid
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from data_catalog.sources.parsed_once import parsed_once
from data_catalog.sources.parts import FilePart
from data_catalog.sources.readers import byte_ranges
from roca.errors import InputError
from roca.runtime.executor import Map
from roca.table.parts import Part


@dataclass(frozen=True)
class TextRange:
    file: FilePart
    byte_range: range
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def piece(self) -> FilePart:
        return replace(self.file, wanted=replace(self.file.wanted, byte_range=self.byte_range))

    def tables(self) -> Iterator[pa.Table]:
        return parsed_once(self._parse, self.file.folder.scratch, self.key)

    def _parse(self) -> Iterator[pa.Table]:
        try:
            yield from self.piece.tables()
        except InputError:
            # Its message counts lines from the start of the range. Reading the whole file raises it with the true one.
            deque(self.file.tables(), maxlen=0)
            raise


def with_large_files_cut(parts: Sequence[Part], run: Map) -> list[Part]:
    large = {place: part for place, part in enumerate(parts) if isinstance(part, FilePart) and _is_large(part)}
    pieces: list[Sequence[Part]] = [[part] for part in parts]
    for (place, file), ranges in zip(large.items(), run(FilePart.byte_ranges, list(large.values())), strict=True):
        if len(ranges) > 1:
            pieces[place] = [TextRange(file, byte_range) for byte_range in ranges]
    return [piece for of_part in pieces for piece in of_part]


def _is_large(file: FilePart) -> bool:
    return file.wanted.row_groups is None and file.shard.size > 1.5 * byte_ranges.RANGE_BYTES
