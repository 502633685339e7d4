"""Publishes to a store from processes that race, or are killed: python -m tests.support.writer URL OPTIONS MODE N"""

import itertools
import json
import multiprocessing
import os
import sys
from pathlib import Path

import fsspec

from data_catalog.storage.locations import Location
from data_catalog.store.history import Draft
from data_catalog.store.root import Store

FIXTURE = Store(Location.of(str(Path(__file__).parents[1] / "fixtures/store-format-1"))).dataset("orders")
# Children are forked before any storage client exists, so that none pays for the imports again.
FORK = multiprocessing.get_context("fork")


def publish(history, **changes):
    summary = FIXTURE.summary(1)
    report = FIXTURE.report(summary)

    def draft_for(version, folder):
        files = {
            "writer": str(os.getpid()).encode(),
            "delivery.json": json.dumps({"files": {}, "covers": {folder: "stamp"}, "settings": ""}).encode(),
            "report.json": report.model_copy(update={"version": version}).model_dump_json().encode(),
        }
        return Draft(summary.model_copy(update={"version": version, "folder": folder} | changes), files)

    return history.publish(draft_for, FIXTURE.batch(summary).sample)


def _racer(history, barrier):
    history.latest_number()
    barrier.wait()
    publish(history)


def _victim(history, fatal_step, kill_signal):
    steps = itertools.count()

    def guarded(function):
        def call(*arguments, **options):
            if next(steps) == fatal_step:
                os.kill(os.getpid(), kill_signal)
            return function(*arguments, **options)

        return call

    for owner, name in ((Location, "write"), (Location, "create"), (os, "link"), (os, "replace"), (os, "unlink")):
        setattr(owner, name, guarded(getattr(owner, name)))
    publish(history)


def _survivor(history):
    latest = history.latest()
    if latest:
        assert history.report(latest).version == latest.version
        assert history.batch(latest) is not None
    assert publish(history).version == (latest.version if latest else 0) + 1


def _run_together(count, target, *arguments):
    """Gives the exit codes."""
    processes = [FORK.Process(target=target, args=arguments) for _ in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return {process.exitcode for process in processes}


def race(history, writers):
    assert _run_together(writers, _racer, history, FORK.Barrier(writers)) == {0}


def kill_at_each_step(history, kill_signal):
    for step in itertools.count():
        (code,) = _run_together(1, _victim, history, step, kill_signal)
        assert _run_together(1, _survivor, history) == {0}
        if code != -kill_signal:
            assert code == 0
            return


def main(url, options, mode, number):
    # The driver is slow to import, and each child would do that again.
    fsspec.get_filesystem_class(fsspec.utils.get_protocol(url))
    history = Store(Location.of(url, json.loads(options))).dataset("a")
    if mode == "race":
        race(history, writers=int(number))
    else:
        kill_at_each_step(history, kill_signal=int(number))


if __name__ == "__main__":
    main(*sys.argv[1:])
