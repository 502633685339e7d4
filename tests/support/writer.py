"""Publishes to a store from processes that race, or are killed: python -m tests.support.writer URL OPTIONS MODE N"""

import itertools
import json
import multiprocessing
import os
import sys
from pathlib import Path

from data_catalog.locations import Location
from data_catalog.store.history import Draft, Store

FIXTURE = Store(Location.of(str(Path(__file__).parents[1] / "fixtures/store-format-1"))).dataset("orders")


def publish(history, **changes):
    summary = FIXTURE.summary(1)
    report = FIXTURE.report(summary)

    def draft_for(version, folder):
        files = {
            "writer": str(os.getpid()).encode(),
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

    Location.write, Location.create = guarded(Location.write), guarded(Location.create)
    os.link, os.replace, os.unlink = guarded(os.link), guarded(os.replace), guarded(os.unlink)
    publish(history)


def _survivor(history):
    latest = history.latest()
    if latest:
        assert history.report(latest).version == latest.version
        assert history.batch(latest) is not None
    assert publish(history).version == (latest.version if latest else 0) + 1


def main(url, options, mode, number):
    # Forked before any storage client exists, so that no child pays for the imports again.
    fork, history = multiprocessing.get_context("fork"), Store(Location.of(url, json.loads(options))).dataset("a")

    def run(*jobs):
        processes = [fork.Process(target=target, args=(history, *arguments)) for target, *arguments in jobs]
        for process in processes:
            process.start()
        return [process.join() or process.exitcode for process in processes]

    if mode == "race":
        assert set(run(*[(_racer, fork.Barrier(int(number)))] * int(number))) == {0}
        return
    for step in itertools.count():
        (code,) = run((_victim, step, int(number)))
        assert run((_survivor,)) == [0]
        if code != -int(number):
            assert code == 0
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
