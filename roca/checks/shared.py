"""What several checks get through `Context.shared`: the samples, the baseline, the census and the index of rows."""

import copy
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa

from roca.checks.base import Context
from roca.findings.flags import Extent, Flagged
from roca.findings.gathering import context_of, find_gathering
from roca.findings.problem import Kind
from roca.runtime.executor import Kept
from roca.study.baseline import Baseline
from roca.study.batch import Batch
from roca.table.census import CensusTaker
from roca.table.dataset import Dataset
from roca.table.flag_list import FlagList, Key
from roca.table.row_index import RowIndexer
from roca.table.scan import PlaceFinder


def hold_samples(context: Context) -> Kept[Dataset]:
    """Send the samples to the workers once. The parts stay behind, since one in memory would travel whole."""
    return context.executor.keep(
        "hold-samples", copy.copy, replace(context.subject.dataset, parts=(), crowd=None, by_answer=None)
    )


def count_rows(context: Context) -> CensusTaker:
    dataset = context.subject.dataset
    return CensusTaker.of(dataset.sample, dataset.summary, dataset.column_settings.missing_values)


def index_rows(context: Context) -> RowIndexer:
    return RowIndexer()


def find_sample(context: Context) -> PlaceFinder:
    return PlaceFinder(context.subject.dataset.sample_positions)


def sample_places(context: Context) -> np.ndarray:
    """For a check that lists `find_sample`."""
    return np.array(context.tally_of(context.shared(find_sample)).places, int)


def new_batch(context: Context) -> Batch:
    """The delivery's sample with its census. A check that lists `count_rows` gets it from `context.shared`."""
    taker = context.shared(count_rows)
    subject = context.subject
    return Batch.of(subject.dataset, taker.census(context.tally_of(taker)), embedded_by=subject.embedded_by)


def usable_baseline(context: Context) -> Baseline:
    subject = context.subject
    summary = subject.dataset.summary
    new = replace(Batch.without_rows(summary, "the delivery", {}), embedded_by=subject.embedded_by)
    return subject.earlier.baseline.usable_for(new)


def flag_context(context: Context) -> list[str]:
    subject = context.subject
    return context_of(subject.dataset) if subject.names_values else subject.dataset.summary.columns_with("labeller")


def flagged_under(context: Context, flags: FlagList, key: Key, cells: pa.Table, kinds: Collection[Kind]) -> Flagged:
    """One key's cells, with their number and the place where they gather."""
    column = key[0]
    gathering = find_gathering(cells, flags.ends[key], column, context.subject.dataset, context.scan.atlas)
    return Flagged(Extent(column, kinds, flags.counts[key], gathering), cells, flags.marks[key])
