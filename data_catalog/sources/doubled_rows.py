"""Refuse files that hold the rows of other files again, such as `all.csv` beside its parts."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from data_catalog.sources.parts import ImageFolderPart
from roca.errors import InputError, quote_names
from roca.runtime.executor import Map
from roca.settings import Role
from roca.table.dataset import Dataset
from roca.table.parts import Part
from roca.table.places import RewrittenPart
from roca.table.row_hashes import hash_rows
from roca.table.shard_fit import series_of
from roca.table.sketch import Sketch, SketchBuilder

_ADVICE = "Remove one, or choose the files with a glob."
_NEARLY_ALL = 0.95
# Each group of files is held against every other.
_MAX_GROUPS = 50
# With fewer rows, or with more repeats within a file, chance can put all its rows into the others too.
_MIN_DISTINCT_ROWS = 10
_REPEATS_BY_CHANCE = 0.3
_NO_CHANCE = 1e-6


def refuse_doubled_rows(dataset: Dataset, files: Sequence[Part], run: Map) -> None:
    """Exact copies were found on the way. The files are read again only where there is a reason to."""
    for original, copy in dataset.copies:
        raise InputError(f"{original!r} and {copy!r} hold the same rows, which would count twice. {_ADVICE}")
    if len({file.name for file in files}) < 2 or isinstance(files[0], ImageFolderPart):
        return
    # A row that comes again without its label does not count twice.
    roles = {
        name: role
        for name, role in dataset.summary.columns.items()
        if role == "label" or (role != "ignored" and name not in dataset.partial_columns)
    }
    groupings = [group_of for group_of in (series_of, str) if _is_worth_reading(dataset, files, roles, group_of)]
    if not groupings:
        return
    # Two tables may name different images by the same paths, so only the vectors tell.
    parts = dataset.parts if dataset.embedded_column else [RewrittenPart(file, dataset.rewrites) for file in files]
    sketches = list(run(_sketch_part, parts, roles))
    for group_of in groupings:
        _refuse_repeated_group([part.name for part in parts], sketches, group_of)


def _is_worth_reading(
    dataset: Dataset, files: Sequence[Part], roles: Mapping[str, Role], group_of: Callable[[str], str]
) -> bool:
    """A few ways to name the files are a reason, and so are repeats in the sample."""
    if not 1 < len({group_of(file.name) for file in files}) <= _MAX_GROUPS:
        return False
    sample = dataset.training_sample
    return group_of is series_of or len(np.unique(hash_rows(sample, roles))) < sample.num_rows


def _refuse_repeated_group(names: Sequence[str], sketches: Sequence[Sketch], group_of: Callable[[str], str]) -> None:
    members = defaultdict(list)
    for name, sketch in zip(names, sketches, strict=True):
        members[group_of(name)].append(sketch)
    groups = {group: Sketch.union(own) for group, own in members.items()}

    def files_of(wanted: Sequence[str]) -> str:
        return quote_names(dict.fromkeys(name for name in names if group_of(name) in wanted), most=3)

    for group, own in sorted(groups.items(), key=lambda item: -item[1].rows):
        sharing = [other for other in groups if other != group and own.share_in(groups[other])]
        for others in [sharing, *([other] for other in sharing)] if sharing else ():
            if _repeats(own, Sketch.union([groups[other] for other in others])):
                raise InputError(
                    f"The rows of {files_of([group])} are also in {files_of(others)}, and would count twice. {_ADVICE}"
                )


def _repeats(own: Sketch, others: Sketch) -> bool:
    if own.distinct < _MIN_DISTINCT_ROWS:
        return False
    repeated = max(own.repeated_share, others.repeated_share)
    # A new row is a known one about as often as a known one has a twin (Good 1953).
    by_chance = repeated >= _REPEATS_BY_CHANCE or (2 * repeated) ** own.distinct > _NO_CHANCE
    return own.has_same_rows_as(others) or (not by_chance and own.share_in(others) >= _NEARLY_ALL)


def _sketch_part(part: Part, roles: Mapping[str, Role]) -> Sketch:
    builder = SketchBuilder()
    for table in part.tables():
        builder.add(hash_rows(table, roles))
    return builder.build()
