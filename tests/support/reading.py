"""Read a source as the command does, with no server."""

import pytest

from data_catalog.catalog.entry import Entry
from data_catalog.sources.kinds import open_source
from data_catalog.sources.reading import DeliveryReader
from data_catalog.storage.locations import Location
from roca.runtime.executor import map_here
from tests.support.data import save


def reading_of(source, **keys):
    """The reader of a path or a Location. `keys` are those of a catalog entry."""
    location = source if isinstance(source, Location) else Location.of(str(source))
    entry = Entry.checked({"source": "", "label": "label"} | keys)
    return DeliveryReader(open_source(location, entry.delivery, entry.read, entry.label).whole(), entry)


def read(source, run=map_here, **keys):
    return reading_of(source, **keys).dataset(run)


def assert_reads_as(dataset, data):
    """Assert that the dataset has the classes, features and labels that `data` gives when it is read from Parquet."""
    clean = read(save(data, "reference/clean.parquet"))
    assert dataset.summary.classes == clean.summary.classes
    assert dataset.encoder.encode(dataset.sample) == pytest.approx(clean.encoder.encode(clean.sample), abs=1e-6)
    assert (dataset.target.codes(dataset.sample) == clean.target.codes(clean.sample)).all()


def warning_about(dataset, text):
    """The one warning that holds the text."""
    (warning,) = [warning for warning in dataset.warnings if text in warning]
    return warning
