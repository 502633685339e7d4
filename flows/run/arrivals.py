"""Audit all that has arrived for one data set, and hold its newest delivery to the gates."""

import contextlib
import functools
from collections import deque
from datetime import UTC, datetime

from data_catalog.catalog.jobs import Job
from data_catalog.sources.protocol import Delivery
from data_catalog.storage.errors import StorageUnavailable
from data_catalog.store.leftovers import abandoned_drafts
from data_catalog.store.pages import are_pages_stale, refresh_pages
from data_catalog.store.runs import Marker, Run
from flows.run.delivery import audit_delivery
from flows.run.exporting import Exporter
from flows.run.intake import Intake, check_store, list_deliveries
from flows.run.judging import judge
from flows.run.outcome import Outcome
from flows.run.scratch import cleared_afterwards
from flows.run.status import record_run
from flows.run.succession import clean_up_after, find_other_runs, in_safe_order, stuck_sentence, successor
from flows.run.supervisor import Supervisor
from roca.errors import InputError, OutOfTime, Unavailable
from roca.gates import check_age
from roca.runtime.executor import Executor
from roca.text import counted
from tasks.lineage import emit_lineage


def audit_arrivals(
    executor: Executor, job: Job, supervisor: Supervisor, checked_early: Intake | None = None
) -> Outcome:
    """Publish a version for each pending delivery. An error does not escape: it is part of the outcome."""
    outcome = Outcome(job.name)
    intake = None
    audits = None
    was_told = False
    try:
        try:
            with supervisor.time_limit():
                intake = executor.step("list-deliveries", list_deliveries, job, supervisor.read_block, checked_early)
            audits = _Audits(executor, intake, supervisor, outcome)
            audits.run()
        except Exception as error:
            outcome.add_failure(error)
        if outcome.stepped_aside:
            return outcome
        if intake:
            _name_damage(executor, intake, outcome)
        record_run(job, outcome, intake, supervisor.read_block)
        was_told = supervisor.conclude(outcome)
    finally:
        # The marker goes only after the alerts. If a kill prevents those, it tells a later run to send them.
        if audits and audits.started:
            is_all_told = was_told and not audits.has_unread_gates
            audits.started.finish(is_all_told or not job.is_entry)
    if intake and audits and audits.killed:
        _remove_drafts_of(audits.killed, intake)
    return outcome


