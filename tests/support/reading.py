"""Read a source as the command does, with no server."""

from data_catalog.catalog.entry import Entry
from data_catalog.locations import Location
from data_catalog.sources.file_source import FileSource
from data_catalog.sources.reading import Reading
from roca.executor import map_here


def reading_of(source, **keys):
    """The Reading of a path or a Location. `keys` are those of a catalog entry."""
    location = source if isinstance(source, Location) else Location.of(str(source))
    entry = Entry.checked({"source": "", "label": "label"} | keys)
    return Reading(FileSource(location, entry.delivery, entry.read).whole(), entry)


def read(source, run=map_here, **keys):
    return reading_of(source, **keys).dataset(run)
