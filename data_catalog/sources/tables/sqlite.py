"""SQLite, through ADBC.

A column may hold any type in any row, while the driver fixes one from the first rows. So cells are fetched as text,
and read as those of a CSV file are.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from adbc_driver_sqlite import StatementOptions, dbapi

from data_catalog.sources.tables.database import MAX_DELIVERIES, Cut, Database, TableSurvey, column, first_row, quoted
from roca.errors import InputError
from roca.table.parts import batch_rows
from roca.table.values import untyped_field

_BATCH_ROWS_WITH_BYTES = 256
_HASH_RANGE = 2**64
_BUSY_MILLISECONDS = 30_000


@dataclass(frozen=True)
class SQLite(Database):
    def survey(self, by: str | None, only: Cut | None = None) -> dict[str | None, TableSurvey]:
        """SQLite has no hash function, so the rows are hashed here."""
        rows: Counter[str | None] = Counter()
        totals: Counter[str | None] = Counter()
        sizes: Counter[str | None] = Counter()
        for table in self.tables(only):
            if by and pa.types.is_binary(table[by].type):
                raise InputError(f"Column {by!r} holds bytes, which cannot name deliveries. Select hex() of it.")
            hashes = _row_hashes(table)
            values = table[by].cast(pa.string()) if by else pa.nulls(table.num_rows, pa.string())
            groups = pa.table({"value": values, "hash": hashes}).group_by("value")
            for group in groups.aggregate([("hash", "count"), ("hash", "sum")]).to_pylist():
                rows[group["value"]] += group["hash_count"]
                totals[group["value"]] += group["hash_sum"]
                sizes[group["value"]] += table.nbytes * group["hash_count"] // table.num_rows
            if len(rows) > MAX_DELIVERIES:
                break
        return {
            value: TableSurvey(f"{count} {totals[value] % _HASH_RANGE}", sizes[value]) for value, count in rows.items()
        }

    def tables(self, cut: Cut | None) -> Iterator[pa.Table]:
        where = f"WHERE {_as_text(cut.column)} = ?" if cut else ""
        parameters = [cut.value or ""] if cut else None
        with self._cursor() as cursor:
            names = self._column_names(cursor)
            tests = ", ".join(f"coalesce(max(typeof({column(name)}) = 'blob'), 0)" for name in names)
            found = first_row(cursor, f"SELECT {tests} {self._from} {where}", parameters)
            holds_bytes = dict(zip(names, found, strict=True))
            cells = [_as_bytes(name) if holds_bytes[name] else _as_text(name) for name in names]
            selected = ", ".join(f"{cell} AS {quoted(name)}" for name, cell in zip(names, cells, strict=True))
            schema = pa.schema(
                [pa.field(name, pa.binary()) if holds_bytes[name] else untyped_field(name) for name in names]
            )
            size = _BATCH_ROWS_WITH_BYTES if any(found) else batch_rows(len(names))
            cursor.adbc_statement.set_options(**{StatementOptions.BATCH_ROWS.value: str(size)})
            cursor.execute(f"SELECT {selected} {self._from} {where}", parameters)
            for batch in cursor.fetch_record_batch():
                if batch.num_rows:
                    yield pa.Table.from_arrays([_empty_as_null(cells) for cells in batch.columns], schema=schema)

    def _connect(self) -> dbapi.Connection:
        connection = dbapi.connect(f"{Path(self.address.path).as_uri()}?mode=ro")
        with connection.cursor() as cursor:
            first_row(cursor, f"PRAGMA busy_timeout = {_BUSY_MILLISECONDS}")
        return connection

    def _may_pass(self, error: Exception) -> bool:
        return "database is locked" in str(error)


def _as_text(name: str) -> str:
    """A cast would round a real number to 15 digits, where `quote` keeps them all."""
    cell = column(name)
    return f"CASE typeof({cell}) WHEN 'null' THEN '' WHEN 'real' THEN quote({cell}) ELSE CAST({cell} AS TEXT) END"


def _as_bytes(name: str) -> str:
    return f"coalesce(CAST({column(name)} AS BLOB), x'')"


def _empty_as_null(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(pc.binary_length(cells), 0), None, cells)


def _row_hashes(table: pa.Table) -> pa.Array:
    cells = [own.cast(pa.large_binary()).fill_null(b"") for own in table.columns]
    joined = pc.binary_join_element_wise(*cells, pa.scalar(b"\x1f", pa.large_binary()))
    return pa.array(pd.util.hash_array(joined.to_numpy(), categorize=False))