class _Audits:
    """One run's work on its arrivals, which fills in its outcome."""

    def __init__(self, executor: Executor, intake: Intake, supervisor: Supervisor, outcome: Outcome) -> None:
        self._executor = executor
        self._intake = intake
        self._supervisor = supervisor
        self._outcome = outcome
        self.started: Run | None = None
        self.killed: list[Marker] = []
        self.has_unread_gates = False
        self._age = check_age(intake.job.entry.gates, intake.last_delivered, datetime.now(UTC))

    def run(self) -> None:
        executor = self._executor
        intake = self._intake
        others = executor.step("find-other-runs", find_other_runs, intake)
        if others.at_work and self._supervisor.is_scheduled:
            executor.say("Another run is at work on this data set, so this one leaves it to that")
            self._outcome.stepped_aside = True
            return
        self.killed = others.killed
        if others.stuck and self._supervisor.is_scheduled:
            self._outcome.add_failure(Unavailable(stuck_sentence(others.stuck[0])))
        for reason in intake.arrivals.waiting:
            executor.say(f"Waiting: {reason}")

        run = successor(intake, others.killed, self._supervisor)
        try:
            self._catch_up(run)
        except Exception as error:
            self._outcome.add_failure(error)
            # What was published before the failure is still held to its gates.
            with contextlib.suppress(InputError, OSError):
                self._judge(run)
            return
        self._refresh_pages()
        self._judge(run)
        self._export()

    def _catch_up(self, run: Run) -> None:
        executor = self._executor
        intake = self._intake
        if intake.arrivals.pending or self.killed:
            executor.step("check-store", check_store, executor, intake.store)
            self.started = executor.step("start-run", run.start)
            executor.step("clean-up", clean_up_after, self.killed, executor, intake, self._supervisor)
        if intake.arrivals.pending:
            sees_the_store = functools.partial(intake.store.check_visible, run.file)
            with contextlib.ExitStack() as stack:
                # As a step, so that it is tried again while storage is unavailable.
                executor.step("check-workers", lambda: stack.enter_context(executor.requiring(sees_the_store)))
                self._audit_pending(run)
        elif intake.last_version:
            executor.say(f"Nothing has changed since version {intake.last_version}, so nothing was computed")

    def _audit_pending(self, run: Run) -> None:
        intake = self._intake
        queue = deque(in_safe_order(intake.arrivals.pending, run))
        while queue:
            delivery = queue.popleft()
            self._executor.step("note-delivery", run.note_delivery, delivery.name)
            try:
                with self._supervisor.time_limit(), cleared_afterwards(self._executor, intake.scratch):
                    report = audit_delivery(self._executor, intake, delivery, run, self._age)
            except Exception as error:
                # One bad night must not hold back the nights after it. Every run tries it again.
                self._check_others_can_go_on(error, delivery)
                self._outcome.add_failure(error, delivery.name)
                continue
            if report:
                self._outcome.published.append(report)
                self._refresh_pages()
                self._executor.step("announce", self._supervisor.announce, report)
                if warning := emit_lineage(report):
                    self._executor.say(warning)
            elif intake.job.entry.delivery.kind == "new_files":
                # The other run may have taken only some of the files.
                intake = self._executor.step("list-deliveries", intake.listed_again)
                self._intake = intake
                queue.extend(intake.arrivals.pending)
        self._executor.step("note-delivery", run.note_delivery, None)

    def _check_others_can_go_on(self, error: Exception, delivery: Delivery) -> None:
        """Raise if the fault is not the delivery's, but that of the cluster or of the storage as a whole."""
        self._executor.recover(is_stuck=isinstance(error, OutOfTime))
        if isinstance(error, StorageUnavailable):
            self._intake.history.latest_number()
            with contextlib.suppress(InputError):
                delivery.check_unchanged()

    def _refresh_pages(self) -> None:
        """They are derived, so a failure costs no version, and the next run writes them."""
        store = self._intake.store
        history = self._intake.history
        try:
            if are_pages_stale(store, history):
                self._executor.step("refresh-pages", refresh_pages, store, history)
        except (InputError, OSError) as error:
            history.damage.add(f"The pages of {history.name} are out of date. {error}")

    def _export(self) -> None:
        """Also where nothing came, since someone may have accepted or re-checked a version."""
        job = self._intake.job
        if job.entry.export is None:
            return
        read_block = self._supervisor.read_block
        exporter = Exporter(self._executor, self._intake.history, job.entry.export, lambda _: job, read_block)
        with self._supervisor.time_limit():
            result = exporter.all_admitted(job.entry.gates)
        self._executor.say(f"{result.folder} holds {counted(sum(each.good for each in result.versions), 'good row')}")
        for sentence in result.left_out:
            self._executor.say(sentence)

    def _judge(self, run: Run) -> None:
        try:
            self._executor.step("judge", judge, self._intake, self._age, run.marker.told_until, self._outcome)
        except StorageUnavailable:
            self.has_unread_gates = True
            raise


def _name_damage(executor: Executor, intake: Intake, outcome: Outcome) -> None:
    damage = sorted(intake.history.damage)
    for sentence in damage:
        executor.say(f"Warning: {sentence} The run went on without it. See `roca check`")
    told = []
    if damage:
        with contextlib.suppress(InputError, OSError):
            told = intake.history.status().damage
    outcome.new_damage = [sentence for sentence in damage if sentence not in told]


def _remove_drafts_of(killed: list[Marker], intake: Intake) -> None:
    after = min(marker.told_until for marker in killed)
    with contextlib.suppress(InputError, OSError):
        for draft in abandoned_drafts(intake.store, intake.history, after=after):
            draft.remove()
