"""The flow reads a source no more often than it must."""

import threading

import pytest

from data_catalog.sources import file_delivery, reading
from data_catalog.storage.errors import StorageUnavailable
from tests.support.data import frame, save
from tests.support.reading import reading_of

pytestmark = pytest.mark.server


def test_the_flow_goes_on_from_the_early_check(audit_as_flow, monkeypatch):
    reads = []
    for_audit = reading.DatasetReader.for_audit

    def counted(*arguments, **keywords):
        reads.append(arguments)
        return for_audit(*arguments, **keywords)

    monkeypatch.setattr(reading.DatasetReader, "for_audit", counted)
    assert audit_as_flow(save(frame(), "a.parquet"), "--label", "label").json["version"] == 1
    assert len(reads) == 1


def test_a_large_delivery_is_read_once_while_prefect_starts(roca, prefect_url, shared_cluster_as_local, monkeypatch):
    monkeypatch.setattr(file_delivery, "SMALL_BYTES", 0)
    threads = []
    for_audit = reading.DatasetReader.for_audit

    def counted(*arguments, **keywords):
        threads.append(threading.current_thread())
        return for_audit(*arguments, **keywords)

    monkeypatch.setattr(reading.DatasetReader, "for_audit", counted)
    assert roca("audit", save(frame(), "a.parquet"), "--label", "label", "--json").json["version"] == 1
    assert len(threads) == 1
    assert threads[0] is not threading.main_thread()


def test_a_failure_of_the_early_reading_is_raised_once_and_the_next_try_reads_again():
    def unavailable(*arguments):
        raise StorageUnavailable("Storage is away.")

    delivered = reading_of(save(frame(), "a.parquet"))
    delivered.begin_dataset(unavailable)
    with pytest.raises(StorageUnavailable):
        delivered.dataset()
    assert delivered.dataset().summary.rows == 400
