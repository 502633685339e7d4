"""Make sure that a source still holds the very rows that were audited, each in its place."""

import numpy as np

from data_catalog.sources.linked_images import have_changed
from flows.run.reopening import Reopened
from roca.errors import InputError
from roca.returns.identities import IDENTITIES, Identifier, Identities
from roca.runtime.executor import Executor
from roca.table.dataset import Dataset
from roca.table.row_set import RowSet
from roca.table.scan import scan_rows


def unchanged_dataset(executor: Executor, opened: Reopened) -> Dataset:
    """A file can change and keep its size and its time, so a table's content is held to the fingerprint too."""
    reading = opened.pending.reading
    report = opened.report
    has_same_stamps = opened.delivery.stamps == opened.record.files
    if reading.head.media:
        root = reading.split(executor.map).parts[0].root
        has_same_stamps &= not have_changed(root, opened.record.images)
    # Embedding all images again is too dear while nothing says that one has changed.
    if has_same_stamps and reading.head.media and report.agreement is None:
        return reading.dataset(executor.map)

    dataset = opened.dataset(executor)
    if dataset.summary.fingerprint != report.dataset.fingerprint:
        if not has_same_stamps or _is_read_as_then(opened):
            raise opened.changed
    # The fingerprint leaves out the rows that had no label.
    elif not has_same_stamps and report.dataset.left_out.rows and not _has_same_identities(executor, opened, dataset):
        raise opened.changed
    return dataset


def _is_read_as_then(opened: Reopened) -> bool:
    """Spellings follow the baseline, and the fingerprint follows them. So pruning can change it, or an upgrade."""
    assessment = opened.report.acceptance
    names = [batch.name for batch in opened.pending.earlier.baseline.batches]
    return assessment is not None and assessment.returns is not None and assessment.baseline == names


def _has_same_identities(executor: Executor, opened: Reopened, dataset: Dataset) -> bool:
    stored = opened.intake.history.rows(opened.version, IDENTITIES)
    if stored is None:
        raise InputError(
            f"The files of {opened.version.title} were written again, and nothing shows that their rows without a "
            "label are the same. Audit it again."
        )
    known = Identities.of_table(stored)
    identifier = Identifier(known.watched, known.coverage, also=RowSet.of(known.places))
    [tally] = scan_rows(dataset, [identifier], executor.map).tallies
    now = identifier.identities(tally, dataset.summary, unscanned=np.empty(0, np.int64))
    # Those that gave no vector are in no scan.
    scanned = known.rows[np.isin(known.places, now.places)]
    return bool(now.rows.equals(scanned.reset_index(drop=True)))
