"""Tables and queries, on a real PostgreSQL server and in SQLite."""

import contextlib
import sqlite3
import uuid
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pytest

adbc = pytest.importorskip("adbc_driver_postgresql.dbapi")

from data_catalog.catalog.entry import Entry  # noqa: E402
from data_catalog.sources.kinds import open_source  # noqa: E402
from data_catalog.storage.errors import StorageUnavailable  # noqa: E402
from data_catalog.storage.locations import Location  # noqa: E402
from roca.errors import InputError  # noqa: E402
from tests.support.data import frame, write_catalog  # noqa: E402
from tests.support.reading import assert_reads_as, read, reading_of  # noqa: E402
from tests.support.services import PostgreSQL, free_port  # noqa: E402

DATA = frame(rows=300, columns=3).astype(dict.fromkeys(["x0", "x1", "x2"], float)).assign(id=range(300))
HOSTILE = "x'; DROP TABLE orders; --"


@dataclass
class Database:
    url: str

    def run(self, statement, rows=None):
        is_sqlite = self.url.startswith("sqlite")
        connection = sqlite3.connect("shop.db") if is_sqlite else adbc.connect(self.url)
        with contextlib.closing(connection), contextlib.closing(connection.cursor()) as cursor:
            cursor.executemany(statement, rows) if rows else cursor.execute(statement)
            connection.commit()

    def insert(self, rows, day):
        marks = "?, ?, ?, ?, ?, ?" if self.url.startswith("sqlite") else "$1, $2, $3, $4, $5, $6"
        self.run(f"INSERT INTO orders VALUES ({marks})", [(*row, day) for row in rows.itertuples(index=False)])


