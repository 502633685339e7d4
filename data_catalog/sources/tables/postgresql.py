"""PostgreSQL, through ADBC."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlencode

import pyarrow as pa
from adbc_driver_postgresql import dbapi

from data_catalog.secrets.redaction import split_database_url
from data_catalog.sources.tables.database import (
    MAX_DELIVERIES,
    ROWS,
    Cut,
    Database,
    TableSurvey,
    column,
    first_row,
    quoted,
)
from roca.table.values import untyped_field

_ROW_AS_TEXT = f"CAST(ROW({ROWS}.*) AS text)"
_READ_AS_THEY_ARE = re.compile(r"(smallint|integer|bigint|real|double precision)(\[\])?|boolean|bytea")
_TIMES = ("date", "timestamp with time zone", "timestamp without time zone")
# Deliveries are named and stamped by values as text, which must not depend on the server's own settings.
_SESSION = {
    "DateStyle": "ISO",
    "TimeZone": "UTC",
    "IntervalStyle": "postgres",
    "extra_float_digits": "1",
    "bytea_output": "hex",
    "client_encoding": "UTF8",
}
_LIMITS = {"connect_timeout": 30, "keepalives_idle": 60, "keepalives_interval": 10, "keepalives_count": 6}
# SQLSTATE classes of a lost connection, a conflict, a lack of resources and a shutdown.
_PASSING_STATES = ("08", "40", "53", "57")
_PASSING_FAILURE = re.compile(
    "Connection refused|timeout expired|timed out|server closed|starting up|shutting down|too many|Temporary failure"
    "|terminating connection|No route|unreachable"
)
_PRIMARY_KEY = """
    SELECT CAST(attname AS text) FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
    WHERE indrelid = to_regclass($1) AND indisprimary ORDER BY array_position(CAST(indkey AS smallint[]), attnum)
"""


@dataclass(frozen=True)
class PostgreSQL(Database):
    def survey(self, by: str | None, only: Cut | None = None) -> dict[str | None, TableSurvey]:
        value = _as_text(by) if by else "CAST(NULL AS text)"
        digest = f"CAST(sum(hashtextextended({_ROW_AS_TEXT}, 0)) AS text)"
        with self._cursor() as cursor:
            types = self._types(cursor)
            cursor.execute(
                f"SELECT {value}, count(*), {digest}, sum(pg_column_size({ROWS}.*)) {self._from} "
                f"{self._where(cursor, only, types)} GROUP BY 1 LIMIT {MAX_DELIVERIES + 1}"
            )
            groups = cursor.fetchall()
        return {key: TableSurvey(f"{rows} {total}", size) for key, rows, total, size in groups}

    def tables(self, cut: Cut | None) -> Iterator[pa.Table]:
        with self._cursor() as cursor:
            types = self._types(cursor)
            selected = ", ".join(f"{_readable(name, own)} AS {quoted(name)}" for name, own in types.items())
            order = self._order(cursor)
            cursor.execute(f"SELECT {selected} {self._from} {self._where(cursor, cut, types)} ORDER BY {order}")
            reader = cursor.fetch_record_batch()
            # As text, a numeric keeps all its digits.
            fields = [untyped_field(own.name) if types[own.name] == "numeric" else own for own in reader.schema]
            for batch in reader:
                yield pa.Table.from_arrays(batch.columns, schema=pa.schema(fields))

    def _types(self, cursor: dbapi.Cursor) -> dict[str, str]:
        """Each column's type. For a domain, `coalesce` gives the type that it is built on."""
        names = self._column_names(cursor)
        selected = ", ".join(f"CAST(pg_typeof(coalesce({column(name)}, NULL)) AS text)" for name in names)
        # The join gives one row of nulls, which have the columns' types.
        statement = f"SELECT {selected} FROM (SELECT) AS one LEFT JOIN (SELECT * {self._from} LIMIT 0) {ROWS} ON true"
        return dict(zip(names, map(str, first_row(cursor, statement)), strict=True))

    def _where(self, cursor: dbapi.Cursor, cut: Cut | None, types: dict[str, str]) -> str:
        if cut is None:
            return ""
        if not cut.value:
            return f"WHERE {_as_text(cut.column)} = ''"
        # The driver streams only a statement without parameters. So the value is the parameter of one before it.
        first_row(cursor, "SELECT set_config('roca.delivery', $1, true)", [cut.value])
        # The server has quoted the type's name. A bare "character" would mean one of length 1.
        own_type = "bpchar" if types[cut.column] == "character" else types[cut.column]
        value = "current_setting('roca.delivery')"
        # The first test can use an index. The second keeps 1.0 from 1.00, as the survey does.
        return f"WHERE {column(cut.column)} = CAST({value} AS {own_type}) AND {_as_text(cut.column)} = {value}"

    def _order(self, cursor: dbapi.Cursor) -> str:
        if self.table:
            cursor.execute(_PRIMARY_KEY, [self._table_name])
            if key := cursor.fetchall():
                return ", ".join(column(name) for (name,) in key)
        return f'md5({_ROW_AS_TEXT}) COLLATE "C"'

    def _connect(self) -> dbapi.Connection:
        connection = dbapi.connect(self._uri())
        try:
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                for name, value in _SESSION.items():
                    cursor.execute(f"SET LOCAL {name} = '{value}'")
        except BaseException:
            connection.close()
            raise
        return connection

    def _uri(self) -> str:
        """The user and the password become parameters, since a bare "@" or "/" in them would be misread and quoted."""
        url, typed = split_database_url(self.address.url)
        given = {name: unquote(value) for name, value in typed.items()}
        address, _, query = url.partition("?")
        options = urlencode(given | dict(self.address.options), quote_via=quote)
        return f"{address}?" + "&".join(filter(None, [urlencode(_LIMITS), query, options]))

    def _may_pass(self, error: Exception) -> bool:
        state = getattr(error, "sqlstate", None) or ""
        return state.startswith(_PASSING_STATES) or _PASSING_FAILURE.search(str(error)) is not None


def _as_text(name: str) -> str:
    return f"coalesce(CAST({column(name)} AS text), '')"


def _readable(name: str, own_type: str) -> str:
    """The driver gives bytes for a type that it does not know, such as pgvector's. As text, that is a list."""
    value = column(name)
    if _READ_AS_THEY_ARE.fullmatch(own_type):
        return f"CAST({value} AS {own_type})"
    if own_type in _TIMES:
        return f"CASE WHEN isfinite({value}) THEN {value} END"
    conversions = {
        "numeric[]": f"CAST({value} AS double precision[])",
        "money": f"CAST(CAST({value} AS numeric) AS double precision)",
        "interval": f"CAST(extract(epoch FROM {value}) AS double precision)",
    }
    return conversions.get(own_type, f"CAST({value} AS text)")
