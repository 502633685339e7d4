"""Give the files of several versions one schema, so that their folder reads as one table.

A file is rewritten from its own rows, so the source of an older version need not be there any more.
"""

from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from data_catalog.export.schemas import conformed, united
from data_catalog.export.splitting import SIDES
from data_catalog.sources.readers.arrow import read_parquet
from data_catalog.storage.locations import DRAFT_ENDING, Location
from data_catalog.store.parquet import parquet_writer
from roca.runtime.executor import Map


def unite_files(versions: Sequence[Mapping[str, Location]], staging: Location, run: Map) -> list[str]:
    """Each version gives where its files lie now, by their names. Gives the names of those that were drafted anew."""
    redrafted: list[str] = []
    for side in SIDES:
        files = [{name: file for name, file in own.items() if name.startswith(f"{side}/")} for own in versions]
        # The last file of a version is moved last, so it still has the old schema after a kill.
        schemas = list(run(_schema_of, [own[max(own)] for own in files]))
        common = united(schemas)
        differing = {
            name: file
            for own, schema in zip(files, schemas, strict=True)
            if schema != common
            for name, file in own.items()
        }
        list(run(_redraft, list(differing.items()), staging, common))
        redrafted += differing
    return redrafted


def _schema_of(file: Location) -> pa.Schema:
    with file.open() as content:
        return pq.read_schema(content)


def _redraft(named: tuple[str, Location], staging: Location, schema: pa.Schema) -> None:
    name, file = named
    wider = staging / f"{name}.wider"
    with file.open() as old, wider.open_for_writing() as new, parquet_writer(new, schema) as writer:
        for table in read_parquet(old, None, without=()):
            writer.write_table(conformed(table, schema))
    wider.move(staging / f"{name}{DRAFT_ENDING}")
