"""The one pass over all rows that the checks of the labels and of the delivery's health share."""

from dataclasses import dataclass, replace

import numpy as np

from roca.checks.base import Context
from roca.health.ledger import Ledger, LedgerBuilder
from roca.health.near_duplicates import Nearest, Pairs, Probes
from roca.health.relabelled import Changes, EarlierLabels
from roca.health.study import Study, study_sample
from roca.label_errors.tally import ScoreTally, Scoring
from roca.runtime.executor import Kept
from roca.runtime.seeding import stream
from roca.table.labels import Labelling
from roca.table.places import Atlas, PartReader, Rows, Span
from roca.table.row_hashes import hash_ids


@dataclass(frozen=True)
class Scan:
    study: Study
    scores: ScoreTally
    by_features: Ledger
    # By what tells a row again in the next snapshot: its id, or else its features.
    by_identity: Ledger
    changes: Changes
    near: Pairs | None
    atlas: Atlas

    @property
    def scoring(self) -> Scoring:
        return self.study.scoring


@dataclass(frozen=True)
class _Plan:
    labelling: Labelling
    scoring: Scoring
    probes: Probes | None
    earlier: EarlierLabels | None


class _Tally:
    def __init__(self, plan: _Plan) -> None:
        self.scores = ScoreTally(plan.scoring)
        self.by_features = LedgerBuilder()
        self.by_id = LedgerBuilder()
        self.changes = Changes()
        self.nearest = Nearest(plan.probes) if plan.probes else None
        self.spans: list[list[Span]] = []

    def add(self, plan: _Plan, rows: Rows) -> None:
        scoring = plan.scoring
        inputs = scoring.model.encoder.encode(rows.table)
        self.scores.add(scoring, rows, scoring.model.score(rows.table, inputs, rows.y))
        self.by_features.add(inputs.hashes, rows.y, rows.places)
        identities = inputs.hashes
        if scoring.id_columns:
            identities = hash_ids(rows.table, scoring.id_columns)
            has_id = np.flatnonzero(identities)
            self.by_id.add(identities[has_id], rows.y[has_id], rows.places[has_id])
        if plan.earlier:
            self.changes.add(plan.earlier, rows, identities, scoring.classes, scoring.id_columns)
        if plan.probes and self.nearest:
            self.nearest.add(plan.probes, rows)

    def merge(self, other: "_Tally") -> None:
        self.scores.merge(other.scores)
        self.by_features.merge(other.by_features)
        self.by_id.merge(other.by_id)
        self.changes.merge(other.changes)
        if self.nearest and other.nearest:
            self.nearest.merge(other.nearest)
        self.spans += other.spans


def start_study(context: Context) -> Kept[Study]:
    subject = context.subject
    # It reads only the sample, and a part in memory would be sent to the worker whole.
    dataset = replace(subject.dataset, parts=(), test_sample=subject.dataset.sample)
    return context.executor.keep("study-labels", study_sample, dataset, subject.batch.census, subject.settings.seed)


def scan_rows(context: Context) -> Scan:
    """Take the model of label errors over every row."""
    subject = context.subject
    context.executor.say("Looking for leaks, wrong labels and duplicates")
    study = context.executor.fetch(context.prepared(start_study))
    plan = _Plan(
        labelling=subject.dataset.labelling,
        scoring=study.scoring,
        probes=Probes.of(subject.dataset, stream(subject.settings.seed, "probes")),
        earlier=subject.earlier_labels,
    )
    return context.executor.step("score-rows", _scan, context, study, plan)


def _scan(context: Context, study: Study, plan: _Plan) -> Scan:
    dataset = context.subject.dataset
    readers = [PartReader(part, number, int(dataset.offsets[number])) for number, part in enumerate(dataset.parts)]
    tally = _Tally(plan)
    for of_part in context.executor.map(_scan_part, readers, plan):
        tally.merge(of_part)
    by_features = tally.by_features.build()
    return Scan(
        study=study,
        scores=tally.scores,
        by_features=by_features,
        by_identity=tally.by_id.build() if plan.scoring.id_columns else by_features,
        changes=tally.changes,
        near=tally.nearest.pairs(plan.probes) if tally.nearest and plan.probes else None,
        atlas=Atlas(dataset.parts, tally.spans),
    )


def _scan_part(reader: PartReader, plan: _Plan) -> _Tally:
    tally = _Tally(plan)
    for rows in reader.rows(plan.labelling):
        tally.add(plan, rows)
    tally.spans.append(reader.spans)
    return tally
