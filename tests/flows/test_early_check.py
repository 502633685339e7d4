"""The flow reads a source no more often than it must."""

from data_catalog.sources import reading
from tests.support.data import frame, save


def test_the_flow_goes_on_from_the_early_check(audit_as_flow, monkeypatch):
    reads = []
    for_audit = reading.DatasetReader.for_audit

    def counted(*arguments, **keywords):
        reads.append(arguments)
        return for_audit(*arguments, **keywords)

    monkeypatch.setattr(reading.DatasetReader, "for_audit", counted)
    assert audit_as_flow(save(frame(), "a.parquet"), "--label", "label").json["version"] == 1
    assert len(reads) == 1
