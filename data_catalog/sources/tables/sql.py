"""A source that is a table or a query of a SQL database, with a column that cuts it into deliveries."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

import pyarrow as pa

from data_catalog.sources.protocol import Arrivals, Manifest
from data_catalog.sources.settings import DeliverySettings
from data_catalog.sources.tables.database import MAX_DELIVERIES, Cut, Database, TableSurvey
from data_catalog.sources.tables.delivery import TableDelivery, check_delivery_settings, due_partitions, due_snapshot
from data_catalog.storage.locations import Location
from roca.errors import InputError
from roca.table.parts import find_column
from roca.table.plain_types import plain_tables

_NO_ROWS = TableSurvey(stamp="0", size=0)


@dataclass(frozen=True)
class SqlPart:
    database: Database
    cut: Cut | None
    # What the paths of images are relative to.
    folder: Location

    @property
    def name(self) -> str:
        return self.database.table or "the query"

    @property
    def root(self) -> Location:
        return self.folder

    def without(self, columns: Sequence[str]) -> Self:
        return self

    def tables(self) -> Iterator[pa.Table]:
        for table in self.database.tables(self.cut):
            yield from plain_tables(table)


@dataclass(frozen=True)
class SqlSource:
    database: Database
    delivery: DeliverySettings
    folder: Location

    def __str__(self) -> str:
        return str(self.database.address)

    def whole(self) -> TableDelivery:
        return self._delivery(None, self._survey(None))

    def find_arrivals(self, last: Manifest | None, again: bool) -> Arrivals:
        check_delivery_settings(self.delivery)
        # A database does not say when a row came, so a change is dated by the run that finds it.
        now = datetime.now(UTC)
        if self.delivery.kind == "snapshot":
            return due_snapshot(self.whole(), now, last, again)
        if self.delivery.column is None:
            raise InputError("Name the column that cuts the rows into deliveries, with delivery.column.")
        column = find_column(self.delivery.column, self.database.column_names())
        surveys = self.database.survey(column)
        if len(surveys) > MAX_DELIVERIES:
            raise InputError(
                f"Column {column!r} would cut the rows into over {MAX_DELIVERIES:,} deliveries. "
                "Give a query that rounds it, as to the day."
            )
        partitions = [self._delivery(Cut(column, value), survey) for value, survey in surveys.items()]
        return due_partitions(partitions, now, last, again)

    def _delivery(self, cut: Cut | None, survey: TableSurvey) -> TableDelivery:
        return TableDelivery(
            name=f"{cut.column}={cut.value or ''}" if cut else None,
            stamp=survey.stamp,
            parts=[SqlPart(self.database, cut, self.folder)],
            size=survey.size,
            stamp_again=functools.partial(self._stamp, cut),
        )

    def _survey(self, cut: Cut | None) -> TableSurvey:
        return self.database.survey(None, only=cut).get(None, _NO_ROWS)

    def _stamp(self, cut: Cut | None) -> str:
        return self._survey(cut).stamp
