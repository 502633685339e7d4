"""What several checks get through `Context.shared`: the samples on a worker, the census and the index of rows."""

import copy
from dataclasses import replace

from roca.checks.base import Context
from roca.runtime.executor import Kept
from roca.study.batch import Batch
from roca.table.census import CensusTaker
from roca.table.dataset import Dataset
from roca.table.row_index import RowIndexer


def hold_samples(context: Context) -> Kept[Dataset]:
    """Send the samples to the workers once. The parts stay behind, since one in memory would travel whole."""
    return context.executor.keep("hold-samples", copy.copy, replace(context.subject.dataset, parts=()))


def count_rows(context: Context) -> CensusTaker:
    dataset = context.subject.dataset
    return CensusTaker.of(dataset.sample, dataset.summary, dataset.column_settings.missing_values)


def index_rows(context: Context) -> RowIndexer:
    return RowIndexer()


def new_batch(context: Context) -> Batch:
    """The delivery's sample with its census. A check that lists `count_rows` gets it from `context.shared`."""
    taker = context.shared(count_rows)
    subject = context.subject
    return Batch.of(subject.dataset, taker.census(context.tally_of(taker)), embedded_by=subject.embedded_by)
