"""What the kinds of SQL database share: a table or a query, which is only ever read."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from data_catalog.storage.errors import StorageUnavailable
from data_catalog.storage.locations import Location
from roca.errors import InputError, Unavailable
from roca.table.parts import check_column_names

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Connection, Cursor

# What the statements call the user's table or query.
ROWS = '"roca rows"'
MAX_DELIVERIES = 10_000


@dataclass(frozen=True)
class Cut:
    """The rows in which a column has one value, given as text."""

    column: str
    value: str | None


@dataclass(frozen=True)
class TableSurvey:
    # Changes whenever a row does, but not with their order.
    stamp: str
    # In bytes, roughly.
    size: int


@dataclass(frozen=True)
class Database(ABC):
    address: Location
    table: str | None
    query: str | None

    @abstractmethod
    def survey(self, by: str | None, only: Cut | None = None) -> dict[str | None, TableSurvey]:
        """Sum up the rows for each value of a column, or all under None. It stops past `MAX_DELIVERIES`."""

    @abstractmethod
    def tables(self, cut: Cut | None) -> Iterator[pa.Table]:
        """Stream the rows, in the same order for as long as they do not change."""

    @abstractmethod
    def _connect(self) -> "Connection":
        """Open a connection that cannot write."""

    @abstractmethod
    def _may_pass(self, error: Exception) -> bool:
        """Whether another try could succeed."""

    @property
    def _from(self) -> str:
        if self.query:
            # On its own line, so that a comment at its end hides nothing.
            return f"FROM (\n{self.query.strip().rstrip(';')}\n) AS {ROWS}"
        return f"FROM {self._table_name} AS {ROWS}"

    @property
    def _table_name(self) -> str:
        return ".".join(quoted(name) for name in (self.table or "").split(".", 1))

    def column_names(self) -> list[str]:
        with self._cursor() as cursor:
            return self._column_names(cursor)

    def _column_names(self, cursor: "Cursor") -> list[str]:
        cursor.execute(f"SELECT * {self._from} LIMIT 0")
        names: list[str] = cursor.fetch_arrow_table().column_names
        check_column_names(names, "The query")
        return names

    @contextlib.contextmanager
    def _cursor(self) -> Iterator["Cursor"]:
        try:
            with self._connect() as connection, connection.cursor() as cursor:
                yield cursor
        except (InputError, Unavailable):
            raise
        except Exception as error:
            kind = StorageUnavailable if self._may_pass(error) else InputError
            raise kind(f"Cannot read {self.address}: {self.address.reason(error)}") from None


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def column(name: str) -> str:
    return f"{ROWS}.{quoted(name)}"


def first_row(cursor: "Cursor", statement: str, parameters: Sequence[str] | None = None) -> tuple[object, ...]:
    cursor.execute(statement, parameters)
    return tuple(cursor.fetchall()[0])
