"""Say where flagged rows gather: in a file, a run of rows, a labeller's work, a span of time or a column's value."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy

from roca.table.dataset import Dataset
from roca.table.flag_list import context_column
from roca.table.places import Atlas
from roca.table.values import as_moments, as_text
from roca.text import named

_MAX_CONTEXT_COLUMNS = 20
_MAX_NUMERIC_LEVELS = 20
_MAX_WITNESSES = 2000
# A place holds this share of the flags, which is this many times its share of all rows.
_MOST = 0.6
_TIMES_ITS_SHARE = 1.6
# These are log-likelihoods. A place that can be chosen in more ways must fit better.
_LEAST_EVIDENCE = 5
_COST_OF_VALUE = 3
_COST_OF_TIME = 4
_COST_OF_RUN = 6
_TRIMMED = 0.05


class Gathering(NamedTuple):
    where: str
    holds_all: bool

    @property
    def phrase(self) -> str:
        return f"{'all' if self.holds_all else 'most'} in {self.where}"


@dataclass(frozen=True)
class _Place:
    where: str
    # Its shares of the flags, and of all rows.
    of_flags: float
    of_rows: float
    cost: float = 0

    def evidence(self, flags: int) -> float:
        if self.of_flags < max(_MOST, _TIMES_ITS_SHARE * self.of_rows):
            return -math.inf
        surprise = scipy.special.rel_entr([self.of_flags, 1 - self.of_flags], [self.of_rows, 1 - self.of_rows])
        return flags * float(surprise.sum()) - self.cost


def context_of(dataset: Dataset) -> list[str]:
    """The columns in whose values flags may gather."""
    summary = dataset.summary
    names = [*summary.columns_with("labeller"), *summary.columns_with("time"), *summary.columns_with("label")]
    names += summary.columns_with("categorical")
    numeric = summary.columns_with("numeric")[: 10 * _MAX_CONTEXT_COLUMNS]
    names += [name for name in numeric if len(dataset.sample[name][:500].unique()) <= _MAX_NUMERIC_LEVELS]
    return names[:_MAX_CONTEXT_COLUMNS]


def find_gathering(
    flags: pa.Table, ends: tuple[int, int], column: str, dataset: Dataset, atlas: Atlas
) -> Gathering | None:
    """`flags` are a `FlagList`'s for that column, and `ends` the places of the first and last of all."""
    if flags.num_rows < 2:
        return None
    witnesses = flags.sort_by("turn")[:_MAX_WITNESSES]
    places = [*_files(witnesses, ends, atlas), *_runs(witnesses, ends, atlas)]
    for name, role in dataset.summary.columns.items():
        if name != column and context_column(name) in witnesses.column_names:
            own = witnesses[context_column(name)].drop_null()
            everyone = as_text(dataset.sample, name).drop_null()
            search = _times if role == "time" else _values
            places += search(own, everyone, name, witnesses.num_rows, dataset) if len(own) and len(everyone) else []
    best = max(places, key=lambda place: place.evidence(witnesses.num_rows))
    if best.evidence(witnesses.num_rows) < _LEAST_EVIDENCE:
        return None
    return Gathering(best.where, best.of_flags == 1)


def _files(witnesses: pa.Table, ends: tuple[int, int], atlas: Atlas) -> Iterator[_Place]:
    files = Atlas((), atlas.spans).columns(np.union1d(witnesses["place"].to_numpy(), ends))["file"].to_pylist()
    [(file, flags)] = Counter(files).most_common(1)
    yield _Place(file, flags / len(files), atlas.rows_by_file[file] / atlas.rows_by_file.total())


def _runs(witnesses: pa.Table, ends: tuple[int, int], atlas: Atlas) -> Iterator[_Place]:
    places = np.sort(witnesses["place"].to_numpy())
    trimmed = int(_TRIMMED * len(places))
    for first, last in (ends, places[[trimmed, -1 - trimmed]]):
        rows = int(np.ptp(atlas.ordinals(np.array([first, last])))) + 1
        of_flags = float(np.mean((places >= first) & (places <= last)))
        # Two ends are chosen to fit, which a few flags always allow.
        if len(places) > 2:
            yield _Place(
                atlas.run(first, last), of_flags, rows / atlas.rows_by_file.total(), _COST_OF_RUN + math.log(rows)
            )


def _values(own: pa.ChunkedArray, everyone: pa.Array, name: str, flags: int, dataset: Dataset) -> Iterator[_Place]:
    [(value, count)] = Counter(own.to_pylist()).most_common(1)
    of_rows = (everyone.to_pylist().count(value) + 1) / (dataset.sample.num_rows + 1)
    if dataset.summary.columns[name] == "labeller":
        yield _Place(f"the work of {named(value)}", count / flags, of_rows)
    else:
        yield _Place(
            f"rows where {named(name)} is {named(_shown(value, name, dataset))}", count / flags, of_rows, _COST_OF_VALUE
        )


def _shown(value: str, name: str, dataset: Dataset) -> str:
    is_number = dataset.summary.columns[name] == "numeric"
    return f"{float(value):.7g}" if is_number else value


def _times(own: pa.ChunkedArray, everyone: pa.Array, name: str, flags: int, dataset: Dataset) -> Iterator[_Place]:
    texts = np.array([*own.to_pylist(), *everyone.to_pylist()], object)
    moments, all_moments = np.split(as_moments(texts), [len(own)])
    if np.isnan(moments).all():
        return
    first, last = np.nanargmin(moments), np.nanargmax(moments)
    inside = np.count_nonzero((all_moments >= moments[first]) & (all_moments <= moments[last]))
    where = f"rows where {named(name)} is from {named(texts[first])} to {named(texts[last])}"
    of_flags = np.count_nonzero(~np.isnan(moments)) / flags
    yield _Place(where, of_flags, (inside + 1) / (dataset.sample.num_rows + 1), _COST_OF_TIME)
