"""Refuse files that hold the rows of other files again, such as `all.csv` beside its parts."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from data_catalog.sources.layouts import may_repeat_others
from roca.errors import InputError, quote_names
from roca.executor import Map
from roca.features.dataset import Dataset
from roca.features.parts import Part
from roca.features.places import RewrittenPart
from roca.features.row_hashes import hash_numbers, hash_text, hash_vectors
from roca.features.shard_fit import series_of
from roca.features.sketch import Sketch, SketchBuilder
from roca.features.values import as_categories, parse_numbers
from roca.features.vectors import as_lists, as_vectors
from roca.settings import Role

_ADVICE = "Remove one, or choose the files with a glob."
_NEARLY_ALL = 0.95
# With fewer rows, or with more repeats within a file, chance can put all its rows into the others too.
_MIN_DISTINCT_ROWS = 10
_REPEATS_BY_CHANCE = 0.3


def refuse_doubled_rows(dataset: Dataset, files: Sequence[Part], run: Map) -> None:
    """Exact copies were found on the way. Other files are read again only where their names give a reason."""
    for original, copy in dataset.copies:
        raise InputError(f"{original!r} and {copy!r} hold the same rows, which would count twice. {_ADVICE}")
    if not may_repeat_others([file.name for file in files]):
        return
    if dataset.summary.columns_with("image"):
        # Two tables may name different images by the same paths.
        return
    roles = {name: role for name, role in dataset.summary.columns.items() if role != "ignored"}
    builders: dict[str, SketchBuilder] = defaultdict(SketchBuilder)
    names = defaultdict(list)
    parts = [RewrittenPart(file, dataset.rewrites) for file in files]
    for part, hashes in zip(parts, run(_hash_rows, parts, roles), strict=True):
        builders[series_of(part.name)].merge(hashes)
        names[series_of(part.name)].append(part.name)
    sketches = {series: builder.build() for series, builder in builders.items()}
    for series, own in sorted(sketches.items(), key=lambda item: -item[1].rows):
        others = [other for other in sketches if other != series]
        rest = SketchBuilder()
        for other in others:
            rest.merge(builders[other])
        if _repeats(own, rest.build()):
            repeated = [name for other in others if sketches[other].share_in(own) for name in names[other]]
            raise InputError(
                f"The rows of {quote_names(dict.fromkeys(names[series]), most=3)} are also in "
                f"{quote_names(dict.fromkeys(repeated), most=3)}, and would count twice. {_ADVICE}"
            )


def _repeats(own: Sketch, rest: Sketch) -> bool:
    if own.distinct < _MIN_DISTINCT_ROWS:
        return False
    by_chance = max(own.repeated_share, rest.repeated_share) >= _REPEATS_BY_CHANCE
    return own.has_same_rows_as(rest) or (not by_chance and own.share_in(rest) >= _NEARLY_ALL)


def _hash_rows(part: Part, roles: dict[str, Role]) -> SketchBuilder:
    builder = SketchBuilder()
    for table in part.tables():
        hashes = np.zeros(table.num_rows, np.uint64)
        for name, role in roles.items():
            if role == "numeric":
                hashes += hash_numbers(name, parse_numbers(table, name).numbers)
            elif role == "vector":
                lists = as_lists(table, name)
                length = pc.max(pc.list_value_length(lists)).as_py() or 1
                hashes += hash_vectors(name, as_vectors(table, name, length), is_embedding=False)
            else:
                hashes += hash_text(name, as_categories(table, name))
        builder.add(hashes)
    return builder
