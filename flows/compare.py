"""Compare any two sources. Nothing is published, and only images and text use the store, for their embeddings."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from data_catalog.catalog.jobs import Job
from data_catalog.catalog.secrets import ReadBlock
from data_catalog.sources.protocol import read_unchanged
from data_catalog.sources.reading import DeliveryReader
from data_catalog.storage.scratch import Scratch
from data_catalog.store.examples import example_of, fetch_examples
from data_catalog.store.originals import originals_in
from data_catalog.store.root import Store
from flows.run.devices import check_before_reading
from flows.run.embedding import embed, embed_dataset
from flows.run.scratch import cleared_afterwards
from roca.api.comparison import Comparison, run_comparison
from roca.checks.subject import Earlier, Subject
from roca.findings.picture import Example
from roca.rules import RuleBook
from roca.runtime.executor import Executor
from roca.settings import ColumnSettings
from roca.study.baseline import Baseline
from roca.study.batch import Batch
from roca.study.conventions import precedent_of
from roca.table.census import take_census
from roca.table.parts import Part
from roca.table.precedent import Precedent
from roca.table.reader import DatasetReader, check_roles_exist

_REFERENCE = "the reference"


@dataclass(frozen=True)
class Sides:
    reference: DeliveryReader
    new: DeliveryReader
    new_columns: ColumnSettings
    scratch: Scratch
    # Only the new side is held to them.
    rules: RuleBook


def open_sides(reference: Job, new: Job, read_block: ReadBlock | None = None) -> Sides:
    # A column with a role such as `prediction` may be on the new side only.
    precedent = Precedent().with_columns(reference.entry.columns.roles)
    scratch = Scratch()
    return Sides(
        reference=DeliveryReader(reference.open_source(read_block, scratch).whole(), reference.entry, precedent),
        new=DeliveryReader(new.open_source(read_block, scratch).whole(), new.entry, needs="nothing"),
        new_columns=new.entry.columns,
        scratch=scratch,
        rules=new.rule_book,
    )


def compare_sides(executor: Executor, job: Job, sides: Sides, read_block: ReadBlock | None = None) -> Comparison:
    """Read both sides, embed them if they hold images or text, and compare them under the reference's `job`."""
    with cleared_afterwards(executor, sides.scratch), read_unchanged(sides.reference.delivery, sides.new.delivery):
        return _compare(executor, job, sides, read_block)


def _compare(executor: Executor, job: Job, sides: Sides, read_block: ReadBlock | None) -> Comparison:
    entry = job.entry
    store = job.open_store(read_block)
    executor.step("check-encoder", check_before_reading, executor, sides.reference, entry)
    new_head = executor.step("open-new", lambda: sides.new.head)
    dataset = executor.step("stage", sides.reference.dataset, executor.map)
    check_roles_exist(entry.columns, [*dataset.summary.columns, *new_head.columns])
    if sides.reference.head.media or new_head.media:
        executor.step("check-store", _check_store, executor, store)
    originals = []
    if sides.reference.head.media:
        dataset, embedded = embed_dataset(executor, sides.reference, entry.embedding, store)
        originals.append(executor.step("sign-reference", originals_in, _REFERENCE, embedded.parts, executor.map))

    new_parts: Sequence[Part] = executor.step("split-new", sides.new.parts, executor.map)
    new_embedded = None
    if new_head.media:
        new_embedded = executor.step("embed", embed, executor, sides.new, entry.embedding, store)
        new_parts = new_embedded.parts
    reference = Batch.of(dataset, executor.step("count-rows", take_census, dataset, executor.map), _REFERENCE)
    precedent = precedent_of([reference])
    if new_head.label:
        # The new side may have another name for its label.
        cuts = {**precedent.cuts, new_head.label: dataset.summary.label_cut}
        precedent = replace(precedent, cuts=cuts, values={**precedent.values, new_head.label: dataset.summary.classes})
    reader = DatasetReader(sides.new_columns, entry.test, executor.map, new_head.media, precedent)
    delivered = executor.step("stage-new", reader.as_delivered, new_parts, new_head.label)
    sides.new.refuse_doubled_rows(delivered, executor.map)
    if reference.label and delivered.summary.label:
        # Each side's entry has said which column is its label.
        reference = reference.with_label_named(delivered.summary.label)
    earlier = Earlier(
        Baseline([reference]),
        reference_batch=reference,
        declared=entry.compare.direction,
        precedent=precedent,
        originals=originals,
    )
    subject = Subject(delivered, entry.test, earlier=earlier, keeps_rows=entry.compare.keep_sample, rules=sides.rules)
    if new_embedded:
        subject = replace(subject, unembedded=new_embedded.unembedded_parts)
        if entry.embedding.examples:
            fetch = functools.partial(
                fetch_examples, new_embedded.parts, delivered, sides.new.settings.read, executor.map
            )
            subject = replace(subject, fetch_examples=fetch, fetch_original=functools.partial(_fetch_original, sides))
    return run_comparison(executor, subject, [dataset])


def _fetch_original(sides: Sides, name: str | None, file: str, row: int | None) -> Example | None:
    return example_of(sides.new if name is None else sides.reference, file, row)


def _check_store(executor: Executor, store: Store) -> None:
    with store.probed() as probe, executor.requiring(functools.partial(store.check_visible, probe)):
        pass
