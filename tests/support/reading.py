"""Read a source as the command does, with no server."""

from data_catalog.catalog.entry import Entry
from data_catalog.locations import Location
from data_catalog.sources.listing import list_source
from data_catalog.sources.reading import open_source
from roca.executor import map_here


def read(source, run=map_here, **keys):
    """The Dataset of a path or a Location. `keys` are those of a catalog entry."""
    location = source if isinstance(source, Location) else Location.of(str(source))
    listing = list_source(location)
    entry = Entry(source="", **{"label": "label"} | keys)
    return open_source(listing.root, listing.shards, entry).understand(entry, run)