@pytest.fixture
def on_server(postgresql):
    name = f"shop_{uuid.uuid4().hex}"
    with adbc.connect(postgresql.url(), autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {name}")
    return with_orders(Database(postgresql.url(database=name)))


@pytest.fixture(params=["postgresql", "sqlite"])
def database(request):
    if request.param == "sqlite":
        return with_orders(Database("sqlite:///shop.db"))
    return request.getfixturevalue("on_server")


def with_orders(database):
    database.run('CREATE TABLE orders (x0 float8, x1 float8, x2 float8, label text, id int8 PRIMARY KEY, "D""y" text)')
    database.insert(DATA[:100], "1")
    return database


def test_a_table_reads_as_its_export_does(database):
    database.insert(DATA[100:], "1")
    database.run("UPDATE orders SET x0 = NULL WHERE id < 3")
    assert_reads_as(read(database.url, read={"table": "orders"}), DATA.assign(x0=DATA["x0"].mask(DATA["id"] < 3)))


def test_a_query_keeps_its_order_from_one_pass_to_the_next(database):
    query = "SELECT x1, label FROM orders WHERE label LIKE 'c%' AND id >= 40 -- the rest\n;"
    first = read(database.url, read={"query": query})
    assert sorted(first.sample["x1"].to_pylist()) == sorted(DATA["x1"][40:100])
    # PostgreSQL moves a row that is updated.
    database.run("UPDATE orders SET x2 = 0 WHERE id = 50")
    assert read(database.url, read={"query": query}).sample == first.sample


def test_a_column_cuts_the_rows_into_deliveries(database, audit, roca):
    entry = {"source": database.url, "label": "label", "read": {"table": "orders"}, "delivery": {"column": 'D"y'}}
    write_catalog(datasets={"a": entry})
    database.insert(DATA[100:160], HOSTILE)
    database.insert(DATA[160:180], None)
    database.insert(DATA[180:200], "")
    audit("a")
    assert "Nothing has changed" in audit("a").err
    database.run("UPDATE orders SET x0 = 0.5 WHERE id = 7")
    audit("a")
    versions = roca("history", "a", "--json").json
    found = [(version["delivery"].removeprefix('D"y='), version["rows"]) for version in versions]
    assert found == [("", 40), ("1", 100), (HOSTILE, 60), ("1", 100)]


def test_rows_that_change_during_an_audit_are_noticed(database):
    delivery = reading_of(database.url, read={"table": "orders"}).delivery
    delivery.check_unchanged()
    database.run("UPDATE orders SET label = 'other' WHERE id = 7")
    with pytest.raises(InputError, match="changed during the run"):
        delivery.check_unchanged()


@pytest.mark.parametrize(
    "keys",
    [
        {"query": "DELETE FROM orders RETURNING *"},
        {"query": "SELECT 1) AS a; COMMIT; DELETE FROM orders; SELECT * FROM (SELECT 1"},
        {"table": 'orders"; DELETE FROM orders; --'},
        {"table": "ordres"},
        {},
    ],
)
def test_nothing_is_ever_written(database, keys):
    with pytest.raises(InputError):
        read(database.url, read=keys)
    assert read(database.url, read={"table": "orders"}).summary.rows == 100


def test_a_function_that_writes_is_refused(on_server):
    on_server.run("CREATE SEQUENCE counter")
    with pytest.raises(InputError, match="read-only"):
        read(on_server.url, read={"query": "SELECT nextval('counter'), * FROM orders"})


def test_the_types_of_postgresql(on_server):
    on_server.run("CREATE TYPE mood AS ENUM ('low', 'high')")
    query = """SELECT label, CAST(x0 AS numeric(9, 4)) AS price, CAST(x1 AS real) AS weight, id % 3 = 0 AS flag,
        CAST(CASE WHEN x2 > 0 THEN 'high' ELSE 'low' END AS mood) AS mood, ARRAY[x0, x1] AS vector,
        CAST(md5(CAST(id AS text)) AS uuid) AS key, CAST('infinity' AS timestamptz) AS until,
        DATE '2026-01-01' + CAST(id AS int) AS day, (id % 7) * INTERVAL '1 hour' AS wait FROM orders"""
    roles = read(on_server.url, read={"query": query}).summary.features
    assert roles == dict.fromkeys(["price", "weight", "wait"], "numeric") | {
        "flag": "categorical",
        "mood": "categorical",
        "vector": "vector",
    }


def test_sqlite_may_change_a_type_late_and_hold_bytes():
    database = Database("sqlite:///shop.db")
    database.run("CREATE TABLE t (x, image, label)")
    rows = [(None if row < 2000 else row / 7 if row % 2 else row, b"\x89PNG", row % 2) for row in range(2100)]
    database.run("INSERT INTO t VALUES (?, ?, ?)", rows)
    (part,) = reading_of("shop.db", read={"table": "t"}).split().parts
    table = pa.concat_tables(part.tables())
    assert float(table["x"][2001].as_py()) == 2001 / 7
    assert table["image"][0].as_py() == b"\x89PNG"
    with pytest.raises(InputError, match="--table"):
        read("shop.db")


def test_a_flow_reads_from_its_workers_and_shows_no_password(on_server, audit_as_flow, api):
    ran = audit_as_flow(on_server.url, "--table", "orders", "--label", "label", "--verbose")
    assert ran.json["dataset"]["rows"] == 100
    assert ran.json["dataset"]["name"] == "orders"
    stored = [file.read_text(errors="replace") for file in Path("roca-store").rglob("*") if file.is_file()]
    for text in (ran.out, ran.err, *stored, str(api.post("flow_runs/filter")), str(api.post("logs/filter"))):
        assert "very-secret" not in text


def test_a_password_is_taken_in_any_form_and_never_shown(on_server, postgresql):
    address = on_server.url.rpartition("@")[2]
    forms = [
        lambda password: Location.of(f"postgresql://tester:{password}@{address}"),
        lambda password: Location.of(f"postgres://{address}?user=tester&password={password.replace('@', '%40')}"),
        lambda password: Location.of(f"postgresql://tester@{address}", {"password": password}),
    ]
    for form in forms:
        assert read(form(postgresql.password), read={"table": "orders"}).summary.rows == 100
        with pytest.raises(InputError, match="authentication failed") as refusal:
            read(form("hush/hush@hush"), read={"table": "orders"})
        assert "hush" not in str(refusal.value)


@pytest.mark.parametrize("user_info", ["me@corp:hush", "me:1234/hush", "me:a@hush/hush", "me:hush?hush"])
def test_no_spelling_of_a_password_is_shown(user_info):
    assert str(Location.of(f"postgresql://{user_info}@db:5432/shop?PASSWORD=hush@1&sslmode=require")) == (
        f"postgresql://{user_info.partition(':')[0]}@db:5432/shop?sslmode=require"
    )


def test_equal_values_that_are_spelled_differently_are_read_once(on_server):
    query = "SELECT *, CASE WHEN id < 30 THEN 1.0 ELSE 1.00 END AS batch FROM orders"
    entry = Entry.checked({"source": "", "label": "label", "read": {"query": query}, "delivery": {"column": "batch"}})
    source = open_source(Location.of(on_server.url), entry.delivery, entry.read, entry.label)
    deliveries = source.find_arrivals(None, again=False).pending
    assert [sum(len(table) for _, table in each.first_batches()) for each in deliveries] == [30, 70]


def test_a_server_that_is_down_may_come_back():
    with pytest.raises(StorageUnavailable) as failure:
        read(PostgreSQL(free_port()).url(), read={"table": "orders"})
    assert "very-secret" not in str(failure.value)


@pytest.mark.parametrize(("style", "zone"), [("SQL, DMY", "Asia/Tokyo"), ("German", "America/Lima")])
def test_b8_the_servers_settings_neither_name_nor_order_the_deliveries(on_server, style, zone):
    query = "SELECT *, TIMESTAMPTZ '2026-01-31 23:00+00' + id / 50 * INTERVAL '1 day' AS sent FROM orders"
    entry = Entry.checked({"source": "", "label": "label", "read": {"query": query}, "delivery": {"column": "sent"}})

    def deliveries():
        source = open_source(Location.of(on_server.url), entry.delivery, entry.read, entry.label)
        pending = source.find_arrivals(None, again=False).pending
        return [(each.stamps, sum(len(table) for _, table in each.first_batches())) for each in pending]

    before = deliveries()
    name = on_server.url.rpartition("/")[2]
    on_server.run(f"ALTER DATABASE {name} SET DateStyle = '{style}'")
    on_server.run(f"ALTER DATABASE {name} SET TimeZone = '{zone}'")
    assert deliveries() == before
    assert [(*stamps, rows) for stamps, rows in before] == [
        ("sent=2026-01-31 23:00:00+00", 50),
        ("sent=2026-02-01 23:00:00+00", 50),
    ]


def test_b8_domains_enums_and_other_encodings(postgresql):
    name = f"shop_{uuid.uuid4().hex}"
    with adbc.connect(postgresql.url(), autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {name} ENCODING 'LATIN1' TEMPLATE template0")
    database = with_orders(Database(postgresql.url(database=name)))
    database.run("CREATE DOMAIN amount AS integer")
    database.run("CREATE DOMAIN small_amount AS amount")
    database.run("CREATE TYPE timestamp_source AS ENUM ('clock', 'guess')")
    query = """
        SELECT x0, CAST(id % 5 AS small_amount) AS items, CAST('{}' AS json) AS extra, label || chr(233) AS label,
        CAST(CASE WHEN x1 > 0 THEN 'clock' ELSE 'guess' END AS timestamp_source) AS timed FROM orders
    """
    summary = read(database.url, read={"query": query}).summary
    assert summary.features == {"x0": "numeric", "items": "numeric", "timed": "categorical"}
    assert list(summary.classes) == ["c0\u00e9", "c1\u00e9"]
