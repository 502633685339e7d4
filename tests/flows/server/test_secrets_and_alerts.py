"""What reaches people, and what must not."""

import functools
import http.server
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_catalog.catalog.jobs import default_name, locate
from data_catalog.secrets import hiding
from data_catalog.secrets.hiding import Secret, hide
from flows.run import delivery
from tasks.alerts import Alerts, inert
from tests.support import services
from tests.support.data import SMALL, frame, save, write_catalog
from tests.support.services import NOTIFY, wait_for, web_server

TOKEN = "s3cret+token=9f8e7d"


@pytest.fixture(autouse=True)
def _no_secret_outlives_its_test(monkeypatch):
    monkeypatch.setattr(hiding, "_substituted", set())


def test_a_secret_in_a_path_appears_nowhere(roca, api, scheduler, webhook, monkeypatch, caplog, tmp_path):
    save(frame(), f"site/{TOKEN}/a.parquet")
    monkeypatch.setenv("TOKEN", TOKEN)
    plain = delivery._subject

    def quote_the_url(executor, intake, *others):
        if intake.job.name == "careless":
            executor.step("careless", int, intake.source.location.url)
        return plain(executor, intake, *others)

    class Files(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    monkeypatch.setattr(delivery, "_subject", quote_the_url)
    with web_server(functools.partial(Files, directory=tmp_path / "site")) as site:
        entry = {"source": site + "/${TOKEN}/a.parquet", "label": "label", "test": SMALL, "notify": [NOTIFY]}
        gone = entry | {"source": site + "/${TOKEN}/gone.csv"}
        write_catalog(scheduler=scheduler, datasets={"hidden": entry, "gone": gone, "careless": entry})
        ran = roca("audit-all", "--json")
    assert {name: found["exit_code"] for name, found in ran.json.items()} == {"hidden": 0, "gone": 2, "careless": 1}
    assert ran.json["hidden"]["report"]["dataset"]["source"] == entry["source"]

    def logs():
        found = json.dumps(api.post("logs/filter", sort="TIMESTAMP_DESC"))
        return found if "ValueError: invalid literal" in found else None

    places = {
        "terminal": ran.out + ran.err + caplog.text,
        "store": b"".join(file.read_bytes() for file in Path("roca-store").rglob("*.*") if file.is_file()).decode(
            "latin-1"
        ),
        "alerts": " ".join(webhook),
        "logs": wait_for(logs),
        "runs": json.dumps(api.post("flow_runs/filter", sort="START_TIME_DESC")),
    }
    for place, text in places.items():
        assert "${TOKEN}" in text, place
        assert "9f8e7d" not in text, place


@pytest.mark.parametrize(
    ("typed", "value", "shown", "name"),
    [
        ("http://host/${X}.csv", TOKEN, "http://host/${X}.csv", "X"),
        ("http://${X}.host/a.csv", "key7", "http://${X}.host/a.csv", "a"),
        ("${X}", f"https://host/{TOKEN}/a.csv?sig=1", "${X}", "X"),
        ("${X}", f"https://host/{TOKEN}.csv", "${X}", "X"),
        ("s3://bucket/${X}/a.csv", TOKEN, "s3://bucket/${X}/a.csv", "a"),
        ("/data/${X_TOKEN}", f"{TOKEN}.2026-09-01.parquet", "/data/${X_TOKEN}", "X_TOKEN"),
        # These only say where files are.
        ("/data/${X}", "orders.csv", "/data/orders.csv", "orders"),
        ("${X}/a.csv", "/data", "/data/a.csv", "a"),
        ("${X}", "s3://key:password@bucket/store", "s3://bucket/store", "store"),
    ],
)
def test_how_an_address_with_a_reference_is_shown(typed, value, shown, name, monkeypatch):
    monkeypatch.setenv("X", value)
    monkeypatch.setenv("X_TOKEN", value)
    location = locate(typed)
    assert str(location) == shown
    assert TOKEN not in f"{location.parent} {location.shown_name} {location!r}"
    assert default_name(typed) == name


def test_a_reports_link_works_where_a_variable_names_the_stores_folder(audit, monkeypatch):
    monkeypatch.setenv("STAGE", "production")
    report = audit(save(frame(), "a.parquet"), "--label", "label", "--store", "stores/${STAGE}/roca").json
    assert Path(report["location"]).exists()


@given(secret=st.text("abcXYZ019+/=_-", min_size=8), before=st.text(), after=st.text())
def test_a_secret_is_hidden_wherever_it_stands(secret, before, after):
    assert secret not in hide(before + secret + after, [Secret(secret, "${?}")])


def test_a_short_value_blots_out_no_ordinary_word():
    assert hide("The data at s3://data/database", [Secret("data", "${X}")]) == "The data at s3://${X}/database"


@pytest.mark.parametrize("markup", ["<!channel>", "<@U12>", "<http://a|b>", "@here", "[a](http://b)", "<b>", "\x1b"])
def test_a_name_cannot_act_as_markup(markup):
    assert markup not in inert(f"Column `{markup}` is gone")


def test_ordinary_sentences_are_sent_as_they_are():
    sentence = "Where x > 3, p < 0.01. Report: abfss://box@account/report.html"
    assert inert(sentence) == sentence


def test_a_webhook_that_fails_is_named_without_its_url(prefect_url, monkeypatch):
    said = []
    monkeypatch.setattr("tasks.alerts.say", said.append)
    with services.webhook(status=500) as (url, _):
        services.save_webhook_block(url)
        Alerts("a", [NOTIFY]).send("roca.audit.failed", "a message")
    (line,) = said
    assert "the message was not delivered" in line
    assert url not in line


def test_an_entry_that_fails_its_early_check_sends_an_event_and_logs_no_escape(audit_as_flow, api, caplog):
    Path("in/\x1b[2J").mkdir(parents=True)
    Path("in/\x1b[2J/a.parquet").write_text("not Parquet")
    write_catalog(datasets={"early": {"source": "in", "label": "label", "delivery": {"kind": "partition"}}})
    ran = audit_as_flow("early")
    assert ran.code == 2
    assert "\\x1b[2J" in caplog.text
    assert not any("\x1b" in record.getMessage() + (record.exc_text or "") for record in caplog.records)
    wanted = {"event": {"name": ["roca.audit.failed"]}, "resource": {"id": ["roca.dataset.early"]}}
    (event,) = wait_for(lambda: api.post("events/filter", filter=wanted)["events"])
    assert "is damaged" in event["payload"]["message"]
